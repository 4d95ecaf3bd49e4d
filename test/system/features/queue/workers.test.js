import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { usePostgres } from '../../../support/database.js';
import { openFleet } from '../../../support/fleet.js';
import { call, hang } from '../../../support/model-server.js';
import { sql, startPostgres } from '../../../support/postgres.js';
import { eventually, team } from '../../../support/team.js';
import { hasSandbox, put, requiresSandbox } from '../../../support/world.js';

const { database } = usePostgres();
const teamOf = async (options) => team(await database(), options);

const checkoutOf = ({ tmp }) => join(tmp, readdirSync(tmp).find((name) => name.startsWith('heddle-run-')) ?? 'none');
const hasBegun = (worker) => existsSync(join(checkoutOf(worker), 'begun'));
/** It goes on once its checkout has a file named "go". */
const GATED = call('shell', { command: 'echo line >> a.txt; touch begun; until rm go; do sleep 0.05; done; rm begun' });

test('at SIGTERM a worker finishes the step, and another goes on from there', async (context) => {
  requiresSandbox(context);
  const t = await teamOf({ script: ({ results }) => (results.length > 0 ? 'done' : GATED) });
  const first = await t.worker();
  await t.queue();
  await eventually(() => hasBegun(first)).toBe(true);
  first.child.kill('SIGTERM');
  await eventually(first.output).toContain('Stopping');
  put(join(checkoutOf(first), 'go'), '');
  expect(await first.done).toMatchObject({ code: 0, stderr: expect.stringContaining('handed back\n') });
  expect([(await t.show()).status, t.requests.length]).toEqual(['queued', 1]);

  await t.worker();
  expect(await t.follow()).toMatchObject({ status: 'answered', steps: [{ calls: [{ outcome: 'produced' }] }, {}] });
  expect(await t.patched()).toEqual({ 'a.txt': 'one\nline\n' });
});

test('a second signal cuts the call short, which keeps what it changed and is not run again', async (context) => {
  requiresSandbox(context);
  const t = await teamOf({ script: ({ results }) => results[0] ?? GATED });
  const first = await t.worker();
  await t.queue();
  await eventually(() => hasBegun(first)).toBe(true);
  first.child.kill('SIGTERM');
  await eventually(first.output).toContain('Stopping');
  first.child.kill('SIGTERM');
  await first.done;
  await t.worker();
  expect(await t.follow()).toMatchObject({ status: 'answered', answer: expect.stringContaining('unknown') });
  expect(await t.patched()).toEqual({ 'a.txt': 'one\nline\n', begun: '' });
});

test('after a kill, a call that only changed the lost checkout runs again, and one that reached further does not', async (context) => {
  requiresSandbox(context);
  const beyond = { calls: [{ name: 'shell', args: { ...GATED.calls[0].args, unsandboxed: true } }] };
  const t = await teamOf({ script: ({ raw, results }) => results[0] ?? (raw.includes('beyond') ? beyond : GATED) });
  const flags = ['--concurrency', '1', '--allow', 'shell'];
  const doomed = [await t.worker(flags), await t.worker(flags)];
  const within = await t.queue();
  const further = (await t.cli(['run', 'go beyond', '--queue', '--allow', 'shell'])).stdout.trim();
  await eventually(() => doomed.every(hasBegun)).toBe(true);
  for (const { child } of doomed) child.kill('SIGKILL');

  const heir = await t.worker(flags);
  await eventually(() => hasBegun(heir)).toBe(true);
  put(join(checkoutOf(heir), 'go'), '');
  expect((await t.follow(within)).steps[0].calls[0].outcome).toBe('produced');
  expect(await t.patched(within)).toEqual({ 'a.txt': 'one\nline\n' });
  expect((await t.follow(further)).answer).toContain('its outcome is unknown');

  const [{ home, tmp }] = doomed;
  const again = await t.worker([], { HEDDLE_HOME: home, TMPDIR: tmp });
  expect([existsSync(checkoutOf({ tmp })), readdirSync(join(home, 'snapshots'))], again.output()).toEqual([false, []]);
});

test('a worker that wakes without its lease stores nothing and does nothing', async () => {
  const late = Promise.withResolvers();
  const write = (content) => call('write_file', { path: 'b.txt', content });
  const t = await teamOf({
    script: ({ results }, index) => (index === 0 ? late.promise : results.length > 0 ? 'done' : write('heir')),
  });
  const sleeper = await t.worker();
  await t.queue();
  await t.untilRequests(1);
  sleeper.child.kill('SIGSTOP');
  late.resolve(write('sleeper'));
  await t.worker();
  const ended = await t.follow();

  sleeper.child.kill('SIGCONT');
  await eventually(sleeper.output).toContain('lost the run');
  expect([await t.show(), t.requests.length]).toEqual([ended, 3]);
  expect((await t.patched())['b.txt']).toBe('heir');
});

test('a cancel that a dead worker never heard is carried out by the next', async () => {
  const t = await teamOf({ script: [hang] });
  const dead = await t.worker();
  const id = await t.queue();
  await t.untilRequests(1);
  dead.child.kill('SIGSTOP');
  const cancelling = t.spawn(['runs', 'cancel', id]);
  await eventually(() => sql(t.url, 'SELECT 1 FROM heddle.runs WHERE cancel_requested')).toHaveLength(1);
  for (const { child } of [cancelling, dead]) child.kill('SIGKILL');
  await t.cli(['resume', id, '--queue']);
  await t.worker();
  expect([(await t.follow()).status, t.requests.length]).toEqual(['cancelled', 1]);
});

test('a run that no worker can set up ends as failed, with the cause, and can be resumed', async () => {
  const t = await teamOf();
  const id = await t.queue();
  rmSync(join(t.workspace, '.git'), { recursive: true });
  // Its last two attempts, since the waits between all of them add up to most of a minute.
  await sql(t.url, 'UPDATE heddle_queue.job SET retry_limit = 1');
  await t.worker();
  expect((await t.follow(id)).cause).toEqual({
    code: 'undeliverable',
    message: expect.stringMatching(/several tries\. Commit \w+ could not be fetched from /),
  });
  expect((await t.cli(['resume', id, '--queue'])).code).toBe(0);
  expect((await t.show(id)).status).toMatch(/queued|running/);
});

test('a run that is delivered twice is driven once', async () => {
  const t = await teamOf({ script: [hang, 'done'] });
  const id = await t.queue();
  await t.cli(['resume', id, '--queue']);
  await t.worker();
  await t.untilRequests(1);
  await eventually(() => sql(t.url, "SELECT 1 FROM heddle_queue.job WHERE state = 'active'")).toHaveLength(2);
  await t.cli(['runs', 'cancel', id]);
  await eventually(() => sql(t.url, "SELECT 1 FROM heddle_queue.job WHERE state <> 'completed'")).toEqual([]);
  expect([(await t.show()).workers.length, t.requests.length]).toEqual([1, 1]);
});

test('through a kill, a pause and a crash of Postgres, every run ends once with the right patch', async () => {
  const RUNS = 18;
  const postgres = await startPostgres();
  onTestFinished(postgres.close);
  const struck = Promise.withResolvers();
  const fleet = await openFleet(postgres, { latency: 100, concurrency: 2, shell: hasSandbox, gate: struck.promise });
  onTestFinished(fleet.close);
  await fleet.queue(RUNS);
  await Promise.all([0, 1, 2].map(fleet.startWorker));
  const [killed, paused] = fleet.workers;
  // Until then no run can end, so each worker has two when it is struck.
  await eventually(fleet.waiting).toBe(6);
  killed.child.kill('SIGKILL');
  paused.child.kill('SIGSTOP');
  struck.resolve();
  await fleet.startWorker(0);
  await eventually(fleet.stopped).toBeGreaterThan(2);
  await postgres.stop();
  await sleep(1000);
  await postgres.start();
  await eventually(fleet.stopped).toBeGreaterThanOrEqual(RUNS - 2);
  paused.child.kill('SIGCONT');
  await eventually(fleet.stopped).toBe(RUNS);
  const { faults, takeovers } = await fleet.audit();
  expect(faults).toEqual([]);
  expect(takeovers).toBeGreaterThanOrEqual(3);
}, 150_000);
