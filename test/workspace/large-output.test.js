import { chmodSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../support/model-server.js';
import { proving } from '../support/proof.js';
import { initRepository, sh, stepping, uniqueSleep } from '../support/steps.js';
import { put, requiresSandbox } from '../support/world.js';

const BYTES = 400_000_000;
const LINES = `yes 'a line of a very long log' | head -c ${BYTES}`;
const ONE_LINE = `head -c ${BYTES} /dev/zero | tr '\\0' x`;
const FORKED_WITHOUT_EXEC = 0x40;
const SLOW = { timeout: 240_000 };

const peakMb = (status) => Number(/VmHWM:\s*(\d+) kB/.exec(status)[1]) * 1024e-6;

/** Runs the steps beside a job that must outlive them, and holds both processes to a peak far below what was printed. */
async function flood(context, steps, { flags = [], prepare } = {}) {
  requiresSandbox(context);
  let heddle;
  let disk;
  const measure = () => {
    const proc = `/proc/${running.child.pid}`;
    heddle = peakMb(readFileSync(`${proc}/status`, 'utf8'));
    const files = readdirSync(`${proc}/fd`).map((fd) => `${proc}/fd/${fd}`);
    const isOutput = (path) =>
      statSync(path, { throwIfNoEntry: false })?.isFile() && /\.output-/.test(readlinkSync(path));
    disk = files.filter(isOutput).reduce((sum, path) => sum + statSync(path).size, 0);
  };
  const w = await stepping([
    sh(uniqueSleep(), { background: true }),
    ...steps,
    sh('grep VmHWM /proc/$PPID/status'),
    call('job', { id: 1 }),
    measure,
  ]);
  prepare?.(w);
  const running = w.spawn(['run', 'the goal', '--json', ...flags]);
  const { events } = await running.done;
  const results = w.results();
  expect(results.at(-1)).toBe('[Job 1 is running.]');
  expect(peakMb(results.at(-2))).toBeLessThan(200);
  expect(heddle).toBeLessThan(350);
  return { results: results.slice(1, -2), disk, events };
}

/** Gives what `read` does, or nothing if the process has ended meanwhile. */
function whileAlive(read) {
  try {
    return read();
  } catch {
    return [];
  }
}

const childrenOf = (pid) =>
  whileAlive(() =>
    readdirSync(`/proc/${pid}/task`).flatMap(
      (task) => readFileSync(`/proc/${pid}/task/${task}/children`, 'utf8').match(/\d+/g) ?? [],
    ),
  );
const treeOf = (pid) => [pid, ...childrenOf(pid).flatMap(treeOf)];

test.for([
  ['in short lines', 'yes | head -c 1000000000'],
  ['in one line with no end', "head -c 1000000000 /dev/zero | tr '\\0' x"],
])('a command that prints 1 GB %s keeps the whole process tree under 250 MB', SLOW, async ([, print], context) => {
  requiresSandbox(context);
  // The kernel keeps each process's peak, so their sum is no less than the tree held at any one time.
  const peaks = new Map();
  const measure = () => {
    for (const pid of treeOf(running.child.pid)) {
      // Between its fork and its exec, a child of Node is credited with all of its parent's pages.
      const flags = Number(whileAlive(() => /\) (?:\S+ ){6}(\d+)/.exec(readFileSync(`/proc/${pid}/stat`, 'utf8'))[1]));
      if (flags & FORKED_WITHOUT_EXEC && whileAlive(() => readlinkSync(`/proc/${pid}/exe`)) === process.execPath)
        continue;
      const status = whileAlive(() => readFileSync(`/proc/${pid}/status`, 'utf8'));
      if (status.includes('VmHWM')) peaks.set(pid, status);
    }
  };
  const w = await proving([
    sh(print, { timeoutSeconds: 200 }),
    () => {
      measure();
      return 'done';
    },
  ]);
  const running = w.spawn(['run', 'the goal']);
  // This finds the processes that have ended by the next request.
  const sampling = setInterval(measure, 50);
  const { code } = await running.done.finally(() => clearInterval(sampling));
  expect(code).toBe(0);
  expect(w.agentRequests()[1].results[0]).toMatch(/999,9\d\d,\d+ bytes left out/);
  const all = [...peaks.values()];
  expect(all.map((status) => /Name:\s*(.*)/.exec(status)[1])).toEqual(
    expect.arrayContaining(['bwrap', 'heddle-supervis']),
  );
  expect(all.reduce((sum, status) => sum + peakMb(status), 0)).toBeLessThan(250);
});

test('a command that prints without end leaves memory flat, and its last words arrive', SLOW, async (context) => {
  const { results, disk } = await flood(context, [sh(`${LINES}; echo; echo the end`)]);
  expect(results[0]).toMatch(/^a line of.*Only the first 200,\d+,\d+ bytes were kept.*\nthe end$/s);
  expect(disk).toBeLessThan(201e6);
});

test('so does one endless line from a background job', SLOW, async (context) => {
  const { results } = await flood(context, [
    sh(`${ONE_LINE}; echo the end`, { background: true }),
    call('job', { id: 2, waitSeconds: 200 }),
  ]);
  expect(results[1]).toMatch(/xthe end\n\[Job 2 ended with exit code 0\.\]$/);
});

test('so does a program in a terminal', SLOW, async (context) => {
  const steps = [
    { terminal: `${ONE_LINE}; touch printed` },
    { run: 'until [ -e printed ]; do sleep 0.1; done', exitCode: 0, timeoutSeconds: 200 },
  ];
  const { results } = await flood(context, [call('exercise', { name: 'flood', steps })]);
  expect(results[0]).toMatch(/passed/i);
});

test('so does a commit hook', SLOW, async (context) => {
  const prepare = ({ workspace }) => {
    initRepository(workspace);
    put(join(workspace, '.git/hooks/pre-commit'), `#!/bin/sh\n${LINES}; echo the end; exit 1`);
    chmodSync(join(workspace, '.git/hooks/pre-commit'), 0o755);
  };
  const { results } = await flood(context, [sh('touch a'), call('commit', { message: 'Add', include: ['a'] })], {
    prepare,
  });
  expect(results[1]).toMatch(/pre-commit hook exited with 1.*the end$/s);
});

test("all of a run's output shares a limit on disk, and the oldest gives way", SLOW, async (context) => {
  const print = sh('yes | head -c 180000000');
  const { results, disk } = await flood(context, [
    print,
    print,
    print,
    call('job', { id: 2, offset: 0 }),
    call('job', { id: 4, offset: 0 }),
  ]);
  expect(disk).toBe(360e6);
  expect(results[3]).toContain('could not be kept');
  expect(results[4]).toMatch(/^y\ny\n/);
});

test('a check that prints without end is shown live only up to a limit', SLOW, async (context) => {
  requiresSandbox(context);
  const w = await stepping([sh('touch a')]);
  const { events } = await w.run('--check', 'yes | head -c 50000000');
  const shown = events.filter(({ type }) => type === 'output.delta').reduce((sum, { text }) => sum + text.length, 0);
  expect(shown).toBeGreaterThan(0);
  expect(shown).toBeLessThanOrEqual(400_000);
});
