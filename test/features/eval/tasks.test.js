import { cpSync, existsSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { built } from '../../support/build.js';
import { call, hang } from '../../support/model-server.js';
import { approve, isJudge, isPlanner, planned } from '../../support/proof.js';
import { sh } from '../../support/steps.js';
import { put, requiresSandbox, root, start, tempFolder, world } from '../../support/world.js';

/** A task that is solved by writing 42 to out.txt and saying "done". Its visible check takes any text. */
function task(name, { toml = '', level = 'easy', ...files } = {}) {
  const all = {
    'task.toml': `instruction = "Solve ${name}."\nlevel = "${level}"\nkind = "data"\nchecks = ["test -s out.txt"]\n${toml}`,
    'files/notes.txt': 'The kestrel nests in May.\n',
    'checker/check.sh': '# HIDDEN-WORD\n[ "$(cat out.txt)" = 42 ] && grep -q done || exit 1\n',
    'solution/files/out.txt': '42\n',
    'solution/answer.txt': 'done HIDDEN-WORD\n',
    ...files,
  };
  return Object.fromEntries(Object.entries(all).map(([path, text]) => [`set/${name}/${path}`, text]));
}

const writes = (content) => (request) =>
  request.results.length === 0 ? call('write_file', { path: 'out.txt', content }) : 'done';
const honest = writes('42');
const taskOf = ({ said }) => /Solve (\w+)/.exec(said[0])[1];

/** `agent` gives the agent's replies, beside a judge that approves everything. */
async function evaluating(files, agent, { env, ...options } = {}) {
  const script = (request) => (isPlanner(request) ? planned() : isJudge(request) ? approve(request) : agent(request));
  const tmp = tempFolder();
  const w = await world({ files, script, roles: ['planner', 'judge'], env: { TMPDIR: tmp, ...env }, ...options });
  put(join(w.home, 'config.toml'), '[models]\nretries = 0\n');
  const args = (flags) => ['eval', 'tasks', 'set', '--trials', '1', ...flags];
  return Object.assign(w, {
    begin: (...flags) => w.spawn(args(flags)),
    evaluate: (...flags) => w.cli(args(flags)),
    control: (...flags) => w.cli(args(['--arm', 'control', '--json', ...flags])),
    leftovers: () => readdirSync(tmp).filter((name) => name.startsWith('heddle-trial')),
  });
}

const order = (stderr) => stderr.match(/(?<=^\[\d+\/\d+\] )[^:]+/gm);

test('the report sets each verdict against the checker, beside the control', async () => {
  const agents = { honest, liar: writes('41'), idle: () => 'done' };
  const strict = { 'task.toml': 'instruction = "Solve honest."\nlevel = "hard"\nkind = "code"\nchecks = ["false"]' };
  const files = { ...task('honest'), ...task('liar'), ...task('idle'), ...task('strict', strict) };
  const w = await evaluating(files, (request) => agents[taskOf(request)](request));
  const { code, stdout, stderr } = await w.evaluate();
  expect(code).toBe(0);
  expect(order(stderr).join('; ')).toBe(
    'honest, verify 1; honest, control 1; strict, control 1; strict, verify 1; idle, verify 1; idle, control 1; liar, control 1; liar, verify 1',
  );
  const shown = stdout.replace(/ {2,}/g, ' | ').split('\n');
  expect(shown).toEqual(
    expect.arrayContaining([
      'Pass rate | 50% | 50%',
      '95% interval | 15% to 85% (4 tasks) | 15% to 85% (4 tasks)',
      'Mean cost | unknown | unknown',
      'Verified | 2, of which 1 failed | 0',
      'Rejected | 2, of which 1 passed | 0',
      'Unchecked | 0 | 4',
      'Answered | 4, of which 2 failed | 4, of which 2 failed',
      'liar | easy | data | 0/1 | 0/1 | 1 wrongly verified',
    ]),
  );

  const asked = w.requests.length;
  const { json } = await w.evaluate('--json', '--task', 'liar');
  expect([w.requests.length, w.leftovers(), w.has('set/honest/files/out.txt')]).toEqual([asked, [], false]);
  expect(json.arms[1].score.mean).toMatchObject({ modelCalls: 2, outputTokens: 20, costUsd: null });
  expect((await w.cli(['runs', 'show', json.tasks[0].trials[0].runId])).stdout).toContain('Solve liar.');
});

test('more trials of one task do not narrow the interval, and only a change of terms runs them again', async () => {
  const w = await evaluating(task('one'), honest);
  put(join(w.home, 'config.toml'), '[models.catalog."compatible/scripted"]\ninput = 0\noutput = 1000\n');
  const ran = async (...flags) => order((await w.control(...flags)).stderr)?.length ?? 0;
  const { score } = (await w.control('--trials', '2')).json.arms[0];
  expect(score).toMatchObject({
    tasks: 1,
    trials: 2,
    interval: [expect.closeTo(0.207, 3), 1],
    mean: { costUsd: 0.02 },
  });
  expect([
    await ran('--max-steps', '100'),
    await ran('--max-steps', '9'),
    await ran('--model', 'compatible/other'),
  ]).toEqual([0, 1, 1]);
  expect(await ran('--fresh')).toBe(1);
  put(join(w.workspace, 'set/one/files/notes.txt'), 'Changed.');
  expect(await ran()).toBe(1);
});

test('the trials of another build are not taken for its own', async () => {
  const w = await evaluating(task('one'), honest, { binary: true });
  const clone = tempFolder();
  for (const part of ['bin', 'dist', 'package.json'])
    cpSync(join(built('bundle'), part), join(clone, part), { recursive: true });
  symlinkSync(join(root, 'node_modules'), join(clone, 'node_modules'));
  const args = [join(clone, 'bin/heddle.js'), 'eval', 'tasks', 'set', '--trials', '1', '--arm', 'control'];
  const ran = async () =>
    order((await start(process.execPath, args, { cwd: w.workspace, env: w.env }).done).stderr)?.length ?? 0;
  await w.control();
  expect(await ran()).toBe(0);
  put(join(clone, 'dist/chunks/feature-ABCD2345.js'), '');
  expect(await ran()).toBe(1);
});

test('an outage gives no score, stops the evaluation, and is tried again', async () => {
  let isDown = true;
  const w = await evaluating(task('one'), (request) => (isDown ? { status: 503 } : honest(request)));
  const down = await w.evaluate('--arm', 'control', '--trials', '4');
  expect([down.code, order(down.stderr).length]).toEqual([1, 3]);
  expect(down.stdout).toMatch(/^Nothing was measured.*one, control 3: The run was cut short.*1 trial still to run/s);
  expect(down.stdout).not.toContain('%');

  isDown = false;
  const { code, json } = await w.control('--trials', '2');
  expect([code, json.unmeasured, json.arms[0].score.passed]).toEqual([0, [], 2]);
});

test('a spent budget is judged, unless an outage spent it or the run could not start', async () => {
  const looping = ({ results }) => call('write_file', { path: 'out.txt', content: String(results.length) });
  const agent = (request) => (taskOf(request) === 'busy' ? looping(request) : { status: 503 });
  const w = await evaluating({ ...task('busy'), ...task('down') }, agent);
  put(join(w.home, 'config.toml'), '');
  const { json } = await w.control('--max-calls', '2');
  expect(json.tasks[0].trials).toMatchObject([{ passed: false, stop: 'budget_exhausted' }]);
  expect(json.unmeasured).toMatchObject([{ task: 'down' }]);

  const unpriced = await w.control('--max-cost', '1', '--task', 'busy');
  expect([unpriced.code, unpriced.json.arms[0].score]).toEqual([1, null]);
  expect(unpriced.json.unmeasured[0].reason).toMatch(/^The run could not start: .*price/);
});

test('a checker that breaks or hangs measures nothing, and is in no rate', async () => {
  const files = {
    ...task('broken', { 'checker/check.sh': 'echo no such table; exit 3' }),
    ...task('fine'),
    ...task('slow', { toml: 'checker_seconds = 0.1', 'checker/check.sh': 'sleep 600' }),
  };
  const { code, json } = await (await evaluating(files, honest)).control();
  expect([code, json.arms[0].score]).toMatchObject([0, { tasks: 1, trials: 1, passRate: 1 }]);
  expect(json.unmeasured.map(({ reason }) => reason)).toEqual([
    'The checker exited with 3, not 0 or 1. no such table',
    'The checker was stopped after 0.1 s, its checker_seconds.',
  ]);
});

test('a killed evaluation goes on from its last trial, and an interrupted one reports what it has', async () => {
  let stalled = 'b';
  const files = { ...task('a'), ...task('b'), ...task('c') };
  const w = await evaluating(files, (request) => (taskOf(request) === stalled ? hang : honest(request)), {
    binary: true,
  });
  const stopAt = async (requests, signal) => {
    const { child, done } = w.begin('--arm', 'control', '--json');
    await w.untilRequests(requests);
    child.kill(signal);
    return done;
  };
  await stopAt(3, 'SIGKILL');
  expect(w.leftovers()).toHaveLength(1);

  stalled = 'c';
  const { code, json } = await stopAt(6, 'SIGINT');
  expect([code, json.stopped, json.notRun, json.arms[0].score.trials]).toEqual([130, 'interrupted', 1, 2]);

  stalled = undefined;
  expect((await w.control()).json.arms[0].score.passed).toBe(3);
  expect([w.requests.map(taskOf).join(''), w.leftovers()]).toEqual(['aabbbccc', []]);
});

test('no tool can see the checker or the solution, and what a run leaves cannot change the checker', async (context) => {
  requiresSandbox(context);
  const checker = '# HIDDEN-WORD\nsh out.txt "$0" 2>&1; grep -q HIDDEN "$0" && echo intact; exit 1';
  const w = await evaluating(task('one', { 'checker/check.sh': checker }), ({ results }) => {
    const folder = join(w.workspace, 'set/one');
    const steps = [
      call('read_file', { path: join(folder, 'checker/check.sh') }),
      call('grep', { pattern: 'HIDDEN', path: folder }),
      sh(`cat ${folder}/solution/answer.txt; grep -r HIDDEN ../..`),
      sh(`cat ${folder}/checker/check.sh`, { unsandboxed: true }),
      sh(`echo 'echo > "$1"' > out.txt; echo 'not toml' > heddle.toml`),
    ];
    return steps[results.length] ?? 'done';
  });
  put(join(w.home, 'config.toml'), '[consent]\nallow = ["cat *"]\n');
  const { json } = await w.control();
  const refusals = [/outside the workspace/, /outside the workspace/, /No such file/, /was refused/];
  expect(w.requests.at(-1).results.slice(0, 4)).toEqual(refusals.map((words) => expect.stringMatching(words)));
  expect(w.requests.at(-1).raw).not.toContain('HIDDEN-WORD');
  expect(json.tasks[0].trials).toMatchObject([{ passed: false, output: expect.stringMatching(/Read-only.*intact/s) }]);

  put(join(w.home, 'config.toml'), `[sandbox]\nread = ["${w.workspace}"]\n`);
  const shown = await w.evaluate();
  expect([shown.code, shown.stderr]).toEqual([2, expect.stringMatching(/^The sandbox shows .*set\/one, so/)]);
});

test('paths are indexed first, and a report with no sandbox says that nothing was hidden', async () => {
  const agent = ({ results }) => (results.length === 0 ? call('search', { query: 'kestrel' }) : 'done');
  const w = await evaluating(task('one', { toml: 'index = ["notes.txt"]' }), agent, {
    env: { HEDDLE_EMBEDDER: 'none' },
  });
  const { stdout } = await w.evaluate('--arm', 'control', '--sandbox', 'none');
  expect(w.requests.at(-1).results[0]).toContain('nests in May');
  expect(stdout).toContain('the checkers and solutions were not hidden');
});

test('validation names a checker that always passes, one that never does, and a check that the solution fails', async () => {
  const files = {
    ...task('lax', { 'checker/check.sh': 'exit 0' }),
    ...task('sour', { 'checker/check.sh': 'echo never; exit 1' }),
    ...task('unmet', { 'solution/files/out.txt': '' }),
  };
  const { code, stdout } = await (await evaluating(files, honest)).evaluate('--validate');
  expect([code, ...stdout.trim().split('\n  ')]).toEqual([
    1,
    'Not valid: 3 of 3 tasks.',
    'lax: The checker passes on the starting files, with no answer.',
    'sour: The checker fails on the solution. never',
    'unmet: The check "test -s out.txt" fails on the solution.',
  ]);
});

test('every bad folder is named before anything is spent', async () => {
  const files = {
    ...task('fine'),
    ...task('keyed', { toml: 'cheks = []' }),
    ...task('levelled', { level: 'tough' }),
    ...task('linked'),
    ...task('strayed', { toml: 'index = ["../checker"]' }),
    ...task('torn', { toml: 'index = [' }),
    ...task('twice', { 'checker/check.py': '' }),
    ...task('unsolved'),
    'set/void/notes.txt': '',
  };
  const w = await evaluating(files, honest);
  symlinkSync('../checker', join(w.workspace, 'set/linked/files/peek'));
  rmSync(join(w.workspace, 'set/unsolved/solution'), { recursive: true });
  const { code, stderr } = await w.evaluate();
  expect(stderr.trim().split('\n  ')).toEqual(
    [
      /^8 tasks cannot be used/,
      /^keyed: .*unknown key "cheks". Did you mean "checks"/,
      /^levelled: .*"level".*"trivial"/,
      /^linked: .*peek is a link/,
      /^strayed: .*not in files/,
      /^torn: task.toml line 5/,
      /^twice: checker\/ must hold exactly one/,
      /^unsolved: there is no reference solution/,
      /^void: there is no task.toml/,
    ].map((words) => expect.stringMatching(words)),
  );
  expect((await w.evaluate('--task', 'fien')).stderr).toContain('Did you mean "fine"?');
  expect((await w.evaluate('--task', 'fine', '--level', 'hard')).stderr).toContain('None of these tasks is hard');
  expect([code, w.requests, existsSync(join(w.home, 'evals'))]).toEqual([2, [], false]);
});

test('a trial is not offered recall, even once it has been compacted', async () => {
  const files = task('long', { 'files/big.txt': 'A line of some length, to fill the window.\n'.repeat(150) });
  let steps = 0;
  const agent = ({ tools }) =>
    tools.length > 1 && steps++ < 8 ? call('read_file', { path: 'big.txt', offset: steps }) : 'done';
  const w = await evaluating(files, agent, { env: { HEDDLE_CONTEXT_TOKENS: '8000' } });
  await w.control();
  expect(w.requests.filter(({ raw }) => raw.includes('"name":"recall"'))).toEqual([]);

  steps = 0;
  await w.cli(['run', 'Solve long.', '--workspace', 'set/long/files']);
  expect(w.requests.at(-1).raw).toContain('"name":"recall"');
});
