import { expect, test } from 'vitest';
import { call } from '../support/model-server.js';
import { world } from '../support/world.js';

const isChild = ({ system }) => system.includes('You are helping another agent');
const handOut = (count) => ({
  calls: Array.from({ length: count }, (_, i) => ({ name: 'delegate', args: { task: `job ${i}`, mode: 'find' } })),
});
/** Every request costs a dollar. */
const usage = { input: 1000, output: 0 };
const config = { models: { catalog: { 'compatible/scripted': { input: 1000, output: 0 } } } };

async function family(count, child) {
  const script = async (request, index) => {
    const reply = isChild(request) ? await child(request) : index === 0 ? handOut(count) : { text: 'done' };
    return { ...reply, usage };
  };
  const w = await world({ files: { a: 'a' }, script });
  return { w, heddle: await w.open({ config }) };
}

const tireless = () => call('read_file', { path: 'a' });

test.for([
  [4, { maxSteps: 8 }, 8],
  [16, { maxSteps: 8 }, 8],
  [16, { maxSteps: 30 }, 30],
  [16, { maxCalls: 8 }, 8],
  [16, { maxCost: 8 }, 8],
  [4, { maxCost: 20 }, 20],
  [16, { budget: { maxSteps: 8 } }, 8],
  [16, { budget: { maxCalls: 8 } }, 8],
  [16, { budget: { maxCost: 8 } }, 8],
])('%i helpers at once under %j make at most %i requests, the last for the answer', async ([count, limits, most]) => {
  const { w, heddle } = await family(count, tireless);
  const { answer } = await heddle.run('go', limits);
  expect(w.requests.length).toBeLessThanOrEqual(most);
  expect(w.requests.filter(isChild).length).toBeGreaterThanOrEqual(most / 2);
  expect([answer, w.requests.at(-1).results.length]).toEqual(['done', count]);
});

test('helpers that do not fit side by side take turns, and get what the others left', async () => {
  const { w, heddle } = await family(4, ({ said }) => ({ text: `did ${said[0]}` }));
  await heddle.run('go', { maxSteps: 8 });
  expect(w.requests.at(-1).results).toEqual(['did job 0', 'did job 1', 'did job 2', 'did job 3']);
});

test('with the default limits, sixteen helpers work at the same time', async () => {
  const allAsking = Promise.withResolvers();
  let asking = 0;
  const { w, heddle } = await family(16, () => {
    if (++asking === 16) allAsking.resolve({ text: 'found' });
    return allAsking.promise;
  });
  await heddle.run('go');
  expect(w.requests.at(-1).results).toEqual(Array(16).fill('found'));
});
