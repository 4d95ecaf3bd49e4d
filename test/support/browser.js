import { expect } from 'vitest';
import { call } from './model-server.js';
import { stepping } from './steps.js';
import { hasProgram, requires, requiresSandbox } from './world.js';

export const PROGRAM = ['chromium', 'google-chrome'].find(hasProgram);

export function requiresBrowser(context) {
  requires(context, PROGRAM, 'apt-get install chromium');
  requiresSandbox(context);
}

export const load = (group) => call('load_tools', { group });
export const open = (url, more) => call('browser_open', { url, ...more });
export const read = (input = {}) => call('browser_read', input);
export const exercise = (steps) => call('exercise', { name: 'it works', steps });

/** Acts on the element whose line starts so, in the latest result that has one. It takes the request last. */
export const act =
  (action, element, more) =>
  (...args) => {
    const lines = args.at(-1).results.flatMap((result) => result.split('\n'));
    const line = element && lines.findLast((text) => text.includes(`- ${element}`));
    return call('browser_act', { action, ref: line?.match(/\[ref=(\w+)\]/)[1], ...more });
  };

/** Makes each call in turn, and checks its result for the texts after it. A pattern must match, and `{ not }` be absent. */
export async function browses(rows, { flags = [], before, ...options } = {}) {
  const w = await stepping([load('browser'), ...rows.map(([step]) => step)], options);
  await before?.(w);
  const { result } = await w.run(...flags);
  expect(result.stop).toBe('answered');
  const results = w.results().slice(1);
  for (const [index, [, ...wanted]] of rows.entries()) {
    for (const text of wanted) {
      if (text.not) expect.soft(results[index], `call ${index}`).not.toContain(text.not);
      else expect.soft(results[index], `call ${index}`).toMatch(text);
    }
  }
  return Object.assign(w, { seen: results });
}
