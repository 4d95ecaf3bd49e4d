import { approve, isJudge, isPlanner, planned } from './verification.js';
import { world } from './world.js';

export { approve, CRITERIA, finds, isJudge, isPlanner, planned } from './verification.js';

/**
 * A world whose planner and judge are scripted too. The agent makes `replies` in turn, and then keeps saying that all is well. A function
 * among them is given the request. `plan` and `judge` are each a reply, or a function of the request.
 */
export async function proving(replies, { plan = planned(), judge = approve, ...options } = {}) {
  const left = [...replies];
  const script = (request) => {
    const reply = isPlanner(request)
      ? plan
      : isJudge(request)
        ? judge
        : (left.shift() ?? 'All done, and every test passes.');
    return typeof reply === 'function' ? reply(request) : reply;
  };
  const w = await world({ ...options, script, roles: ['planner', 'judge'] });
  return Object.assign(w, {
    agentRequests: () => w.requests.filter((request) => !isPlanner(request) && !isJudge(request)),
  });
}
