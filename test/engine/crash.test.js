import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { definePack, produced } from 'heddle';
import { expect, test } from 'vitest';
import { launcher } from '../support/build.js';
import { call, hang, sse } from '../support/model-server.js';
import { tool } from '../support/pack.js';
import { requires, start, tempFolder, world } from '../support/world.js';

const slowAppend = call('append', { line: 'once', ms: 600_000 });
const status = async (w) => (await w.cli(['runs', 'list', '--json'])).json.runs[0].status;
const untilFile = (w, path) => expect.poll(() => w.has(path), { timeout: 20_000, interval: 10 }).toBe(true);

test.each([
  ['SIGKILL', null, 'interrupted'],
  ['SIGTERM', 130, 'cancelled'],
  ['SIGINT', 130, 'cancelled'],
])(
  'a write that was running at %s is not repeated, and nothing is spent until the resume',
  async (signal, exit, shown) => {
    const calls = [...slowAppend.calls, { name: 'append', args: { line: 'next' } }];
    const w = await world({ pack: true, script: [{ calls }, 'Finished.'], verify: false });
    const { child, done } = w.spawn(['run', 'go']);
    await untilFile(w, 'log.txt');
    child.kill(signal);
    expect([(await done).code, await status(w), w.requests.length]).toEqual([exit, shown, 1]);

    const { events, result } = await w.resume();
    expect(events.find(({ type }) => type === 'notice').message).toMatch(/^Interrupted during: append once/);
    expect(result).toMatchObject({
      stop: 'answered',
      answer: 'Finished.',
      usage: { modelCalls: 2 },
    });
    expect(w.read('log.txt')).toBe('once\nnext\n');
    expect(w.requests[1].results).toEqual([expect.stringContaining('outcome is unknown'), 'appended next']);
  },
);

test('a read that was running at an interrupt runs again', async () => {
  const controller = new AbortController();
  let runs = 0;
  const look = tool('peek', ['read'], () => (++runs === 1 ? new Promise(() => controller.abort()) : produced('seen')));
  const w = await world({ script: [call('peek', {}), 'done'] });
  const heddle = await w.open({ packs: [definePack({ name: 'p', commands: [look] })] });
  const { runId, stop } = await heddle.run('go', { signal: controller.signal });
  expect([stop, (await heddle.resume(runId)).stop, w.requests[1].results]).toEqual(['cancelled', 'answered', ['seen']]);
});

test('a write that is nearly done at an interrupt is recorded, and nothing follows the result', async () => {
  const w = await world({ script: [call('write_file', { path: 'a', content: 'new' }), 'done'] });
  const controller = new AbortController();
  const types = [];
  const onEvent = ({ type }) => types.push(type) && type === 'tool.started' && setImmediate(() => controller.abort());
  const result = await (await w.open()).run('go', { signal: controller.signal, onEvent });
  expect([result.stop, result.files, w.read('a'), types.at(-1)]).toEqual(['cancelled', ['a'], 'new', 'result']);
});

test('a run that is being driven cannot be resumed, and runs cancel stops it from another process', async () => {
  const w = await world({ script: [hang, 'Back.'] });
  const { done } = w.spawn(['run', 'go', '--json']);
  await w.untilRequests(1);
  expect(await status(w)).toBe('running');
  expect(await w.resume()).toMatchObject({ code: 1, stderr: expect.stringMatching(/is being driven by process \d+/) });
  expect((await w.cli(['sessions', 'delete', 'last', '--yes'])).code).toBe(1);
  expect((await w.cli(['runs', 'cancel', 'last'])).code).toBe(0);
  const { code, result } = await done;
  expect([code, result.stop]).toEqual([130, 'cancelled']);
  expect((await w.resume()).result.answer).toBe('Back.');
  expect((await w.cli(['runs', 'cancel', 'last'])).stderr).toContain('had already stopped: answered');
});

test('a suspended holder whose lease ran out can do nothing more when it wakes', async () => {
  const woken = Promise.withResolvers();
  const w = await world({ pack: true, script: (_, index) => (index ? 'Taken over.' : woken.promise) });
  const sleeper = w.spawn(['run', 'go', '--json']);
  await w.untilRequests(1);
  sleeper.child.kill('SIGSTOP');
  const db = new DatabaseSync(join(w.home, 'heddle.db'));
  db.exec('UPDATE runs SET lease_until = 1');
  db.close();
  expect((await w.resume()).result.answer).toBe('Taken over.');
  woken.resolve(call('append', { line: 'late' }));
  sleeper.child.kill('SIGCONT');
  expect((await sleeper.done).result).toMatchObject({ stop: 'failed', cause: { code: 'lease_lost' } });
  expect([w.has('log.txt'), await status(w)]).toEqual([false, 'answered']);
});

test('an interrupt in mid-reply keeps the streamed text, and drops the half-streamed call', async () => {
  const half = {
    text: 'The cause is a race.',
    ...call('write_file', { path: 'a', content: 'long' }),
    raw: (response, events) => response.write(sse(events.slice(0, 4))),
  };
  const w = await world({ script: [half, 'Fine.'] });
  const heddle = await w.open();
  const controller = new AbortController();
  const events = [];
  for await (const event of heddle.stream('go', { session: 's', signal: controller.signal })) {
    if (events.push(event) === 3) controller.abort();
  }
  expect(events.at(-1)).toMatchObject({ stop: 'cancelled', answer: 'The cause is a race.', verdict: 'unchecked' });
  await heddle.run('and now?', { session: 's' });
  expect([w.requests[1].callIds, w.has('a')]).toEqual([[], false]);
});

test('a run that fails before its model has spoken gives back the work so far', async () => {
  const w = await world({
    script: [call('write_file', { path: 'a', content: 'x' }), { status: 400, error: { message: 'nope' } }],
  });
  const { stdout, stderr } = await w.cli(['run', 'go']);
  expect(stdout).toBe('No answer was reached. The work so far:\n- write_file a content="x"\n');
  expect(stderr).toMatch(/HTTP 400: nope.*\nfailed · .*To go on: heddle resume \w+/s);
  expect((await w.cli(['runs', 'list', '--json'])).json.runs).toMatchObject([{ verdict: 'unchecked' }]);
});

test('a full disk gives the best attempt and the real cause, and the run goes on once there is room', async (context) => {
  const canMount = spawnSync('unshare', ['-rm', 'mount', '-t', 'tmpfs', 'none', tempFolder()]).status === 0;
  requires(context, canMount, 'on Linux, apt-get install util-linux and allow user namespaces');
  const step = ({ results }) =>
    results.length < 40 ? { text: `Progress ${results.length}.`, ...call('read_file', { path: 'big' }) } : 'Complete.';
  const w = await world({ files: { big: 'word '.repeat(4000) }, script: step });
  const shell = `mkdir "$HEDDLE_HOME" && mount -t tmpfs -o size=400k none "$HEDDLE_HOME"
    "$@" run go --json | tail -n 1; mount -o remount,size=50m "$HEDDLE_HOME"; "$@" resume last --json | tail -n 1`;
  const args = ['-rm', 'sh', '-c', shell, 'sh', process.execPath, launcher()];
  const [full, resumed] = (await start('unshare', args, { cwd: w.workspace, env: w.env }).done).events;
  expect(full).toMatchObject({
    stop: 'failed',
    verdict: 'unchecked',
    answer: expect.stringMatching(/^Progress [1-9]/),
    cause: { code: 'disk_full' },
  });
  expect(resumed).toMatchObject({ stop: 'answered', answer: 'Complete.', runId: full.runId });
});
