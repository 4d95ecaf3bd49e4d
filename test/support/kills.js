// Kills the real process at random moments of runs that have side effects, and checks what is left.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { built } from './build.js';
import { startModel } from './model-server.js';
import { unscripted } from './verification.js';

const program = join(built('bundle'), 'test/support/cli-with-pack.js');
const STEPS = 12;

/** A small generator, so that a seed gives the same plan of kills. */
function seeded(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/** Each step appends its own line and reads. The model goes by the transcript, so a lost step would be done again. */
function script({ results }) {
  const step = results.length / 2;
  if (step >= STEPS) return 'all done';
  return {
    calls: [
      { name: 'append', args: { line: `line-${step}`, ms: 3 } },
      { name: 'read_file', args: { path: 'log.txt', limit: 1 } },
    ],
  };
}

/** Runs the command line, and kills it `ms` after its `afterEvents`th event, or after it starts if that is 0. */
async function attempt(args, options, plan) {
  const child = spawn(process.execPath, [program, ...args, '--json'], {
    ...options,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  let output = '';
  let errors = '';
  let timer;
  const arm = () => {
    if (plan && output.split('\n').length > plan.afterEvents)
      timer ??= setTimeout(() => child.kill('SIGKILL'), plan.ms);
  };
  arm();
  child.stdout.on('data', (data) => {
    output += data;
    arm();
  });
  child.stderr.on('data', (data) => {
    errors += data;
  });
  const [code, signal] = await once(child, 'close');
  clearTimeout(timer);
  return { code, errors, output, killed: signal === 'SIGKILL' };
}

function check(run, lines, shown) {
  assert.equal(run.status, 'answered');
  assert.equal(run.answer, 'all done');
  assert.equal(new Set(lines).size, lines.length, `a side effect happened twice: ${lines}`);
  const appends = run.steps.slice(0, -1).map(({ calls }) => calls[0]);
  assert.deepEqual(
    appends.map(({ input }) => input.line),
    Array.from({ length: STEPS }, (_, step) => `line-${step}`),
  );
  for (const { input, outcome, observation } of appends) {
    if (outcome === 'produced')
      assert.ok(lines.includes(input.line), `${input.line} is in the journal but not in the file`);
    else assert.match(observation, /outcome is unknown/);
  }
  for (const { calls } of run.steps.slice(0, -1)) assert.doesNotMatch(calls[1].observation, /outcome is unknown/);
  for (const { callId, observation } of shown.filter(({ type }) => type === 'tool.finished')) {
    const [step, call] = callId.split('.');
    assert.equal(run.steps[step - 1].calls[call - 1].observation, observation, `the finished call ${callId} was lost`);
  }
  return appends.filter(({ outcome }) => outcome !== 'produced').length;
}

export async function killAtRandom({ kills, seed, folder }) {
  const random = seeded(seed);
  const model = await startModel(script, { unscripted: unscripted([]) });
  const env = { HOME: join(folder, 'user'), HEDDLE_MODEL: 'compatible/scripted', HEDDLE_BASE_URL: model.url };
  const totals = { kills: 0, runs: 0, unknownOutcomes: 0 };
  try {
    for (; totals.kills < kills; totals.runs++) {
      // Every tenth run has a new home, so that kills land on the making of the store too.
      const options = {
        cwd: join(folder, `run-${totals.runs}`),
        env: { ...env, HEDDLE_HOME: join(folder, `home-${Math.floor(totals.runs / 10)}`) },
      };
      mkdirSync(options.cwd, { recursive: true });
      const shown = [];
      for (let args = ['run', 'go']; ; ) {
        const plan =
          random() < 0.2
            ? { afterEvents: 0, ms: random() * 250 }
            : { afterEvents: 1 + random() * 20, ms: random() * 8 };
        const { code, errors, output, killed } = await attempt(args, options, totals.kills < kills ? plan : undefined);
        shown.push(
          ...output
            .split('\n')
            .slice(0, -1)
            .map((line) => JSON.parse(line)),
        );
        if (code === 0) break;
        totals.kills += Number(killed);
        // A kill before the run was stored leaves nothing to resume, and must have done nothing. Notices have no seq yet.
        if (!killed)
          assert.ok(
            shown.every(({ seq }) => !seq) &&
              !existsSync(join(options.cwd, 'log.txt')) &&
              errors.includes('no runs yet'),
            errors,
          );
        args = killed ? ['resume', 'last'] : ['run', 'go'];
      }
      const log = join(options.cwd, 'log.txt');
      const lines = existsSync(log) ? readFileSync(log, 'utf8').split('\n').filter(Boolean) : [];
      totals.unknownOutcomes += check(JSON.parse((await attempt(['runs', 'show'], options)).output), lines, shown);
      model.requests.length = 0;
    }
    return totals;
  } finally {
    model.close();
  }
}
