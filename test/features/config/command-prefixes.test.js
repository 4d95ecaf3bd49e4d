import { beforeEach, expect, test } from 'vitest';
import { covers, offerFor, rulesFor } from '../../../src/features/config/consent-rules.ts';
import { useOnly } from '../../support/hosts.js';
import { sh, stepping } from '../../support/steps.js';
import { requiresSandbox } from '../../support/world.js';

beforeEach(requiresSandbox);

const outside = (command) => ({ command: 'shell', input: { command }, permissions: ['destroy'] });

test.each([
  ['git push origin fix', 'git push -u origin other', true],
  ['git push origin fix', 'git push --receive-pack=./x origin', false],
  ['git push origin fix', 'git push origin --exe ./x', false],
  ['git push origin fix', 'git push folder', false],
  ['git push origin fix', 'git push --force', false],
  ['git push origin fix', 'git push; rm a', false],
  ['npm run build', 'npm run build -- --watch', true],
  ['npm run build', 'npm run deploy', false],
  ['npm install a', 'npm install --script-shell=./x', false],
  ['python3 a.py', 'python3 a.py b', false],
  ['sudo git push', 'sudo git push origin', false],
  ['rm a', 'rm a b', false],
  ['cd app && git push', 'cd app && git push origin fix', true],
])('the rule offered for "%s" covers "%s": %s', (approved, later, covered) => {
  const rules = rulesFor({ ...outside(approved), rule: offerFor(outside(approved)) });
  expect([covers(rules, outside(approved)), covers(rules, outside(later))]).toEqual([true, covered]);
});

test.each([
  [true, 1, 'Commands that start with `git push`, outside the sandbox'],
  [undefined, 2, 'The command `git push origin a`, outside the sandbox'],
])('a prefix is kept only for a person who was shown it (%s)', async (byRule, prompts, listed) => {
  const w = await stepping(['a', 'b'].map((branch) => sh(`git push origin ${branch}`, { unsandboxed: true })));
  const asked = [];
  const approve = (request) => asked.push(request) && { approved: true, remember: 'always', byRule };
  useOnly(w.env);
  await (await w.open({ approve })).run('go');
  expect([asked.length, asked[0].rule.description]).toEqual([prompts, 'commands that start with `git push`']);
  expect(asked[0].summary).toContain('runs whatever the agent has written');
  expect(asked[0].summary).not.toContain('--allow');
  expect((await w.cli(['approvals'])).stdout).toContain(listed);
});
