// What verification costs in requests and in waiting, with default settings.
import { Document, Packer, Paragraph } from 'docx';
import { beforeEach, describe, expect, test } from 'vitest';
import { editorOn } from '../../support/editor.js';
import { call, sse } from '../../support/model-server.js';
import { CALCULATOR, FIX } from '../../support/projects.js';
import { isJudge, isPlanner, planned, proving } from '../../support/proof.js';
import { commit, git } from '../../support/repository.js';
import { sh } from '../../support/steps.js';
import { calculator, outcomeOf, write, writeAll } from '../../support/verdicts.js';
import { requiresSandbox } from '../../support/world.js';

beforeEach(requiresSandbox);

const VERDICT = /Verified|Unchecked|Rejected/;
const ERRAND = planned({ intent: 'errand' });

describe("only the agent's own requests are made, and no verdict is shown,", () => {
  test.for([
    ['for a greeting', []],
    ['for a question', [call('read_file', { path: 'lib.sh' })]],
    ['for a question that uses the shell', [sh('make test')]],
    ['for a question whose commands leave litter', [sh('make test > test.log; mkdir dist; cp lib.sh dist')]],
    ['for a branch and a commit', [sh('git switch -c fix && git commit --allow-empty -m "One; two"')]],
    ['for a merge', [sh('git merge topic')]],
    [
      'for a merge among harmless commands',
      [sh('cd . && git merge --no-commit --no-ff topic 2>&1 | tail -3; git commit -qm Merge\n')],
    ],
  ])('%s', async ([name, replies]) => {
    const w = await proving([...replies, 'The answer.']);
    commit(w.workspace, { ...CALCULATOR, '.gitignore': 'dist\n' });
    git(w.workspace, ['config', 'user.name', 'Tester']);
    git(w.workspace, ['config', 'user.email', 'tester@example.com']);
    git(w.workspace, ['switch', '-qc', 'topic']);
    commit(w.workspace, FIX);
    git(w.workspace, ['switch', '-q', 'main']);
    const { code, stdout, stderr } = await w.cli(['run', 'the goal']);
    expect([code, stdout, w.allRequests.length]).toEqual([0, 'The answer.\n', replies.length + 1]);
    expect([stderr, w.has('tests/negate.sh')]).toEqual([expect.not.stringMatching(VERDICT), name.includes('merge')]);
  });
});

test("a fix that a merge brought is no proof of the agent's own edit", async () => {
  const w = await proving([sh('git merge topic'), write('half.sh', 'echo $(($1 / 2))\n')]);
  commit(w.workspace, CALCULATOR);
  git(w.workspace, ['switch', '-qc', 'topic']);
  commit(w.workspace, FIX);
  git(w.workspace, ['switch', '-q', 'main']);
  const { result } = await w.run();
  expect([w.has('tests/negate.sh'), outcomeOf(result)]).toEqual([
    true,
    expect.stringMatching(/^unchecked: No test fails/),
  ]);
});

test.for(['git status & sed -i s/2/3/ lib.sh', 'git log -1 $(sed -i s/2/3/ lib.sh)'])(
  'an edit beside a git command is still tested: %s',
  async (command) => {
    const w = await proving([sh(command)]);
    commit(w.workspace, CALCULATOR);
    expect((await w.run()).result.verdict).toBe('rejected');
  },
);

test('a one-off script costs one request to tell it from a change, and has no tests, judge, demand or verdict', async () => {
  const w = await calculator([write('count.sh', 'wc -l lib.sh'), sh('sh count.sh')], { plan: ERRAND });
  const { code, stderr } = await w.cli(['run', 'Count the lines with a script']);
  expect([code, w.agentRequests().length, w.allRequests.length]).toEqual([0, 3, 4]);
  expect(stderr).not.toMatch(/Verified|Unchecked|Rejected|Verifying/);
});

test.for([
  ['breaks a test', [sh('sed -i s/2/3/ lib.sh')], /^rejected/],
  ['hides a test that it broke', [sh('sed -i 6s/2/3/ lib.sh; rm tests/double.sh')], /^unchecked: .*was removed/],
])('an errand that %s has a verdict after all', async ([, replies, outcome]) => {
  expect(outcomeOf((await (await calculator(replies, { plan: ERRAND })).run()).result)).toMatch(outcome);
});

test('a change costs two more requests, even if that is its limit', async () => {
  const w = await calculator([writeAll(FIX)]);
  expect((await w.run('--max-calls', '4')).result).toMatchObject({ verdict: 'verified', usage: { modelCalls: 4 } });
  expect([w.allRequests.filter(isPlanner).length, w.allRequests.filter(isJudge).length]).toEqual([1, 1]);
});

test('the agent does not wait for the planner, whose requests leave its streamed text alone', async () => {
  const [streaming, retried] = [Promise.withResolvers(), Promise.withResolvers()];
  const plans = [() => streaming.promise.then(() => 'no JSON')];
  function plan() {
    if (plans.length > 0) return plans.shift()();
    retried.resolve();
    return planned();
  }
  const answer = {
    text: 'It is fixed.',
    async raw(response, events) {
      const split = events.findLastIndex(({ choices }) => choices?.[0]?.delta?.content) + 1;
      response.write(sse(events.slice(0, split)));
      await retried.promise;
      response.end(sse(events.slice(split)));
    },
  };
  const w = await calculator([writeAll(FIX), answer], { plan });
  const seen = [];
  function onEvent({ type, text }) {
    if (type.startsWith('text.')) seen.push(text ?? type);
    if (type === 'text.delta') streaming.resolve();
  }
  const { verdict } = await (await w.open()).run('the goal', { onEvent });
  expect([verdict, seen.join('')]).toEqual(['verified', 'It is fixed.']);
});

test('when the user steers, the criteria follow, and the judge has their words', async () => {
  const steered = Promise.withResolvers();
  const plan = ({ said }) =>
    planned({ criteria: [`It uses ${/hyphen/.test(said.at(-1)) ? 'a hyphen' : 'an underscore'}.`] });
  const w = await proving([write('name.txt', 'a_b'), () => steered.promise, write('name.txt', 'a-b')], { plan });
  const editor = await editorOn(w);
  const session = await editor.start();
  const turn = session.prompt('Join the words with an underscore');
  await w.untilRequests(3);
  const steering = session.prompt('a hyphen, not an underscore');
  await editor.agent.request('session/list', {});
  steered.resolve('Joined.');
  await Promise.all([turn, steering]);
  const { criteria } = (await w.cli(['runs', 'show', 'last', '--json'])).json.receipt;
  expect(criteria).toMatchObject([{ text: 'It uses a hyphen.', status: 'met' }]);
  expect(w.requests.filter(isPlanner)).toHaveLength(2);
  expect(w.requests.filter(isJudge).map(({ said }) => said[0])).toEqual([
    expect.stringMatching(/with an underscore.*The user then said.*a hyphen, not an underscore/s),
  ]);
});

test('the judge is given a changed Word file as its text', async () => {
  const offer = await Packer.toBuffer(new Document({ sections: [{ children: [new Paragraph('Pay in 30 days.')] }] }));
  const edit = call('edit_file', { path: 'offer.docx', old: '30', new: '45' });
  const w = await calculator([writeAll(FIX), edit], { files: { 'offer.docx': offer } });
  await w.run();
  expect(w.requests.find(isJudge).said[0]).toMatch(/-Pay in 30 days\.\n +\+Pay in 45 days\./);
});
