import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../../support/model-server.js';
import { sh, stepping } from '../../support/steps.js';
import { put, world } from '../../support/world.js';

const write = call('write_file', { path: 'a', content: 'x' });

test("a turn gets its session's conversation, while its own working state starts clean", async () => {
  const w = await world({ script: [write, 'Forced.', 'Second.', 'Alone.'] });
  await w.cli(['run', 'one', '--session', 'work', '--max-steps', '2']);
  const { result } = await w.cli(['run', 'two', '--session', 'last', '--json']);
  expect(result).toMatchObject({ sessionId: 'work', stop: 'answered', files: [], usage: { modelCalls: 1 } });
  expect(w.requests[2]).toMatchObject({
    said: ['one', expect.stringContaining('until the user speaks again'), expect.stringMatching(/^two\n/)],
    results: ['Created a (1 byte).'],
  });
  expect(w.requests[2].raw).toContain('Forced.');
  await w.cli(['run', 'three', '--session', 'wor']);
  expect(w.requests[3].said).toEqual(['three']);
});

test('a message after an interrupted call leaves each call with exactly one result', async () => {
  const calls = [...write.calls, { name: 'append', args: { line: 'x', ms: 600_000 } }, ...write.calls];
  const w = await world({ pack: true, script: [{ calls }, 'Fine.'] });
  const { child, done } = w.spawn(['run', 'one', '--session', 's']);
  await expect.poll(() => w.has('log.txt'), { timeout: 20_000 }).toBe(true);
  child.kill('SIGINT');
  await done;
  expect((await w.run('--session', 's')).code).toBe(0);
  expect(w.requests[1].results).toEqual([
    'Created a (1 byte).',
    expect.stringContaining('interrupted'),
    expect.stringContaining('interrupted'),
  ]);
});

test("the caller's own history comes before the goal, on a resume too", async () => {
  const w = await world({ script: [{ status: 400 }, 'done'] });
  const heddle = await w.open();
  const history = [
    { role: 'user', text: 'I am Ada.' },
    { role: 'assistant', content: 'Hello.' },
  ];
  await heddle.resume((await heddle.run('Who am I?', { history })).runId);
  expect(w.requests[1].body.messages.slice(1).map(({ content }) => content)).toEqual([
    'I am Ada.',
    'Hello.',
    'Who am I?',
  ]);
});

test("a generated id can be shortened, and a turn sees an earlier one's history and open question", async () => {
  const w = await world({ script: [call('ask_user', { question: 'Which?' }), 'done'] });
  const heddle = await w.open();
  const { sessionId } = await heddle.run('one', { history: [{ role: 'user', text: 'I am Ada.' }] });
  expect((await heddle.run('two', { session: sessionId.slice(0, 6) })).sessionId).toBe(sessionId);
  expect(w.requests[1]).toMatchObject({
    said: ['I am Ada.\n\none', expect.stringMatching(/^two\n/)],
    results: [expect.stringContaining('in place of an answer')],
  });
});

test('sessions are listed, shown and renamed, and deleted only with consent and without a trace', async () => {
  const w = await world();
  await w.cli(['run', 'a confidential goal', '--session', 'gone']);
  await w.cli(['run', 'more', '--session', 'gone']);
  await w.cli(['run', 'other', '--session', 'kept']);
  await w.cli(['sessions', 'rename', 'ke', 'My title']);
  expect((await w.cli(['sessions', 'list', '--json'])).json.sessions).toMatchObject([
    { id: 'kept', title: 'My title', turns: 1 },
    { id: 'gone', title: 'a confidential goal', turns: 2 },
  ]);
  expect((await w.cli(['sessions', 'show', 'gone'])).stdout).toMatch(/> a confidential goal\n +done.*> more/s);
  expect((await w.cli(['sessions', 'delete', 'gone'])).code).toBe(3);
  expect((await w.cli(['sessions', 'delete', 'gone', '--yes'])).stdout).toBe('Deleted session gone (2 turns).\n');
  expect((await w.cli(['runs', 'list', '--json'])).json.runs).toMatchObject([{ goal: 'other' }]);
  expect(readFileSync(join(w.home, 'heddle.db')).includes('confidential')).toBe(false);
});

test('a deleted session is in no file of the home, and a run beside it goes on and can be undone', async () => {
  const secret = 'the-heron-flies-at-dawn';
  const deleted = [];
  const w = await stepping([call('write_file', { path: 'note', content: secret }), sh(`echo ${secret} again > copy`)], {
    files: { a: 'old' },
  });
  await w.cli(['run', secret, '--session', 'gone', '--check', `echo ${secret} >> checked`]);
  await w.cli(['runs', 'verify']);
  await w.cli(['runs', 'report']);
  put(join(w.home, 'approvals.jsonl'), `${JSON.stringify({ command: 'shell', input: secret, sessionId: 'gone' })}\n`);
  for (const name of ['note', 'copy', 'checked']) rmSync(join(w.workspace, name));
  const holders = () =>
    readdirSync(w.home, { recursive: true, withFileTypes: true })
      .filter((file) => file.isFile() && readFileSync(join(file.parentPath, file.name)).includes(secret))
      .map(({ name }) => name);
  expect(holders().length).toBeGreaterThanOrEqual(4);

  const beside = await stepping([
    sh('echo first > a'),
    async () => {
      deleted.push(await w.cli(['sessions', 'delete', 'kept', '--yes']));
      await w.cli(['sessions', 'prune', '--keep', '0', '--yes']);
      deleted.push(holders());
    },
    sh('echo second > a; echo new > b'),
  ]);
  await beside.cli(['run', 'work', '--session', 'kept'], { cwd: w.workspace, env: { HEDDLE_HOME: w.home } });
  expect(deleted).toMatchObject([{ code: 1, stderr: expect.stringContaining('runs cancel') }, []]);
  expect(w.read('a')).toBe('second\n');
  await w.cli(['runs', 'undo', 'last']);
  expect([w.read('a'), w.has('b')]).toEqual(['old', false]);
});
