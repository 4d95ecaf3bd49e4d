import { call } from './model-server.js';
import { world } from './world.js';

export const isPlanner = ({ system }) => system.startsWith('You prepare a request');
export const isJudge = ({ system }) => system.startsWith('You judge whether');

export const CRITERIA = ['The work is done.', 'Nothing else is broken.'];
export const planned = (more) => JSON.stringify({ kind: 'task', criteria: CRITERIA, reply: '', ...more });

/** The same finding for every criterion. */
export function finds(request, status, steps, reason = 'So the record shows.') {
  const count = request.said[0]
    .split('The criteria:')
    .at(-1)
    .match(/^\d+\. /gm).length;
  return call('report', { findings: Array(count).fill({ reason, status, steps }) });
}

/** A judge that approves everything, and names every step, so that none of its findings is discarded. */
export const approve = (request) =>
  finds(request, 'met', [...new Set(request.said[0].match(/(?<=^Step )\d+/gm))].map(Number));

/**
 * A world with verification on. The agent makes `replies` in turn, and then keeps saying that all is well. A function
 * among them is given the request. `plan` and `judge` are each a reply, or a function of the request.
 */
export async function proving(replies, { plan = planned(), judge = approve, env, ...options } = {}) {
  const left = [...replies];
  const script = (request) => {
    const reply = isPlanner(request)
      ? plan
      : isJudge(request)
        ? judge
        : (left.shift() ?? 'All done, and every test passes.');
    return typeof reply === 'function' ? reply(request) : reply;
  };
  const w = await world({ ...options, script, env: { HEDDLE_VERIFY: '', ...env } });
  return Object.assign(w, {
    agentRequests: () => w.requests.filter((request) => !isPlanner(request) && !isJudge(request)),
  });
}
