import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { call } from '../support/model-server.js';
import { initRepository, sh, stepping } from '../support/steps.js';
import { requiresSandbox } from '../support/world.js';

beforeEach(requiresSandbox);

const files = { 'a.txt': 'one\n' };
const shellIn = ({ body }) => body.tools.find((tool) => tool.function.name === 'shell');

test('a read-only run looks with commands, which write only to /tmp', async () => {
  const steps = [
    sh('git log --oneline | wc -l; git diff --stat; grep -c one a.txt > /tmp/count; cat /tmp/count'),
    sh('git branch other; echo two > a.txt'),
    sh('touch outside', { unsandboxed: true }),
  ];
  const w = await stepping(steps, { files });
  initRepository(w.workspace);
  await w.run('--read-only', '--allow', 'shell');
  const [looked, wrote, left] = w.results();
  expect(looked).toBe('1\n1');
  expect(wrote).toMatch(/Read-only file system.*\[The run is read-only for now/s);
  expect(left).toContain('this run is read-only');
  expect([w.read('a.txt'), existsSync(join(w.workspace, '.git/refs/heads/other'))]).toEqual(['one\n', false]);
  expect(existsSync(join(w.home, 'snapshots'))).toBe(false);
});

test('the same shell stops writing while the run is in a read-only mode', async () => {
  const to = (mode) => call('switch_mode', { mode, reason: 'To go on' });
  const add = (line) => sh(`echo ${line} >> a.txt`);
  const w = await stepping([add('two'), to('plan'), add('three'), to('solve'), add('four')], { files });
  await w.run();
  expect(w.read('a.txt')).toBe('one\ntwo\nfour\n');
  expect(shellIn(w.model.requests[2])).toEqual(shellIn(w.model.requests[0]));
});

test('with no sandbox, a read-only run has no shell', async () => {
  const w = await stepping([sh('echo two > a.txt')], { files });
  await w.run('--read-only', '--sandbox', 'none');
  expect([shellIn(w.model.requests[0]), w.read('a.txt')]).toEqual([undefined, 'one\n']);
});
