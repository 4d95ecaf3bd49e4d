import { expect } from 'vitest';
import { INSTRUCTIONS, isAgent, isPicker, isSummariser, pickRightly, tokensOf, tooLong } from './long-session.js';
import { approve, isJudge, isPlanner, planned } from './proof.js';
import { world } from './world.js';

export const RUBBISH = 'Purple monkey dishwasher. '.repeat(900);
export const ANSWER = 'I have looked, and all is in order there. '.repeat(8);
export const prose = (label, length) => `${label} `.padEnd(length, 'some ordinary words\n');
export const LIMITS = { maxSteps: 2000, maxCalls: 2000 };

/** A world whose provider refuses what is over its `real` window. Heddle is told of `window`. */
export async function small({
  window,
  real = window,
  agent = () => ANSWER,
  summary = RUBBISH,
  pick = pickRightly,
  ...options
}) {
  let steps = 0;
  const refused = [];
  const given = (reply, request) => (typeof reply === 'function' ? reply(request) : reply);
  const script = (request) => {
    if (tokensOf(request) > real) return refused.push(request) && tooLong;
    if (isSummariser(request)) return given(summary, request);
    if (isPicker(request)) return given(pick, request);
    if (isPlanner(request)) return planned();
    return isJudge(request) ? approve(request) : agent(steps++, request);
  };
  const w = await world({
    roles: ['planner', 'judge'],
    ...options,
    script,
    env: { HEDDLE_CONTEXT_TOKENS: String(window ?? ''), ...options.env },
  });
  const heddle = await w.open({ approve: options.approve, config: { models: { context_tokens: window, retries: 0 } } });
  const last = () => w.requests.findLast(isAgent);
  async function say(goals, more) {
    const results = [];
    for (const goal of goals) results.push(await heddle.run(goal, { session: 'long', ...LIMITS, ...more }));
    expect(results.filter(({ stop }) => stop !== 'answered').map(({ cause }) => cause)).toEqual([]);
    return results;
  }
  return { ...w, heddle, refused, say, last, said: () => last().said.join('\n') };
}

export const missing = (text, wanted = INSTRUCTIONS) => wanted.filter((instruction) => !text.includes(instruction));
