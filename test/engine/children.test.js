import { join } from 'node:path';
import { defineCommand, definePack, produced } from 'heddle';
import { defineContract, Journal, provide, RunHooks, Watcher } from 'heddle/pack';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { localJournal } from '../../src/store/sqlite/index.ts';
import { call, hang } from '../support/model-server.js';
import { world } from '../support/world.js';

const isChild = ({ system }) => system.includes('You are helping another agent');
const handOver = (more) => call('delegate', { task: 'the small job', ...more });
const write = call('write_file', { path: 'a.txt', content: 'one' });

async function family(parent, child, options) {
  const w = await world({
    ...options,
    script: (request) => (isChild(request) ? (child.shift() ?? 'The child is done.') : (parent.shift() ?? 'done')),
  });
  const json = async (...args) => (await w.cli([...args, '--json'])).json;
  return Object.assign(w, { json, show: (run = 'last') => json('runs', 'show', run) });
}

const packOf = (...provides) => definePack({ name: 'acme-test', provides });

test('a child has its own journal and result, and its parent pays for it', async () => {
  const w = await family([handOver()], [write], { verify: false });
  const { result } = await w.run();
  const parent = await w.show();
  expect(parent.children).toMatchObject([{ goal: 'the small job', status: 'answered' }]);
  const child = await w.show(parent.children[0].id);
  expect(child).toMatchObject({
    parent: { runId: result.runId, step: 1, index: 0 },
    sessionId: result.sessionId,
    answer: 'The child is done.',
    files: ['a.txt'],
    usage: { modelCalls: 2 },
    steps: [{ calls: [{ name: 'write_file', outcome: 'produced' }] }, { calls: [] }],
  });
  expect([result.usage.modelCalls, parent.ledger[0].calls]).toEqual([4, 4]);
  expect((await w.cli(['runs', 'show'])).stdout).toMatch(new RegExp(`Children +${child.id}`));
  expect((await w.cli(['runs', 'events', child.id, '--json'])).result).toMatchObject({
    runId: child.id,
    stop: 'answered',
  });
});

test('a child is no turn of the session, and is resumed or undone only through its parent', async () => {
  const w = await family([handOver()], [write]);
  const { runId, sessionId } = (await w.run()).result;
  const [{ id }] = (await w.show(runId.slice(0, 6))).children;
  expect((await w.json('runs', 'list', '--all')).runs.map((run) => run.id)).toEqual([runId]);
  expect((await w.json('sessions', 'list')).sessions).toMatchObject([{ turns: 1, lastRunId: runId }]);
  for (const command of [['resume'], ['runs', 'undo'], ['runs', 'diff'], ['runs', 'report'], ['runs', 'cancel']])
    expect((await w.cli([...command, id])).stderr).toContain(`belongs to run ${runId}`);
  await w.cli(['run', 'next', '--session', sessionId]);
  expect(w.requests.at(-1).said).toEqual(['the goal', expect.stringMatching(/^next/)]);
});

test("hooks see a child's parent, and it shares its parent's services, while a watcher sees one run", async () => {
  const Thing = defineContract('acme-thing');
  const [parents, watched, life] = [new Map(), [], []];
  const use = defineCommand({
    name: 'acme-use',
    description: 'Use the thing.',
    permissions: ['read'],
    surfaces: ['model'],
    input: z.strictObject({}),
    run: async (_, ctx) => produced(life.push((await ctx.require(Thing)).name)),
  });
  const open = () => {
    life.push('opened');
    return { name: 'used', [Symbol.asyncDispose]: async () => life.push('closed') };
  };
  const beforeRequest = async (run) => void parents.set(run.id, run.parent?.id);
  const provides = [
    provide(Thing, open, { lifetime: 'run' }),
    provide(RunHooks, () => ({ beforeRequest }), { name: 'acme-hooks' }),
    provide(Watcher, () => (event) => void watched.push(event), { name: 'acme-watcher' }),
  ];
  const w = await family([handOver(), call('acme-use', {})], [call('acme-use', {})]);
  const heddle = await w.open({ packs: [definePack({ name: 'acme-test', commands: [use], provides })] });
  const { runId } = await heddle.run('go');
  expect([...parents.values()]).toEqual([undefined, runId]);
  expect(life).toEqual(['opened', 'used', 'used', 'closed']);
  expect(new Set(watched.map((event) => event.runId))).toEqual(new Set([runId]));
  expect(watched.filter(({ type }) => type === 'result')).toHaveLength(1);
});

test("a journal that knows nothing of children gets a child's events inside its parent's", async () => {
  const created = [];
  async function older(ctx) {
    const journal = await ctx.require(localJournal);
    const methods = Object.getOwnPropertyNames(Object.getPrototypeOf(journal));
    return {
      ...Object.fromEntries(methods.map((name) => [name, journal[name].bind(journal)])),
      create: (id, entries) => created.push(id) && journal.create(id, entries),
    };
  }
  const w = await family([handOver()], [write], { verify: false });
  const heddle = await w.open({ packs: [packOf(provide(Journal, older, { replaces: true }))] });
  const { runId, files, usage } = await heddle.run('go');
  expect([created, files, usage.modelCalls]).toEqual([[runId], ['a.txt'], 4]);
  const { value } = await heddle.invoke('runs show', {});
  expect(value.steps[0].calls[0].delegated).toMatchObject([{ name: 'write_file', outcome: 'produced' }]);
});

test("a child's events go into an export, and its journal is deleted with its session", async () => {
  const w = await family([handOver()], [write]);
  const { sessionId } = (await w.run()).result;
  const before = await w.show();
  const file = join(w.folder, 'session.jsonl');
  await w.cli(['sessions', 'export', '--out', file]);
  expect(await w.json('sessions', 'import', file)).toMatchObject({ already: true, turns: 1 });
  await w.cli(['sessions', 'delete', sessionId, '--yes']);
  expect((await w.cli(['runs', 'show', before.children[0].id])).stderr).toContain("No run's id starts with");
  await w.cli(['sessions', 'import', file]);
  expect(await w.show()).toMatchObject({ steps: before.steps, usage: before.usage, files: ['a.txt'] });
});

test('cancelling a run stops its child first, and a resume asks a child that only read again', async () => {
  const w = await family([handOver({ mode: 'find' })], [hang]);
  const running = w.run();
  await w.untilRequests(2);
  await w.cli(['runs', 'cancel', 'last']);
  expect((await running).result.stop).toBe('cancelled');
  expect((await w.show()).children).toMatchObject([{ status: 'cancelled' }]);
  expect((await w.resume()).result.stop).toBe('answered');
  expect((await w.show()).children).toMatchObject([{ status: 'cancelled' }, { status: 'answered' }]);
  expect(w.requests.at(-1).results).toEqual(['The child is done.']);
});

test("after a kill, a child's finished calls are still in its parent's history", async () => {
  const w = await family([handOver()], [write, hang]);
  const { child, done } = w.spawn(['run', 'the goal']);
  await w.untilRequests(3);
  child.kill('SIGKILL');
  await done;
  expect(await w.show()).toMatchObject({
    children: [{ status: 'interrupted' }],
    steps: [{ calls: [{ outcome: null, delegated: [{ name: 'write_file', outcome: 'produced' }] }] }],
    usage: { modelCalls: 3 },
  });
});

test('a hook that fails after the answer is only a warning', async () => {
  const afterAnswer = () => Promise.reject(new Error('No luck.'));
  const w = await world();
  const heddle = await w.open({ packs: [packOf(provide(RunHooks, () => ({ afterAnswer }), { name: 'acme-late' }))] });
  const events = await Array.fromAsync(heddle.stream('go'));
  expect(events.filter(({ type }) => type === 'notice' || type === 'result')).toMatchObject([
    { message: 'The hook "acme-late" failed after the answer. No luck.' },
    { stop: 'answered' },
  ]);
});
