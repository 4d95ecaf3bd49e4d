// Workers with homes of their own, on one Postgres. The benchmark and the tests share this.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { open } from 'heddle';
import { launcher } from './build.js';
import { call, startModel } from './model-server.js';
import { sql } from './postgres.js';
import { applied, commit } from './repository.js';

const FILES = { 'log.txt': 'start\n', 'count.txt': 'count: none\n' };

/** The append shows a call that ran twice or not at all, and the edit fails unless the call before it is there. */
const stepsOf = (n, shell) => [
  call('write_file', { path: `notes/${n}.txt`, content: `draft ${n}\n` }),
  shell
    ? call('shell', { command: `echo "line ${n}" >> log.txt` })
    : call('edit_file', { path: 'log.txt', old: 'start\n', new: `start\nline ${n}\n` }),
  call('edit_file', { path: `notes/${n}.txt`, old: 'draft', new: 'final' }),
  call('edit_file', { path: 'count.txt', old: 'none', new: `${n}` }),
  `done ${n}`,
];
const expectedOf = (n) => ({
  'count.txt': `count: ${n}\n`,
  'log.txt': `start\nline ${n}\n`,
  [`notes/${n}.txt`]: `final ${n}\n`,
});

/**
 * `latency` is the model's, in ms. With `shell`, one step of each run is a command in the sandbox. Each run's third
 * reply waits for `gate`.
 */
export async function openFleet(postgres, { latency, concurrency, shell, gate }) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'heddle-fleet-')));
  const [workspace, url] = [join(folder, 'repository'), await postgres.database()];
  commit(workspace, FILES);
  const model = await startModel(async ({ raw, results }) => {
    await Promise.all([sleep(latency), results.length === 2 && gate]);
    return stepsOf(/Task (\d+)/.exec(raw)[1], shell)[results.length];
  });
  const config = { store: { database_url: url, lease_seconds: 10 }, verify: { enabled: false } };
  const heddle = await open({ workspace, home: join(folder, 'home'), config });
  const workers = [];
  const runIds = [];

  async function startWorker(i) {
    const own = join(folder, `worker-${i}`);
    mkdirSync(own, { recursive: true });
    const env = {
      ...{ PATH: process.env.PATH, HOME: own, TMPDIR: own, HEDDLE_HOME: join(own, 'home') },
      ...{ HEDDLE_DATABASE_URL: url, HEDDLE_LEASE_SECONDS: '10', HEDDLE_VERIFY: '0' },
      ...{ HEDDLE_MODEL: 'compatible/scripted', HEDDLE_BASE_URL: `${model.url}/v1` },
    };
    const child = spawn(process.execPath, [launcher(), 'worker', '--concurrency', concurrency], { cwd: own, env });
    const worker = { child, said: '', ended: once(child, 'exit') };
    workers[i] = worker;
    child.stderr.on('data', (data) => {
      worker.said += data;
    });
    while (!worker.said.includes('Taking')) {
      if (child.exitCode !== null) throw new Error(`A worker did not start: ${worker.said}`);
      await sleep(20);
    }
  }

  return {
    workers,
    startWorker,
    url,
    async queue(count) {
      for (let i = 0; i < count; i++) {
        const outcome = await heddle.invoke('run', { goal: `Task ${runIds.length}`, queue: true });
        if (outcome.kind !== 'produced') throw new Error(outcome.reason);
        runIds.push(outcome.value.runId);
      }
    },
    waiting: () => model.requests.filter(({ results }) => results.length === 2).length,
    stopped: async () => (await sql(url, 'SELECT 1 FROM heddle.runs WHERE stop IS NOT NULL')).length,

    /** What is wrong with the runs, and how often they changed hands. */
    async audit() {
      const faults = [];
      let takeovers = 0;
      for (const [n, run] of runIds.entries()) {
        const events = [];
        await heddle.invoke('runs events', { run }, { onEvent: (event) => events.push(event) });
        const results = events.filter(({ type }) => type === 'result');
        const { value, reason } = await heddle.invoke('runs diff', { run });
        const files = value ? applied(workspace, value.patch) : reason;
        const calls = events.filter(({ type }) => type === 'tool.finished').map(({ outcome }) => outcome);
        const seen = { answers: results.map(({ answer, cause }) => cause?.message ?? answer), calls, files };
        const wanted = { answers: [`done ${n}`], calls: Array(4).fill('produced'), files: expectedOf(n) };
        if (!isDeepStrictEqual(seen, wanted)) faults.push({ run, ...seen });
        takeovers += events.filter(({ worker }) => worker).length - 1;
      }
      return { faults, takeovers };
    },
    async close() {
      for (const { child } of workers) child.kill('SIGKILL');
      await Promise.all(workers.map(({ ended }) => ended));
      await heddle.close();
      model.close();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
