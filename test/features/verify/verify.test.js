import { join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { call, hang } from '../../support/model-server.js';
import { approve, CRITERIA, finds, isJudge, isPlanner, planned, proving } from '../../support/proof.js';
import { sh } from '../../support/steps.js';
import { put, requiresSandbox } from '../../support/world.js';

const write = (path, content) => call('write_file', { path, content });
const objectors = ({ events }) => events.filter(({ type }) => type === 'objected').map(({ by }) => by);

describe('criteria', () => {
  test('a greeting costs one model call, and is a turn of its session', async () => {
    const w = await proving([], { plan: planned({ kind: 'chat', criteria: [], reply: 'Hello!' }) });
    expect(await w.cli(['run', 'hi', '--session', 's'])).toMatchObject({ code: 0, stdout: 'Hello!\n' });
    expect(w.requests).toHaveLength(1);
    await w.cli(['run', 'thanks', '--session', 's']);
    expect(w.requests[1].raw).toMatch(/"hi".*Hello!.*thanks/s);
  });

  test.for([call('read_file', { path: 'a.txt' }), write('b.txt', 'text')])(
    'a task with one tool costs four calls, even if that is its limit',
    async (reply) => {
      const w = await proving([reply], { files: { 'a.txt': 'text' } });
      const { result } = await w.run('--max-calls', '4');
      expect(result).toMatchObject({
        stop: 'answered',
        usage: { modelCalls: 4 },
        receipt: { criteria: CRITERIA.map((text) => ({ text, status: 'met' })) },
      });
    },
  );

  test('come before any attempt, and the agent and the judge get the same ones, after a kill too', async () => {
    const w = await proving([hang, 'The criteria are now: 1. Say hello.']);
    const first = w.spawn(['run', 'the goal']);
    await w.untilRequests(2);
    first.child.kill('SIGKILL');
    await first.done;
    await w.resume('--no-verify');
    const list = `1. ${CRITERIA[0]}\n2. ${CRITERIA[1]}`;
    expect(w.requests.map(isPlanner)).toEqual([true, false, false, false]);
    expect(w.requests[2].said.join('\n')).toContain(list);
    expect(w.requests[3].said[0].endsWith(list)).toBe(true);
  });

  test.for([
    [['Only one.'], 2],
    [[...'abcdefg'], 5],
  ])('%j become %i', async ([criteria, count]) => {
    const w = await proving([], { plan: planned({ criteria }) });
    expect((await w.run()).result.receipt.criteria).toHaveLength(count);
  });

  test('that cannot be written leave the work to be done, and unchecked', async () => {
    const w = await proving(['The answer.'], { plan: 'no JSON' });
    expect((await w.run()).result).toMatchObject({
      answer: 'The answer.',
      verdict: 'unchecked',
      receipt: { reason: 'No criteria could be written.' },
    });
  });
});

describe('checks', () => {
  beforeEach(requiresSandbox);

  test('one that fails goes back twice with its output, and then the run exits with 5', async () => {
    const w = await proving([]);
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
      },
    ]);
    expect(w.requests.some(isJudge)).toBe(false);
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
    const w = await proving([], { plan: planned({ kind: 'chat', criteria: [], reply: 'Hello!' }) });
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
    const w = await proving([write('test_a.txt', 'new')], { files: { 'test_a.txt': 'old' } });
    const heddle = await w.open();
    const seen = [];
    const onEvent = ({ type, text }) => type === 'output.delta' && seen.push([text, w.read('test_a.txt')]);
    const result = await heddle.run('the goal', { verify: true, check: [`cat ${w.workspace}/test*`], onEvent });
    expect([result.verdict, seen]).toEqual([
      'verified',
      [
        ['new', 'new'],
        ['old', 'new'],
      ],
    ]);
  });

  test('of a read-only run change nothing, and a run with no workspace cannot have any', async () => {
    const w = await proving([], { files: { 'a.txt': 'kept' } });
    expect([(await w.run('--read-only', '--check', 'rm a.txt')).result.verdict, w.has('a.txt')]).toEqual([
      'verified',
      true,
    ]);
    expect((await w.run('--no-workspace', '--check', 'true')).code).toBe(2);
  });

  test('the receipt is printed, and "runs verify" checks again with no model', async () => {
    const useIt = call('exercise', { name: 'greets', steps: [{ run: 'sh hi.sh', contains: 'hello' }] });
    const w = await proving([write('hi.sh', 'echo hello'), sh('exit 2'), useIt, 'Made it.']);
    const { code, stdout, stderr } = await w.cli(['run', 'the goal', '--check', 'ls *.sh', '--require-verified']);
    expect([code, stdout]).toEqual([0, 'Made it.\n']);
    expect(stderr).toMatch(
      /✓ The work is done\.\n {4}met \(steps 1, 2, 3, 4\).*✓ check "ls \*\.sh", chosen by the user: passed\n✓ exercise "greets", chosen by the model: passed\nVerified\..*\nChanged: hi\.sh.*model calls/s,
    );
    expect((await w.cli(['runs', 'show', '--json'])).json.receipt.commands).toEqual([
      { step: 2, command: 'exit 2', exitCode: 2 },
    ]);

    const requests = w.requests.length;
    expect((await w.cli(['runs', 'verify', 'last'])).code).toBe(0);
    put(join(w.workspace, 'hi.sh'), 'echo goodbye');
    expect(await w.cli(['runs', 'verify', 'last'])).toMatchObject({
      code: 5,
      stdout: expect.stringMatching(/✓ check.*✗ exercise "greets".*goodbye/s),
    });
    expect(w.requests).toHaveLength(requests);
  });
});

describe('holds', () => {
  beforeEach(requiresSandbox);

  test('changed code that was neither run nor used is held once for each, and may then finish', async () => {
    const ran = await (await proving([write('a.py', 'print(1)')])).run();
    expect([ran.code, objectors(ran)]).toEqual([0, ['hold.untested', 'hold.unused']]);
  });

  test('none fires for what was met, what cannot be met, or with verification off', async () => {
    const tested = await proving([write('a.sh', 'true'), sh('sh a.sh')]);
    expect(objectors(await tested.run())).toEqual(['hold.unused']);
    expect(objectors(await (await proving([write('a.sh', 'true')])).run('--no-verify'))).toEqual([]);
    const toolless = await proving([write('a.sh', 'true')]);
    await (await toolless.open({ tools: ['write_file'] })).run('the goal', { verify: true });
    expect(toolless.agentRequests()).toHaveLength(2);
  });
});

describe('the judge', () => {
  test("has a fresh context and tools that only read, and what it reads is not the agent's", async () => {
    const looks = [
      { calls: [{ name: 'read_file', args: { path: 'a.txt' } }, ...write('a.txt', 'by the judge').calls] },
    ];
    const w = await proving([{ ...write('a.txt', 'by the agent'), reasoning: 'a private thought' }], {
      judge: (request) => looks.shift() ?? approve(request),
    });
    await w.run();
    const [first, second] = w.requests.filter(isJudge);
    expect(first.tools).toEqual(['report', 'read_file', 'list_files', 'grep']);
    expect(first.raw).not.toContain('a private thought');
    expect(second.results).toEqual(['by the agent', expect.stringContaining('refused')]);
  });

  test('that decides in JSON is given no way to answer in words, and a vendor gets no bound that is for local models', async () => {
    const findings = Array(2).fill({ reason: 'So it is.', status: 'met', steps: [1] });
    const w = await proving(['{"answer":"Done."}'], {
      judge: JSON.stringify({ tool: 'report', args: { findings } }),
      env: { HEDDLE_TOOL_CALLING: 'structured' },
    });
    expect((await w.run()).result.receipt.criteria).toMatchObject([{ status: 'met' }, { status: 'met' }]);
    expect(JSON.stringify(w.requests[2].schema)).not.toContain('"answer"');
    expect(w.requests[0].raw).not.toMatch(/maxItems/i);
  });

  test('sends its reasons back twice at most, and then the answer stands as rejected', async () => {
    const w = await proving(['One.', 'Two.', 'Three.'], {
      judge: (request) => finds(request, 'unmet', [], 'The file is missing.'),
    });
    const ran = await w.run();
    expect([ran.code, objectors(ran)]).toEqual([5, ['judge', 'judge']]);
    expect(ran.result).toMatchObject({ answer: 'Three.', verdict: 'rejected' });
    expect(w.agentRequests()[1].said.at(-1)).toContain('The work is done. The file is missing.');
  });

  test.for([
    [
      'says that the environment is in the way',
      (request) => finds(request, 'blocked', []),
      /blocked by the environment/,
    ],
    ['is refused by its provider', { status: 401 }, /The judge failed/],
    ['writes no findings', 'Looks good to me!', /The judge failed/],
    [
      'leaves a criterion out',
      call('report', { findings: [{ reason: 'Yes.', status: 'met', steps: [1] }] }),
      /The judge failed/,
    ],
    ['never stops looking', call('list_files'), /The judge failed/],
  ])('gives "unchecked" if it %s', async ([, judge, reason], context) => {
    requiresSandbox(context);
    const w = await proving(['The answer.'], { judge });
    const { code, result } = await w.run('--check', 'true');
    expect([code, result.answer, result.verdict, result.receipt.reason]).toEqual([
      0,
      'The answer.',
      'unchecked',
      expect.stringMatching(reason),
    ]);
    expect(w.requests.filter(isJudge).length).toBeLessThanOrEqual(6);
  });
});
