import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { expect, test } from 'vitest';
import { conversing, expectAccepted, expectGrowth } from '../../support/conversation.js';
import { call } from '../../support/model-server.js';
import { gitIn, initRepository } from '../../support/steps.js';
import { put, world } from '../../support/world.js';

const DOT = await sharp({ create: { width: 8, height: 8, channels: 3, background: 'red' } })
  .png()
  .toBuffer();
const write = (path, content) => call('write_file', { path, content });
const json = async (w, ...args) => JSON.parse((await w.cli([...args, '--json'])).stdout);

/** Three turns: they make `a`, then change it and make `b`, then change it again. */
async function threeTurns() {
  const turns = [[write('a', '1\n')], [write('a', '2\n'), write('b', 'x\ny\n')], [write('a', '3\n')]];
  const w = await world({ script: [...turns.flatMap((calls) => [...calls, 'Done.']), 'Next.', 'Next.'] });
  for (const goal of ['one', 'two', 'three']) await w.cli(['run', goal, '--session', 's', '--no-verify']);
  return w;
}

test('a rewind takes back the conversation and the files of several turns, and loses neither', async () => {
  const w = await threeTurns();
  expect((await w.cli(['sessions', 'rewind', 's'])).stdout).toMatch(/2 +\w+ +two +a, b/);
  expect((await w.cli(['runs', 'diff', '--all', '--stat'])).stdout).toMatch(
    /a +added +\+1 +-0\nb +added +\+2 +-0\n2 files/,
  );

  const { sessionId, to } = await json(w, 'sessions', 'rewind', 's', '--to', '2');
  expect([w.read('a'), w.has('b'), to.message]).toEqual(['1\n', false, 'two']);
  await w.cli(['run', 'instead', '--session', sessionId]);
  expect(w.requests.at(-1).said).toEqual(['one', expect.stringMatching(/^instead(?!.*went back)/s)]);
  await w.cli(['run', 'four', '--session', 's']);
  expect(w.requests.at(-1).said.join('\n')).toMatch(/three\n.*took the files back.*gone from: a, b/s);

  await w.cli(['runs', 'redo', to.runId, '--onward']);
  expect([w.read('a'), w.read('b')]).toEqual(['3\n', 'x\ny\n']);
});

test("a person's later edit stops a rewind whole, unless they choose to keep it", async () => {
  const w = await threeTurns();
  put(join(w.workspace, 'b'), 'mine');
  const refused = await w.cli(['sessions', 'rewind', 's', '--to', '2']);
  expect(refused.stderr).toMatch(/Nothing was rewound.*b \(it was changed by someone else/);
  expect([w.read('a'), (await json(w, 'sessions', 'list')).sessions.length]).toEqual(['3\n', 1]);

  const { sessionId } = await json(w, 'sessions', 'rewind', 's', '--to', '2', '--partial');
  expect([w.read('a'), w.read('b')]).toEqual(['1\n', 'mine']);
  await w.cli(['run', 'instead', '--session', sessionId]);
  expect(w.requests.at(-1).said.at(-1)).toContain('may still be in: b.');
});

test('a fork pays only for its own turns, and can undo inherited ones when the original is gone', async () => {
  const w = await threeTurns();
  const { sessionId } = await json(w, 'sessions', 'fork', 's');
  await w.cli(['run', 'four', '--session', sessionId]);
  const goals = async () => (await json(w, 'runs', 'list')).runs.map(({ goal }) => goal);
  expect(await goals()).toEqual(['four', 'three', 'two', 'one']);
  expect((await json(w, 'sessions', 'cost', sessionId)).ledger).toMatchObject([{ calls: 1 }]);
  expect((await json(w, 'recall', 'three')).passages.filter(({ text }) => text === 'three')).toHaveLength(1);

  await w.cli(['sessions', 'delete', 's', '--yes']);
  expect(await goals()).toEqual(['four', 'three', 'two', 'one']);
  await w.cli(['sessions', 'rewind', sessionId, '--to', '1', '--only', 'files']);
  expect(readdirSync(w.workspace)).toEqual([]);

  const file = join(w.folder, 'fork.jsonl');
  await w.cli(['sessions', 'export', sessionId, '--out', file]);
  await w.cli(['sessions', 'delete', sessionId, '--yes']);
  expect((await w.cli(['runs', 'recover', 'a'])).stderr).toContain('No run in this workspace has changed a');
  await w.cli(['sessions', 'import', file]);
  const again = await json(w, 'sessions', 'fork', sessionId);
  const { runs } = await json(w, 'runs', 'list', '--session', again.sessionId);
  expect(runs.map(({ importedSeq }) => importedSeq > 0)).toEqual([true, true, true, true]);
});

test("a fork's first request starts with the original's, after a compaction, a child and a picture", async () => {
  const w = await conversing({ format: 'anthropic', files: { 'dot.png': DOT } });
  await w.say('one');
  await w.say('two');
  await w.compact();
  await w.say('three', [call('delegate', { task: 'Look around' }), 'Nothing here.'], { attach: ['dot.png'] });
  const { sessionId } = await json(w, 'sessions', 'fork', 'talk');
  await w.cli(['sessions', 'delete', 'talk', '--yes']);
  await w.say('four', [], { session: sessionId });
  expectGrowth(w.agentRequests().slice(-2));
  expect(w.agentRequests().at(-1).pictures).toHaveLength(1);
  expectAccepted(w);
});

test('an export carries the pictures that the model was shown', async () => {
  const w = await conversing({ format: 'anthropic', files: { 'dot.png': DOT } });
  await w.say('one', [], { attach: ['dot.png'] });
  const { stdout, stderr } = await w.cli(['sessions', 'export', 'talk']);
  expect(stderr).toContain('holds 1 picture. A secret in a picture is not hidden');
  await w.cli(['sessions', 'delete', 'talk', '--yes']);
  await w.cli(['sessions', 'import', '-'], { input: stdout });
  expect((await w.cli(['sessions', 'export', 'talk'])).stdout).toBe(stdout);
  await w.say('two');
  expect(w.agentRequests().at(-1).pictures).toHaveLength(1);
});

test("/rewind takes git's refs back with the files, and /redo in the new session brings both again", async () => {
  const commit = call('commit', { message: 'Add' });
  const script = ['Hello.', write('a', '1'), commit, 'Done.', write('b', '2'), commit, 'Done.'];
  const w = await world({ script });
  initRepository(w.workspace);
  const chat = async (lines, ...flags) => {
    const { stdout, stderr } = await w.cli(['chat', '--no-verify', ...flags], { input: `${lines.join('\n')}\n` });
    return stdout + stderr;
  };
  const commits = () => gitIn(w.workspace)('rev-list', '--count', 'HEAD');
  const shown = await chat(['hi', 'add a', 'add b', '/fork', '/rewind 2', '/redo', '/clear']);
  expect(shown).toMatch(/Took back 2 files: a, b\nIn git.*back to before "add a".*Brought back 2 files.*a fork/s);
  expect(commits()).toBe('3');
  const { sessions } = await json(w, 'sessions', 'list');
  await chat(['/rewind 2 --only files'], '--resume', sessions.at(-1).id);
  expect([commits(), readdirSync(w.workspace)]).toEqual(['1', ['.git']]);
});

test("a fork can commit an inherited turn's changes", async () => {
  const w = await world({ script: [write('a', '1'), 'Done.', call('commit', { message: 'Add a' }), 'Done.'] });
  const git = initRepository(w.workspace);
  await w.cli(['run', 'add a', '--no-verify']);
  const { sessionId } = await json(w, 'sessions', 'fork');
  await w.cli(['run', 'commit it', '--session', sessionId, '--no-verify']);
  expect(git('show', '--name-only', '--format=%s')).toBe('Add a\n\na');
});
