import { open } from 'heddle';
import { expect, onTestFinished, vi } from 'vitest';
import { withEnv } from './in-process.js';
import { isAgent, isPicker, isSummariser } from './long-session.js';
import { approve, isJudge, isPlanner, planned } from './proof.js';
import { world } from './world.js';

/** Opens the library as the command line would start in a world: from its variables and files, with nothing configured. */
export async function openWithEnv({ env, workspace }, options) {
  const heddle = await withEnv(env, () => open({ workspace, ...options }), workspace);
  onTestFinished(() => heddle.close());
  return heddle;
}

export function onDay(day) {
  vi.useFakeTimers({ toFake: ['Date'], now: new Date(`${day}T12:00:00`), shouldAdvanceTime: true });
  onTestFinished(() => vi.useRealTimers());
}

/** A model can call only what its protocol declares, so it reaches any other tool through `call_tool`. */
const asDeclared = ({ name, args }, { declared }) =>
  declared.includes(name) ? { name, args } : { name: 'call_tool', args: { name, arguments: args } };

function otherRole(request) {
  if (isPlanner(request)) return planned({ corrects: false });
  if (isJudge(request)) return approve(request);
  if (isSummariser(request)) return 'Files were read.';
  if (isPicker(request)) return '{"standing":[]}';
  return request.pictures.length > 0 ? 'A red square.' : '{"lessons":[]}';
}

/**
 * A session with default settings, whose model thinks before every reply. `say` takes a turn, in which the agent makes
 * `replies` and then answers. Each turn has a Heddle of its own, so only what was stored carries over.
 */
export async function conversing(options) {
  const left = [];
  let thoughts = 0;
  function script(request) {
    const next = isAgent(request) ? (left.shift() ?? 'Done.') : otherRole(request);
    const reply = typeof next === 'string' ? { text: next } : next;
    const calls = reply.calls?.map((call) => asDeclared(call, request));
    return { reasoning: isAgent(request) ? `Thought ${++thoughts}.` : 'Hm.', ...reply, calls };
  }
  const w = await world({ ...options, script, roles: ['planner', 'judge', 'distiller'] });
  const session = 'talk';
  async function drive(replies, work) {
    left.splice(0, left.length, ...replies);
    const heddle = await openWithEnv(w);
    const result = await work(heddle);
    await heddle.close();
    return result;
  }
  return Object.assign(w, {
    say: (goal, replies = [], flags = {}) => drive(replies, (heddle) => heddle.run(goal, { session, ...flags })),
    goOn: (runId, flags, replies = []) => drive(replies, (heddle) => heddle.resume(runId, flags)),
    compact: () => drive([], (heddle) => heddle.invoke('sessions compact', { session })),
    agentRequests: () => w.requests.filter(isAgent),
  });
}

export function expectGrowth(requests) {
  expect(requests.length).toBeGreaterThan(1);
  for (const [at, { units }] of requests.slice(1).entries()) {
    const before = requests[at].units;
    expect(units.slice(0, before.length), `request ${at + 2}`).toEqual(before);
    expect(units.length).toBeGreaterThan(before.length);
  }
}

/** The server neither refused a request nor dropped reasoning from one. */
export function expectAccepted({ model, requests }) {
  expect(model.refused.map(({ rule, message }) => `${rule}: ${message}`)).toEqual([]);
  expect(requests.flatMap(({ dropped = [] }) => dropped)).toEqual([]);
}
