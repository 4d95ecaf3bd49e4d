import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import * as fc from 'fast-check';
import { beforeEach, expect, test } from 'vitest';
import { launcher } from '../support/build.js';
import { call } from '../support/model-server.js';
import { runs as propertyRuns } from '../support/property.js';
import { during, sh } from '../support/steps.js';
import { hasProgram, put, requires, requiresSandbox, start, world } from '../support/world.js';

beforeEach(requiresSandbox);

const PATHS = ['a', 'b', 'd/c'];
const path = fc.constantFrom(...PATHS);
const command = fc.oneof(
  fc.tuple(path, fc.nat(9)).map(([p, n]) => `mkdir -p d; echo run ${n} > ${p}`),
  path.map((p) => `mkdir -p d; echo more >> ${p}`),
  fc.constantFrom(...PATHS, 'd').map((p) => `rm -rf ${p}`),
  fc.tuple(path, path).map(([p, q]) => `mkdir -p d; mv ${p} ${q}`),
);
const step = fc.oneof(
  fc.record({ command }),
  fc.record({ write: path }),
  fc.record({ save: path }),
  fc.record({ command, saveDuring: path, isFirst: fc.boolean() }),
  fc.record({ background: command, saveDuring: path }),
);
const killedStep = fc.record({ command, saveDuring: path, kill: fc.constant(true) });
const onRun = { run: fc.nat(1), killAt: fc.option(fc.integer({ min: 1, max: 2 }), { freq: 2, nil: undefined }) };
const event = fc.oneof(
  { weight: 3, arbitrary: fc.record({ steps: fc.array(step, { minLength: 1, maxLength: 3 }) }) },
  { weight: 1, arbitrary: fc.record({ steps: fc.tuple(step, killedStep) }) },
  { weight: 2, arbitrary: fc.record({ save: path }) },
  {
    weight: 4,
    arbitrary: fc.record({
      verb: fc.constant('undo'),
      ...onRun,
      to: fc.nat(1),
      uncertain: fc.boolean(),
      andRedo: fc.boolean(),
    }),
  },
  { weight: 3, arbitrary: fc.record({ verb: fc.constant('redo'), ...onRun }) },
);

/** A workspace in which a person and some runs take turns, and get in each other's way. */
async function scene(counts) {
  const replies = [];
  const script = async () => {
    for (let next = replies.shift(); next; next = replies.shift()) {
      const reply = await next(w);
      if (reply) return reply;
    }
    return 'done';
  };
  const w = await world({ script });
  const heddle = await w.open();
  const runs = [];
  /** What the person saved and has not replaced, each with where they saved it. */
  const saved = new Map();
  const [savedSince, moved] = [new Set(), new Set()];
  const contentOf = (name) => (w.has(name) ? w.read(name) : undefined);

  function save(name) {
    saved.delete(contentOf(name));
    const content = `mine ${++counts.saves}\n`;
    put(join(w.workspace, name), content);
    saved.set(content, name);
    savedSince.add(content);
    return content;
  }

  /** What is saved during a command is kept a moment later. */
  async function saveAndPause(name) {
    const content = save(name);
    const vault = readdirSync(join(w.home, 'snapshots')).find((file) => file.endsWith('.db'));
    using db = new DatabaseSync(join(w.home, 'snapshots', vault), { timeout: 10_000 });
    await expect
      .poll(() => db.prepare('SELECT 1 FROM contents WHERE bytes = ?').get(Buffer.from(content)), { interval: 20 })
      .toBeDefined();
  }

  function repliesFor({ command, write, save: name, saveDuring, isFirst, background, kill }, process) {
    if (write) return [() => call('write_file', { path: write, content: 'tool\n' })];
    if (name) return [() => void save(name)];
    if (background) {
      async function release() {
        await saveAndPause(saveDuring);
        put(join(w.workspace, 'go'), '');
        await expect.poll(() => w.has('go'), { interval: 5 }).toBe(false);
      }
      return [() => sh(`rm -f go; (until test -e go; do sleep 0.01; done; ${background}; rm go) &`), release];
    }
    if (!saveDuring) return [() => sh(command)];
    async function saveAndKill() {
      save(saveDuring);
      process().child.kill('SIGKILL');
      await process().done;
    }
    if (kill) return [during(saveAndKill, { before: command })];
    return [
      isFirst
        ? during(() => saveAndPause(saveDuring), { after: command })
        : during(() => save(saveDuring), { before: command }),
    ];
  }

  async function run(steps) {
    let process;
    replies.splice(0, replies.length, ...steps.flatMap((each) => repliesFor(each, () => process)));
    rmSync(join(w.workspace, '.pause'), { force: true });
    if (steps.some(({ kill }) => kill)) {
      process = w.spawn(['run', 'go', '--json']);
      runs.unshift((await process.done).events[0].runId);
      counts.kills++;
      // Until this, nothing can tell their next save from the step that was cut short.
      await heddle.invoke('runs diff', { run: runs[0] });
    } else runs.unshift((await heddle.run('go')).runId);
    savedSince.clear();
  }

  async function move({ verb, run: nth, killAt, andRedo, ...flags }) {
    const run = runs[nth % runs.length];
    if (!run) return;
    const before = PATHS.map(contentOf);
    const isFirst = !moved.has(run);
    moved.add(run);
    if (killAt) {
      const calls = 'rename,renameat,renameat2,rmdir';
      const kill = ['-o/dev/null', `-etrace=${calls}`, `-einject=${calls}:signal=KILL:when=${killAt}`];
      const args = [process.execPath, launcher(), 'runs', verb, run];
      const { code } = await start('strace', [...kill, ...args], { cwd: w.workspace, env: w.env }).done;
      counts.kills += Number(code === null);
    } else counts[verb] += (await heddle.invoke(`runs ${verb}`, { run, ...flags })).value?.restored.length ?? 0;

    // What they saved after the last run is not touched, and a redo brings back all that a first undo replaced.
    for (const [i, content] of before.entries()) if (savedSince.has(content)) expect(contentOf(PATHS[i])).toBe(content);
    if (verb !== 'undo' || !isFirst || !andRedo) return;
    counts.redo += (await heddle.invoke('runs redo', { run })).value.restored.length;
    expect(PATHS.map(contentOf).filter((content, i) => before[i] && content !== before[i])).toEqual([]);
  }

  /** Every content that is in the workspace, or that a command can get back. */
  async function recoverable() {
    const found = new Set(PATHS.map(contentOf));
    for (const name of PATHS) {
      for (const { version } of (await heddle.invoke('runs recover', { path: name })).value?.versions ?? []) {
        const out = join(w.folder, 'recovered');
        rmSync(out, { force: true });
        await heddle.invoke('runs recover', { path: name, version, out });
        found.add(existsSync(out) && readFileSync(out, 'utf8'));
      }
    }
    return found;
  }

  for (const name of PATHS) save(name);
  return { heddle, saved, save, run, move, recoverable, contentOf };
}

test('nothing that a person saved is ever beyond recovery', { timeout: 1_200_000 }, async (context) => {
  requires(context, hasProgram('strace'), 'apt-get install strace');
  const counts = { saves: 0, kills: 0, undo: 0, redo: 0, recovered: 0 };
  const property = fc.asyncProperty(fc.array(event, { minLength: 6, maxLength: 10 }), async (events) => {
    const s = await scene(counts);
    for (const each of events) await (each.steps ? s.run(each.steps) : each.verb ? s.move(each) : s.save(each.save));
    const found = await s.recoverable();
    expect([...s.saved.keys()].filter((content) => !found.has(content))).toEqual([]);
    counts.recovered += [...s.saved].filter(([content, name]) => s.contentOf(name) !== content).length;
    await s.heddle.close();
  });
  await fc.assert(property, { ...propertyRuns(12), endOnFailure: true });
  for (const count of Object.values(counts)) expect(count).toBeGreaterThan(2);
});
