import { expect, test } from 'vitest';
import { assessed, decided, storeRuns } from '../support/journals.js';
import { call } from '../support/model-server.js';
import { proving } from '../support/proof.js';
import { world } from '../support/world.js';

const id = (name) => `compatible/${name}`;
const by = (name) => decided(id(name), { type: 'text', text: 'done' });
const times = (count, events) => Array(count).fill(events);
const record = (name, verified, rejected) => [
  ...times(verified, [by(name), assessed('verified')]),
  ...times(rejected, [by(name), assessed('rejected')]),
];

async function chained(names, runs, { order = 'verdicts', script } = {}) {
  const w = await world({ script, files: { 'heddle.toml': order ? `[models]\norder = "${order}"` : '' } });
  await storeRuns(w, runs);
  const options = { env: { HEDDLE_MODEL: [...names].map(id).join(',') } };
  return {
    route: (...args) => w.cli(['route', ...args], options),
    async asked() {
      await w.cli(['run', 'go'], options);
      return w.requests.splice(0).map(({ body }) => body.model);
    },
  };
}

test('the given order stands unless the user asks for another', async () => {
  const w = await chained('ab', [...record('a', 0, 10), ...record('b', 10, 0)], { order: null });
  expect(await w.asked()).toEqual(['a']);
  const { stdout } = await w.route();
  expect(stdout).toContain('10 verified, 0 rejected (score 0.72)');
  expect(stdout).toContain('Order in force: compatible/a, compatible/b (healthy first, then as given)');
});

test("models with enough verdicts trade places by their lower bounds, in the agent's chain alone", async () => {
  const w = await chained('abcd', [...record('a', 10, 0), ...record('b', 9, 0), ...record('c', 36, 4)]);
  expect(await w.asked()).toEqual(['c']);
  const { inForce, chain } = (await w.route('--json')).json;
  expect(inForce).toEqual([...'cbad'].map(id));
  expect(chain.map(({ verdicts }) => verdicts.score?.toFixed(4))).toEqual(['0.7225', undefined, '0.7695', undefined]);
  expect((await w.route('judge', '--json')).json.inForce).toEqual([...'abcd'].map(id));
});

test('only the last verdict of a recent run that one model drove is counted', async () => {
  const w = await chained('ab', [
    ...record('b', 5, 0),
    ...times(95, [by('a')]),
    [by('a'), assessed('rejected'), by('a'), assessed('verified')],
    [by('a'), assessed('rejected'), by('a'), assessed('unchecked')],
    [by('a'), by('b'), assessed('rejected')],
    [by('a'), { type: 'delegated', event: by('b') }, assessed('rejected')],
    [assessed('rejected')],
  ]);
  expect((await w.route('--json')).json.chain.map(({ verdicts }) => verdicts)).toEqual([
    { verified: 1, rejected: 0, score: null },
    { verified: 0, rejected: 0, score: null },
  ]);
});

test('health comes before verdicts', async () => {
  const script = ({ body }) => (body.model === 'b' ? { status: 401 } : 'done');
  const w = await chained('ab', [...record('a', 2, 8), ...record('b', 10, 0)], { script });
  expect([await w.asked(), await w.asked()]).toEqual([['b', 'a'], ['a']]);
  expect((await w.route('--json')).json.inForce).toEqual([id('a'), id('b')]);
});

test("a real run's verdict goes to the model that did the work, and not to its judge", async () => {
  const w = await proving([call('write_file', { path: 'a.txt', content: 'a' })], {
    env: { HEDDLE_MODEL_JUDGE: id('judge') },
  });
  await w.run('--check', 'test -f a.txt');
  expect((await w.cli(['route'])).stdout).toMatch(/compatible\/scripted .* 1 verified, 0 rejected/);
});
