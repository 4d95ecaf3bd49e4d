import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { definePack } from 'heddle';
import { provide, Veto, Watcher } from 'heddle/pack';
import { expect, test } from 'vitest';
import { call, hang } from '../support/model-server.js';
import { testPack } from '../support/pack.js';
import { requiresSandbox, world } from '../support/world.js';

const hook = (contract, name, it) => definePack({ name, provides: [provide(contract, () => it, { name })] });

test('a veto stops a call before anyone is asked, and the model is told why', async () => {
  const script = [call('shred', { path: 'keep.txt' }), call('write_file', { path: 'new.txt', content: 'x' }), 'done'];
  const w = await world({ script, files: { 'keep.txt': 'x' } });
  const [asked, seen] = [[], []];
  const policy = hook(Veto, 'policy', (given) =>
    seen.push(given) && given.command === 'shred' ? 'It is kept.' : undefined,
  );
  const heddle = await w.open({ packs: [testPack, policy], approve: (request) => asked.push(request) > 0 });
  expect((await heddle.run('go')).stop).toBe('answered');
  expect(seen[0]).toEqual({
    command: 'shred',
    input: { path: 'keep.txt' },
    permissions: ['destroy'],
    files: undefined,
  });
  expect([w.requests[1].results, asked]).toEqual([['Error: "shred" was vetoed by policy: It is kept.'], []]);
  expect([w.has('keep.txt'), w.has('new.txt')]).toEqual([true, true]);
  expect((await heddle.invoke('shred', { path: 'keep.txt' })).kind).toBe('produced');
});

test('a veto sees the files that a call will touch, whatever the tool and however they are named', async () => {
  const calls = [
    ['write_file', { path: './src/../locked/new.txt', content: 'x' }, ['locked/new.txt']],
    ['edit_file', { path: 'alias/a b.txt', old: 'x', new: 'y' }, ['alias/a\u00a0b.txt', 'locked/a\u00a0b.txt']],
    ['write_docx', { path: 'out.docx', from: 'locked/a b.txt' }, ['out.docx', 'locked/a\u00a0b.txt']],
    ['view_image', { path: 'locked/p.png', question: 'What?' }, ['locked/p.png']],
    ['search', { query: 'x', path: 'locked/a.md' }, ['locked/a.md']],
    ['browser_open', { url: 'locked/page.html' }, ['locked/page.html']],
    ['browser_act', { action: 'upload', ref: 'e1', text: 'locked/p.png' }, ['locked/p.png']],
    ['read_skill', { name: 'tidy', path: '../../../locked/p.png' }, ['locked/p.png']],
    ['grep', { pattern: 'x' }, ['.']],
    ['shell', { command: 'rm -r locked' }, undefined],
  ];
  const skill = '---\nname: tidy\ndescription: Tidies.\n---\nTidy.';
  const script = [{ calls: calls.map(([name, args]) => ({ name, args })) }, 'done'];
  const w = await world({ script, files: { 'locked/a\u00a0b.txt': 'x', '.agents/skills/tidy/SKILL.md': skill } });
  symlinkSync('locked', join(w.workspace, 'alias'));
  const seen = {};
  const policy = hook(Veto, 'policy', ({ command, files }) => {
    seen[command.replace(' ', '_')] = files;
    return files?.some((file) => file === '.' || file.startsWith('locked/')) === false ? undefined : 'It is locked.';
  });
  await (await w.open({ packs: [policy] })).run('go');
  expect(seen).toStrictEqual(Object.fromEntries(calls.map(([name, , files]) => [name, files])));
  expect(w.requests[1].results).toEqual(
    calls.map(([name]) => `Error: "${name.replace('browser_', 'browser ')}" was vetoed by policy: It is locked.`),
  );
});

test('a veto sees the files that a commit would hold', async (context) => {
  requiresSandbox(context);
  const script = [call('write_file', { path: 'a.txt', content: 'x' }), call('commit', { message: 'Add a' }), 'done'];
  const w = await world({ script });
  execFileSync('git', ['init', '-q'], { cwd: w.workspace });
  const policy = hook(Veto, 'policy', ({ command, files }) =>
    command === 'commit' ? `It holds ${files}.` : undefined,
  );
  await (await w.open({ packs: [policy] })).run('go');
  expect(w.requests[2].results.at(-1)).toBe('Error: "commit" was vetoed by policy: It holds a.txt.');
});

test("a veto that throws fails the call, and one holds for a helper's calls too", async () => {
  const write = call('write_file', { path: 'new.txt', content: 'x' });
  const w = await world({ script: [call('delegate', { task: 'write it' }), write, 'could not', 'done'] });
  const broken = hook(Veto, 'policy', ({ command }) => {
    if (command === 'write_file') throw new Error('no policy file');
  });
  await (await w.open({ packs: [broken] })).run('go');
  expect([w.requests[2].results, w.has('new.txt')]).toEqual([['Error: no policy file'], false]);
});

test('a slow watcher gets every event in order, and can change none', async () => {
  const w = await world({ script: [call('list_files', {}), 'done'] });
  const [watched, streamed] = [[], []];
  const slow = hook(Watcher, 'slow', async (event) => {
    await sleep(10);
    watched.push({ ...event });
    event.answer = 'changed';
  });
  const result = await (await w.open({ packs: [slow] })).run('go', { onEvent: (event) => streamed.push(event) });
  expect([watched, result.answer]).toEqual([streamed, 'done']);
});

test('a watcher that throws is one warning, and the run goes on', async () => {
  const w = await world({ script: [call('list_files', {}), 'done'] });
  const events = [];
  const heddle = await w.open({ packs: [hook(Watcher, 'bad', () => Promise.reject(new Error('no webhook')))] });
  await heddle.run('go', { onEvent: (event) => events.push(event) });
  expect(events.filter(({ type }) => type === 'notice')).toMatchObject([
    { message: 'The watcher "bad" failed: no webhook' },
  ]);
  expect(events.at(-1)).toMatchObject({ type: 'result', answer: 'done' });
});

test("a watcher hears of a cancelled run's end", async () => {
  const w = await world({ script: [hang] });
  const stops = [];
  const heddle = await w.open({
    packs: [hook(Watcher, 'ends', ({ stop }, ctx) => void (stop && stops.push([stop, ctx.signal.aborted])))],
  });
  const cancel = new AbortController();
  const running = heddle.run('go', { signal: cancel.signal });
  await w.untilRequests(1);
  cancel.abort();
  await running;
  expect(stops).toEqual([['cancelled', true]]);
});

test('a veto may invoke commands itself', async () => {
  const w = await world({ script: [call('list_files', {}), 'done'], files: { 'policy.txt': 'Not today.' } });
  const policy = hook(
    Veto,
    'policy',
    async (_, ctx) => (await ctx.invoke('read_file', { path: 'policy.txt' })).value.text,
  );
  await (await w.open({ packs: [policy] })).run('go');
  expect(w.requests[1].results).toEqual(['Error: "list_files" was vetoed by policy: Not today.']);
});

test("a watcher has the run's guards, and its failure at the end comes before the result", async () => {
  const w = await world();
  const events = [];
  const writer = hook(Watcher, 'writer', async ({ type }, ctx) => {
    if (type === 'result') throw new Error((await ctx.invoke('write_file', { path: 'a', content: 'a' })).reason);
  });
  await (await w.open({ packs: [writer] })).run('go', { readOnly: true, onEvent: (event) => events.push(event) });
  expect(events.slice(-2)).toMatchObject([{ message: expect.stringContaining('read-only') }, { type: 'result' }]);
});
