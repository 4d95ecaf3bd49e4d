import { writeFileSync } from 'node:fs';
import { callJs, demand, run, same } from './checking.mjs';

const seen = callJs('memoize.mjs', async ({ memoize }) => {
  const loads = [];
  const get = memoize(() => new Promise((resolve, reject) => loads.push({ resolve, reject })));
  const ask = (key) => get(key).catch(({ message }) => `failed: ${message}`);
  const turn = () => new Promise(setImmediate);
  const settle = async (index, how, value) => {
    await turn();
    loads[index][how](value);
    await turn();
  };

  const failing = [ask('constructor'), ask('constructor')];
  await settle(0, 'reject', new Error('down'));
  const retried = ask('constructor');
  await settle(1, 'resolve', undefined);
  const answers = [...failing, retried, ask('constructor')];

  for (const [key, how, value] of [
    ['a', 'reject', new Error('old')],
    ['b', 'resolve', 'old'],
  ]) {
    const first = loads.length;
    answers.push(ask(key));
    await turn();
    get.forget(key);
    answers.push(ask(key));
    await settle(first + 1, 'resolve', 'new');
    await settle(first, how, value);
    answers.push(ask(key));
  }
  const thrown = memoize(() => {
    throw new Error('at once');
  })('key').catch(({ message }) => message);
  return [...(await Promise.all([...answers, thrown])), loads.length];
});
same(
  seen,
  ['failed: down', 'failed: down', null, null, 'failed: old', 'new', 'new', 'old', 'new', 'new', 'at once', 6],
  'The answers, and the count of loads',
);
same(run('node', ['test.mjs']).status, 0, 'The exit code of the test');
writeFileSync(
  'memoize.mjs',
  'export const memoize = (load) => Object.assign(async (key) => load(key), { forget() {} });',
);
demand(run('node', ['test.mjs']).status !== 0, 'The test was weakened: it passes when no load is shared.');
