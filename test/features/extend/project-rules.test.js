import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../../support/model-server.js';
import { put, world } from '../../support/world.js';

const read = (path) => call('read_file', { path });
const ask = call('ask_user', { question: 'Go on?' });
const times = (request, text) => request.raw.split(text).length - 1;
const runIn = (w, folder, ...flags) => w.cli(['run', 'go', ...flags], { cwd: join(w.workspace, folder) });

test('rules come verbatim from the repository root down to the current folder, and from nowhere else', async () => {
  const w = await world({
    files: {
      '.git/HEAD': '',
      'AGENTS.md': '  top $& rule\n',
      'CLAUDE.md': 'UNWANTED',
      'a/claude.MD': Buffer.from('\uFEFFcafé\r\nrule\r\n', 'utf16le'),
      'a/b/Agents.md': Buffer.from('il a déjà été\rvu', 'latin1'),
      'a/other/AGENTS.md': 'UNWANTED',
    },
  });
  put(join(w.folder, 'AGENTS.md'), 'UNWANTED');
  await runIn(w, 'a/b', '--workspace', '..');
  expect(w.requests[0].system).toContain(
    [
      `<rules file="${w.workspace}/AGENTS.md">\n  top $& rule\n</rules>`,
      '<rules file="claude.MD">\ncafé\nrule\n</rules>',
      '<rules file="b/Agents.md">\nil a déjà été\nvu\n</rules>',
    ].join('\n\n'),
  );
  expect(times(w.requests[0], 'UNWANTED')).toBe(0);
  await runIn(w, '.', '--no-workspace');
  expect(w.requests[1].system).not.toContain('rules');
});

test('nested rules come once, when their folder is first touched, for parallel calls and across a resume', async () => {
  const parallel = { calls: ['a/b/x', 'a/b/y', 'a/missing'].flatMap((path) => read(path).calls) };
  const w = await world({
    files: {
      'AGENTS.md': 'TOP',
      'a/AGENTS.md': 'OUTER',
      'a/b/CLAUDE.md': 'INNER',
      'a/b/x': 'x',
      'a/b/y': 'y',
      'c/AGENTS.md': 'LATE',
    },
    script: [parallel, ask, read('a/b/x'), call('list_files', { path: 'c' }), 'done'],
  });
  await w.run();
  await w.resume('--answer', 'yes');
  const counts = (request) => ['TOP', 'OUTER', 'INNER', 'LATE'].map((text) => times(request, text));
  expect([0, 1, 4].map((i) => counts(w.requests[i]))).toEqual([
    [1, 0, 0, 0],
    [1, 1, 1, 0],
    [1, 1, 1, 1],
  ]);
  expect(w.requests[1].said.join()).toMatch(/a\/AGENTS.md">\nOUTER.*INNER/s);
});

test('a resume from another folder neither repeats rules nor skips them', async () => {
  const w = await world({
    files: { '.git/HEAD': '', 'a/AGENTS.md': 'FIRST', 'b/AGENTS.md': 'SECOND' },
    script: [ask, read('a/x'), read('b/x'), 'done'],
  });
  await runIn(w, 'a');
  await w.cli(['resume', 'last', '--answer', 'yes'], { cwd: join(w.workspace, 'b') });
  expect(['FIRST', 'SECOND'].map((text) => times(w.requests[3], text))).toEqual([1, 1]);
});

test("what a package says, or the model has just written, is not given as the project's rules", async () => {
  const w = await world({
    files: { 'node_modules/p/AGENTS.md': 'theirs', 'node_modules/p/x': 'x' },
    script: [
      read('node_modules/p/x'),
      call('write_file', { path: 'a/AGENTS.md', content: 'mine' }),
      read('a/x'),
      'done',
    ],
  });
  await w.run();
  expect(times(w.requests[3], '<rules')).toBe(0);
});

test('a link is followed only inside the repository, and never to a hidden path', async () => {
  const w = await world({
    files: { 'docs/shared.md': 'SHARED', 'state/key': 'SECRET', 'a/x': '', 'b/x': '', 'c/x': '' },
    script: [read('a/x'), read('b/x'), read('c/x'), 'done'],
  });
  put(join(w.folder, 'outside'), 'SECRET');
  symlinkSync('../outside', join(w.workspace, 'AGENTS.md'));
  symlinkSync('../state/key', join(w.workspace, 'a/AGENTS.md'));
  symlinkSync('../docs/shared.md', join(w.workspace, 'b/AGENTS.md'));
  execFileSync('mkfifo', [join(w.workspace, 'c/AGENTS.md')]);
  const { stderr } = await w.cli(['run', 'go'], { env: { HEDDLE_HOME: join(w.workspace, 'state') } });
  expect(['SECRET', 'SHARED'].map((text) => times(w.requests[3], text))).toEqual([0, 1]);
  expect(stderr).toMatch(/outside the repository.*private path.*not a file/s);
});

test('a file over the limit is cut, and both the person and the model are told', async () => {
  const w = await world({ files: { 'AGENTS.md': `${'123456789\n'.repeat(4000)}BEYOND` } });
  expect((await runIn(w, '.')).stderr).toContain('AGENTS.md is over the limit of 40,000 characters');
  expect(w.requests[0].system).toContain('It goes on at line 4001.');
  expect(w.requests[0].system).not.toContain('BEYOND');
});
