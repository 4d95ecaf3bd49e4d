import { join } from 'node:path';
import { expect, test } from 'vitest';
import { killAtRandom } from '../support/kills.js';
import { goalsOf, INSTRUCTIONS, isAgent, isSummariser, repeatedShare } from '../support/long-session.js';
import { missing, small } from '../support/small-window.js';
import { root, tempFolder, world } from '../support/world.js';

test('a session of 1,000 turns keeps within 16,000 tokens, and keeps every instruction though its summaries are rubbish', async () => {
  const w = await small({ window: 16_000 });
  const goals = goalsOf(1000);
  const results = await w.say(goals);

  expect(w.refused).toEqual([]);
  expect(missing(w.said())).toEqual([]);
  expect(w.said()).toContain(`[${results[0].runId}] ${INSTRUCTIONS[0]}`);
  expect(missing(w.said(), goals.slice(-5))).toEqual([]);
  expect(w.said()).not.toContain(goals[1]);
  expect(w.said()).toMatch(new RegExp(`\\[${results[0].runId} to [\\da-f#]+\\] Purple`));
  expect(w.requests.filter(isSummariser).length).toBeLessThan(40);
  expect(repeatedShare(w.requests.filter(isAgent))).toBeGreaterThan(0.9);
  const { value } = await w.heddle.invoke('sessions show', { session: 'long' });
  expect(value.turns.map(({ goal }) => goal)).toEqual(goals);
}, 300_000);

test('25 kills at random lose no finished step and repeat no side effect', { timeout: 300_000 }, async () => {
  expect(await killAtRandom({ kills: 25, seed: 1, folder: tempFolder() })).toMatchObject({ kills: 25 });
});

test('every shipped checker fails on its starting files and passes on its solution', async () => {
  const w = await world();
  const { code, json } = await w.cli(['eval', 'tasks', join(root, 'bench/tasks'), '--validate', '--json']);
  expect(json.tasks.filter(({ problem }) => problem)).toEqual([]);
  const levels = Object.values(Object.groupBy(json.tasks, ({ level }) => level));
  expect([code, levels.map(({ length }) => length), w.allRequests]).toEqual([0, [5, 5, 5, 5], []]);
});
