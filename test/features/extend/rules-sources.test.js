import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { editorOn } from '../../support/editor.js';
import { call } from '../../support/model-server.js';
import { serve } from '../../support/served.js';
import { put, world } from '../../support/world.js';

const given = (text) => Array.from(text.matchAll(/<rules file="([^"]*)"/g), ([, file]) => file);
const putAll = (folder, files) => {
  for (const [path, text] of Object.entries(files)) put(join(folder, path), text);
};

test('imports are read from the importing file, once each, and not from code, comments or addresses', async () => {
  const lines = [
    'See @docs/rules.md, and (@README).',
    '- **@docs/my\\ notes.md#part** and @pkg/__init__.py',
    '',
    'Ask @alice about @types/node or @docs, at bob@no.md. Not `@no.md`. <!-- @no.md -->',
    '',
    '~~~\n@no.md\n~~~',
    '',
    '    @no.md',
  ];
  const w = await world({
    files: {
      'CLAUDE.md': `\uFEFF${lines.join('\r\n')}`,
      'docs/rules.md': 'RULE @more.md @../CLAUDE.md',
      'docs/more.md': 'MORE @rules.md',
      'docs/my notes.md': 'NOTES',
      'pkg/__init__.py': 'INIT',
      README: 'README',
      'no.md': 'UNWANTED',
    },
  });
  const { stderr } = await w.cli(['run', 'go']);
  await w.cli(['run', 'go']);
  const [{ system }, again] = w.requests;
  const imported = ['docs/rules.md', 'docs/more.md', 'README', 'docs/my notes.md', 'pkg/__init__.py'];
  expect(given(system)).toEqual(['CLAUDE.md', ...imported]);
  expect(system).toContain('<rules file="docs/more.md" imported-by="docs/rules.md">\nMORE');
  expect([stderr.includes('not read'), again.system]).toEqual([false, system]);
});

test("a repository's imports stay inside it, and reach no secret", async () => {
  const targets = ['../out.md', '~/own.md', 'link.md', 'dir/out.md', '.env', 'env.md', '.git/config', 'state/key.md'];
  const secrets = { '.env': 'SECRET', '.git/config': 'SECRET', 'state/key.md': 'SECRET' };
  const w = await world({ files: secrets });
  putAll(w.folder, { 'out.md': 'SECRET', 'user/own.md': 'SECRET', 'theirs/a.md': 'SECRET' });
  const imports = [...targets, join(w.folder, 'out.md'), 'gone.md'];
  putAll(w.workspace, { 'CLAUDE.local.md': imports.map((path) => `@${path}`).join('\n'), '.claude/x': '' });
  const links = { 'link.md': '../out.md', dir: '..', 'env.md': '.env', '.claude/rules': '../../theirs' };
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(w.workspace, path));
  const { stderr } = await w.cli(['run', 'go'], { env: { HEDDLE_HOME: join(w.workspace, 'state') } });
  expect(given(w.requests[0].system)).toEqual(['CLAUDE.local.md']);
  const count = (cause) => stderr.split(cause).length - 1;
  expect(['outside the repository', 'private path', 'does not exist'].map(count)).toEqual([6, 4, 1]);
});

test('imports stop at their depth, and all rules at their size, with a warning', async () => {
  const chain = Array.from({ length: 7 }, (_, i) => [`${i}.md`, `@${i + 1}.md`]);
  const large = Array.from({ length: 6 }, (_, i) => [`.claude/rules/${i}.md`, String(i).repeat(39_000)]);
  const w = await world({ files: { 'AGENTS.md': '@1.md', ...Object.fromEntries([...chain, ...large]) } });
  const { stderr } = await w.cli(['run', 'go']);
  expect(given(w.requests[0].system)).toHaveLength(1 + 5 + 5);
  expect(stderr).toMatch(/6\.md were not read: imports go at most 5 deep.*rules\/5\.md.*200,000 characters/s);
});

test("Claude Code's and Codex's other files are read, at the top and in a folder that is touched", async () => {
  const w = await world({
    files: {
      'AGENTS.md': 'TOP',
      '.claude/CLAUDE.md': 'HIDDEN FOLDER',
      '.claude/rules/api/b.md': '---\npaths: ["api/**"]\n---\nB',
      '.claude/rules/copy.md': 'TOP',
      '.claude/rules/not.txt': 'UNWANTED',
      'CLAUDE.local.md': 'LOCAL',
      'a/AGENTS.md': 'UNWANTED',
      'a/AGENTS.override.md': 'OVERRIDE @../AGENTS.md',
      'a/.claude/CLAUDE.md': 'INNER @../style.md',
      'a/style.md': 'STYLE',
    },
    script: [call('read_file', { path: 'a/.claude/x' }), 'done'],
  });
  await w.run();
  const { system, said } = w.requests[1];
  expect(given(system)).toEqual(['AGENTS.md', '.claude/CLAUDE.md', '.claude/rules/api/b.md', 'CLAUDE.local.md']);
  expect(given(said.join())).toEqual(['a/AGENTS.override.md', 'a/.claude/CLAUDE.md', 'a/style.md']);
});

async function withHomeRules() {
  const w = await world({ files: { 'AGENTS.md': 'PROJECT' } });
  putAll(w.user, {
    '.codex/AGENTS.md': 'CODEX @auth.json',
    '.codex/auth.json': 'SECRET',
    '.claude/CLAUDE.md': 'CLAUDE @~/notes/style.md @~/.ssh/id',
    '.claude/rules/a.md': 'A',
    'notes/style.md': 'STYLE',
    '.ssh/id': 'SECRET',
  });
  putAll(w.home, { 'AGENTS.md': 'OWN @config.toml', 'config.toml': '# SECRET' });
  const theirs = ['~/.codex/AGENTS.md', '~/.claude/CLAUDE.md', '~/notes/style.md', '~/.claude/rules/a.md'];
  const last = () => given(w.requests.at(-1).system);
  return Object.assign(w, { last, own: [...theirs, join(w.home, 'AGENTS.md')] });
}

test("a person's own rules come before the project's, without the keys beside them", async () => {
  const w = await withHomeRules();
  await w.run();
  expect(w.last()).toEqual([...w.own, 'AGENTS.md']);
  await w.run('--no-workspace');
  expect(w.last()).toEqual(w.own);
  await (await (await editorOn(w)).start()).prompt('go');
  expect(w.last()).toEqual([...w.own, 'AGENTS.md']);
  await w.cli(['run', 'go'], { env: { HEDDLE_USER_RULES: '0' } });
  expect(w.last()).toEqual(['AGENTS.md']);
  putAll(w.user, { 'moved/CLAUDE.md': 'MOVED', 'moved/AGENTS.md': 'MOVED TOO' });
  const moved = join(w.user, 'moved');
  await w.cli(['run', 'go'], { env: { CLAUDE_CONFIG_DIR: moved, CODEX_HOME: moved } });
  expect(w.last().slice(0, 2)).toEqual(['~/moved/AGENTS.md', '~/moved/CLAUDE.md']);
  expect(w.allRequests.map(({ raw }) => raw).join()).not.toContain('SECRET');
});

test("the library gets a person's rules only if it asks", async () => {
  const w = await withHomeRules();
  for (const [name, value] of [['HOME', w.user], ['CODEX_HOME'], ['CLAUDE_CONFIG_DIR']]) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  await (await w.open()).run('go');
  expect(w.last()).toEqual(['AGENTS.md']);
  await (await w.open({ config: { rules: { user: true } } })).run('go');
  expect(w.last()).toEqual([...w.own, 'AGENTS.md']);
});

test("a server's clients do not get its owner's rules, and a repository cannot ask for them", async () => {
  const w = await withHomeRules();
  const server = await serve(w);
  await server.post('/v1/runs', { goal: 'go' });
  await w.untilRequests(1);
  expect(w.last()).toEqual(['AGENTS.md']);
  put(join(w.workspace, 'heddle.toml'), '[rules]\nuser = true');
  expect((await w.run()).stderr).toContain('rules.user applies only in a trusted workspace');
});
