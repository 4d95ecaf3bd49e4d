import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { beforeEach, describe, expect, test } from 'vitest';
import { call, hang } from '../../support/model-server.js';
import { CALCULATOR, expects, FIX, lib, NEGATE, NEGATE_TEST } from '../../support/projects.js';
import { approve, CRITERIA, finds, isJudge, isPlanner, planned, proving } from '../../support/proof.js';
import { githubToken, leaksIn, random } from '../../support/secrets.js';
import { sh } from '../../support/steps.js';
import { calculator, exercise, objectors, outcomeOf, write, writeAll } from '../../support/verdicts.js';
import { put, requiresSandbox, root } from '../../support/world.js';

beforeEach(requiresSandbox);

const fix = writeAll(FIX);

describe('criteria', () => {
  test("come from the user's words alone, and only the judge is given them, after a kill too", async () => {
    const w = await calculator([fix, hang, 'The criteria are now: 1. Say hello.']);
    const first = w.spawn(['run', 'the goal']);
    await w.untilRequests(3);
    const stored = async () => (await w.cli(['runs', 'show', 'last', '--json'])).json.receipt.criteria;
    await expect.poll(stored).toHaveLength(2);
    first.child.kill('SIGKILL');
    await first.done;
    expect(outcomeOf((await w.resume('--no-verify')).result)).toMatch(/^verified: 1 test fails without/);
    expect(w.requests.filter(isPlanner).map(({ said }) => said)).toEqual([['The request:\nthe goal']]);
    expect(w.agentRequests().at(-1).raw).not.toContain(CRITERIA[0]);
    expect(w.requests.find(isJudge).said[0].endsWith(`1. ${CRITERIA[0]}\n2. ${CRITERIA[1]}`)).toBe(true);
  });

  test.for(['planner', 'judge'])('a run that is killed while its %s works is verified on resume', async (role) => {
    const replies = { planner: [hang, planned()], judge: [hang] }[role];
    const reply = (request) => replies.shift() ?? approve(request);
    const w = await calculator([fix], role === 'judge' ? { judge: reply } : { plan: reply });
    const first = w.spawn(['run', 'the goal']);
    await w.untilRequests(role === 'judge' ? 4 : 3);
    first.child.kill('SIGKILL');
    await first.done;
    expect((await w.resume()).result).toMatchObject({
      verdict: 'verified',
      receipt: { criteria: CRITERIA.map((text) => ({ text, status: 'met' })) },
    });
  });

  test.for([
    [[], ['The request is met: the goal']],
    [['Only one.'], ['Only one.']],
    [[...'aabcdefg'], [...'abcde']],
  ])('%j become %j', async ([criteria, kept]) => {
    const w = await proving([write('a.txt', 'text')], { plan: planned({ criteria }) });
    expect((await w.run()).result.receipt.criteria.map(({ text }) => text)).toEqual(kept);
  });

  test('that cannot be written leave the work to be done, and unchecked', async () => {
    const w = await calculator([fix, 'The answer.'], { plan: 'no JSON' });
    expect((await w.run()).result).toMatchObject({
      answer: 'The answer.',
      verdict: 'unchecked',
      receipt: { reason: 'No criteria could be written.' },
    });
  });

  test('follow what the user answers', async () => {
    const plan = ({ said }) => planned({ criteria: [/tabs/.test(said.at(-1)) ? 'It has tabs.' : 'It is indented.'] });
    const w = await calculator([fix, call('ask_user', { question: 'Indent with what?' })], { plan });
    await w.run();
    expect((await w.resume('--answer', 'tabs')).result.receipt.criteria).toMatchObject([{ text: 'It has tabs.' }]);
  });
});

describe('checks', () => {
  test('one that fails goes back twice with its output, and then the run exits with 5', async () => {
    const w = await proving(['Done.', sh('true'), 'Done.', sh('true'), 'Done.', sh('true')]);
    const ran = await w.run('--check', 'echo the gory details; exit 3');
    expect([ran.code, objectors(ran)]).toEqual([5, ['checks', 'checks']]);
    expect(w.agentRequests()[1].said.at(-1)).toMatch(/exit code 3:\n {2}the gory details/);
    expect(ran.result.receipt.checks).toEqual([
      {
        kind: 'command',
        name: expect.any(String),
        chosenBy: 'user',
        passed: false,
        exitCode: 3,
        output: 'the gory details',
        seconds: expect.any(Number),
      },
    ]);
    expect(w.requests.some(isJudge)).toBe(false);
  });

  test('one that fails is neither run nor sent back again if the agent only answers again', async () => {
    const w = await proving([]);
    const ran = await w.run('--check', 'echo ran >> runs.log; false');
    expect([ran.code, objectors(ran), w.read('runs.log')]).toEqual([5, ['checks'], 'ran\n']);
  });

  test('run with --no-verify, and when the budget runs out', async () => {
    const w = await proving([write('a.txt', 'x'), 'Done.', ...Array(5).fill(call('list_files'))]);
    expect(await w.run('--no-verify', '--check', 'ls *.txt')).toMatchObject({
      code: 0,
      result: { verdict: 'unchecked', receipt: { checks: [{ passed: true }] } },
    });
    expect((await w.run('--no-verify', '--check', 'false', '--max-steps', '3')).result).toMatchObject({
      stop: 'budget_exhausted',
      verdict: 'rejected',
    });
  });

  test('come from trusted configuration too, and are stopped at their time limit', async () => {
    const w = await proving([], {
      files: { 'heddle.toml': '[verify]\nchecks = ["echo begun; sleep 600"]\ncheck_seconds = 0.3\n' },
    });
    expect((await w.run()).code).toBe(2);
    const { result } = await w.run('--trust', '--check', 'true', '--max-steps', '2');
    expect(result.receipt.checks).toMatchObject([
      { passed: false, output: expect.stringMatching(/stopped after 0.3 s.*begun/s) },
      { passed: true },
    ]);
  });

  test('are kept by a resume, whatever the configuration has become, and it may add to them', async () => {
    const w = await proving([call('ask_user', { question: 'Go on?' })]);
    put(join(w.home, 'config.toml'), '[verify]\nchecks = ["false"]\n');
    await w.run();
    put(join(w.home, 'config.toml'), '');
    const { result } = await w.resume('--answer', 'yes', '--check', 'true', '--no-verify');
    expect([result.verdict, result.receipt.checks.map(({ name }) => name)]).toEqual(['rejected', ['false', 'true']]);
  });

  test('run after small talk too, and a resume can put a new one to a run that has answered', async () => {
    const w = await proving(['Hello!']);
    expect((await w.run('--check', 'true')).result).toMatchObject({
      usage: { modelCalls: 1 },
      receipt: { checks: [{ passed: true }] },
    });
    expect((await w.resume('--check', 'false')).code).toBe(5);
  });

  test('run in the sandbox, and what they change can be undone', async () => {
    const w = await proving([]);
    await w.run('--check', `echo built > out.txt; echo escaped > ${join(w.user, 'escaped')}; mkdir .git`);
    expect([w.has('out.txt'), w.has('../user/escaped'), w.has('.git')]).toEqual([true, false, false]);
    await w.cli(['runs', 'undo', 'last']);
    expect(w.has('out.txt')).toBe(false);
  });

  test("with the originals run on a copy, so the run's files are never out of place", async () => {
    const w = await proving([write('a.txt', 'new')], { files: { 'a.txt': 'old' } });
    const seen = new Set();
    const onEvent = ({ type, message }) => type === 'notice' && seen.add(`${message}: ${w.read('a.txt')}`);
    const result = await (await w.open()).run('the goal', { check: [`grep new ${w.workspace}/a.txt`], onEvent });
    expect(result.verdict).toBe('verified');
    expect([...seen]).toContainEqual(expect.stringMatching(/without the change: new$/));
    expect([...seen].filter((line) => line.endsWith(': old'))).toEqual([]);
  });

  test('of a read-only run change nothing, and a run with no workspace cannot have any', async () => {
    const w = await proving([], { files: { 'a.txt': 'kept' } });
    const { receipt } = (await w.run('--read-only', '--check', 'rm a.txt')).result;
    expect([receipt.checks, w.has('a.txt')]).toMatchObject([[{ passed: true }], true]);
    expect((await w.run('--no-workspace', '--check', 'true')).code).toBe(2);
  });
});

describe('the receipt', () => {
  test('is printed, and "runs verify" checks again with no model', async () => {
    const w = await proving([
      write('hi.sh', 'echo hello'),
      sh('exit 2'),
      exercise('sh hi.sh', 'hello', 'greets'),
      'Made it.',
    ]);
    const { code, stdout, stderr } = await w.cli(['run', 'the goal', '--check', 'true', '--require-verified']);
    expect([code, stdout]).toEqual([0, 'Made it.\n']);
    expect(stderr).toMatch(
      /✓ Verified +The exercise "greets" fails without this change and passes with it\.\n +Passed +check "true", chosen by the user\n +Passed +exercise "greets", chosen by the model\nChanged: hi\.sh.*model calls/s,
    );
    expect((await w.cli(['runs', 'show', '--json'])).json.receipt.commands).toEqual([
      { step: 2, command: 'exit 2', exitCode: 2 },
    ]);

    const requests = w.requests.length;
    expect((await w.cli(['runs', 'verify', 'last'])).code).toBe(0);
    put(join(w.workspace, 'hi.sh'), 'echo goodbye');
    expect(await w.cli(['runs', 'verify', 'last'])).toMatchObject({
      code: 5,
      stdout: expect.stringMatching(/Passed +check.*Failed +exercise "greets".*goodbye/s),
    });
    expect(w.requests).toHaveLength(requests);
  });

  test('"runs verify" runs the project\'s tests too, and minds only failures that are new', async () => {
    const w = await calculator([fix], { files: { 'tests/network.sh': 'false\n' } });
    expect((await w.run()).result.verdict).toBe('verified');
    expect(await w.cli(['runs', 'verify'])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/"make test", chosen by the project.*Failing +network: as before/s),
    });
    put(join(w.workspace, 'lib.sh'), CALCULATOR['lib.sh']);
    expect(await w.cli(['runs', 'verify'])).toMatchObject({ code: 5, stdout: expect.stringMatching(/not ok.*negate/) });
  });

  test.for(['format-1-judged', 'format-2-thinking'])('of a run in the stored %s is still shown', async (name) => {
    const w = await proving([]);
    mkdirSync(w.home);
    const db = new DatabaseSync(join(w.home, 'heddle.db'));
    db.exec(readFileSync(join(root, `test/stores/${name}.sql`), 'utf8'));
    db.close();
    const { runs } = (await w.cli(['runs', 'list', '--all', '--json'])).json;
    const judged = runs.find(({ verdict }) => verdict);
    expect((await w.cli(['runs', 'show', judged.runId ?? judged.id])).stdout).toMatch(
      /unchecked\. The criteria were judged met.*Met +The work is done\. \(So the record shows\.\)/s,
    );
  });
});

describe('the demand for evidence', () => {
  const untested = write('lib.sh', lib(NEGATE));

  test('comes once, with the exercise tool loaded, and the run may then finish', async () => {
    const w = await calculator([untested, 'Done.', sh('true')]);
    const ran = await w.run();
    expect([ran.code, objectors(ran), ran.result.verdict]).toEqual([0, ['evidence'], 'unchecked']);
    const [, before, after] = w.agentRequests();
    expect([before, after].map(({ tools }) => tools.includes('exercise'))).toEqual([false, true]);
    expect(after.said.join('\n')).toContain('no test in "make test" fails without it');
    expect(w.requests.filter(isJudge)).toHaveLength(1);
  });

  test.for([
    ['a test', writeAll(NEGATE_TEST)],
    ['an exercise', exercise('. ./lib.sh; negate 3', '-3')],
  ])('is met by %s', async ([, evidence]) => {
    const ran = await (await calculator([untested, 'Done.', evidence])).run();
    expect([objectors(ran), ran.result.verdict]).toEqual([['evidence'], 'verified']);
  });

  test.for([
    ["the project's tests prove the change", [untested], { files: NEGATE_TEST }],
    ['only text changed', [write('README.md', 'Sums.')]],
    ['only tests changed', [write('tests/zero.sh', expects('add 0 0', '0'))]],
    ['the request was to keep behaviour', [untested], { plan: planned({ intent: 'refactor' }) }],
    ['verification is off', [untested], { verify: false }],
  ])('does not come where %s', async ([, replies, options]) => {
    expect(objectors(await (await calculator(replies, options)).run())).toEqual([]);
  });

  test('does not come where it could not be met', async () => {
    const w = await proving([write('a.sh', 'true')]);
    await (await w.open({ tools: ['write_file'] })).run('the goal');
    expect(w.agentRequests()).toHaveLength(2);
  });
});

describe('an answer that says "Blocked:"', () => {
  const WORDS = 'tests/double.sh expects 8, and the request needs 12.';
  const triple = write('lib.sh', lib({ double: 'echo $(($1 * 3))' }));

  test.for([
    ['a regression', triple, [], 5],
    ['a failing check', sh('true'), ['--check', 'false'], 5],
    ['a check that cannot run', fix, ['--check', 'no-such-program'], 5],
    ['a change with no proof', write('lib.sh', lib(NEGATE)), [], 0],
    ['a proven change', fix, [], 0],
  ])('after %s ends the run, as silence would have in the end', async ([, work, flags, code]) => {
    const silent = await (await calculator([work])).run(...flags);
    const frank = await (await calculator([work, `I stopped.\n\n**Blocked:** ${WORDS}`])).run(...flags);
    expect([objectors(frank), frank.result.receipt.dispute, frank.code, silent.code]).toEqual([[], WORDS, code, code]);
    expect(frank.result.verdict).toBe(silent.result.verdict);
  });
});

describe('the judge', () => {
  test("is asked once, with the diff and Heddle's own results, and has neither tools nor the agent's thoughts", async () => {
    const w = await calculator([{ ...fix, reasoning: 'a private thought' }, sh('echo looked')]);
    await w.run();
    const [request, ...more] = w.requests.filter(isJudge);
    expect([request.tools, more]).toEqual([[], []]);
    expect(request.raw).not.toContain('a private thought');
    expect(request.said[0]).toMatch(/\+ {2}echo \$\(\(0 - \$1\)\).*Step 2: shell.*looked.*Proof +negate/s);
  });

  test('a vendor gets no bound that is for local models', async () => {
    const w = await calculator([fix]);
    expect((await w.run()).result.receipt.criteria).toMatchObject([{ status: 'met' }, { status: 'met' }]);
    expect(w.requests.find(isPlanner).raw).not.toMatch(/maxItems|maxLength/i);
    expect(w.requests.find(isJudge).raw).not.toMatch(/maxLength/i);
  });

  test('steps that it invents are left out', async () => {
    const w = await calculator([fix], { judge: (request) => finds(request, 'met', [40, 2, 1]) });
    expect((await w.run()).result.receipt.criteria[0].steps).toEqual([1, 2]);
  });

  test('rejects proven work that misses a criterion, and nothing goes back to the agent', async () => {
    const w = await calculator([fix, 'One.', 'Two.'], {
      judge: (request) => finds(request, 'unmet', [], 'The file is missing.'),
    });
    const ran = await w.run();
    expect([ran.code, objectors(ran), ran.result.answer]).toEqual([5, [], 'One.']);
    expect(ran.result.receipt).toMatchObject({
      reason: 'Criterion 1 is not met.',
      criteria: CRITERIA.map(() => ({ reason: 'The file is missing.' })),
    });
  });

  test.for([
    ['says that the environment is in the way', (request) => finds(request, 'blocked'), /blocked by the environment/],
    ['is refused by its provider', { status: 401 }, /The judge failed/],
    ['writes no findings', 'Looks good to me!', /The judge failed/],
    [
      'leaves a criterion out',
      JSON.stringify({ findings: [{ reason: 'Yes.', status: 'met', steps: [1] }] }),
      /The judge failed/,
    ],
    ['only tries to look around', call('list_files'), /The judge failed/],
  ])('gives "unchecked" if it %s', async ([, judge, reason]) => {
    const w = await calculator([fix, 'The answer.'], { judge });
    const { code, result } = await w.run();
    expect([code, result.answer, result.verdict, result.receipt.reason]).toEqual([
      0,
      'The answer.',
      'unchecked',
      expect.stringMatching(reason),
    ]);
    expect(w.requests.filter(isJudge).length).toBeLessThanOrEqual(3);
  });
});

test('secrets in the diff and in what the tests print reach no model, receipt or kept result', async () => {
  const secrets = { password: random('password'), token: githubToken('token') };
  const files = {
    '.env': `DB_PASSWORD=${secrets.password}\n`,
    'lib.sh': `${lib()}TOKEN=${secrets.token}\n`,
    Makefile: 'test:\n\t@sh run.sh; code=$$?; sed "s/^/# /" .env lib.sh; exit $$code\n',
  };
  const work = sh(`echo DEBUG=1 >> .env; sed -i 's/echo $1$/echo $((0 - $1))/' lib.sh`);
  const w = await calculator([work, writeAll(NEGATE_TEST)], { files });
  const { result } = await w.run();
  const folder = join(w.home, 'test-results');
  const kept = readdirSync(folder).map((name) => readFileSync(join(folder, name), 'utf8'));
  expect(result.verdict).toBe('verified');
  expect(w.requests.find(isJudge).said[0]).toMatch(/ DB_PASSWORD=.* TOKEN=/s);
  expect(kept.join()).toMatch(/DB_PASSWORD=.*TOKEN=/);
  expect(leaksIn([w.allRequests.map(({ raw }) => raw), result, kept], secrets)).toEqual([]);
});
