import { defineContextKey } from '../kernel/index.ts';
import { formatCost, plural } from '../lib/format.ts';
import { adviceToRaise } from '../lib/run.ts';
import { tokensIn } from '../lib/tokens.ts';
import type { Cause } from '../protocol/index.ts';
import type { RunState } from './state.ts';

/** Limits on what several runs spend together. Pass the same object to each, and Heddle counts in it. */
export interface SharedBudget {
  maxSteps?: number;
  maxCalls?: number;
  maxCost?: number;
  spent?: { steps: number; calls: number; costUsd: number; running: number };
}

export const SharedBudget = defineContextKey<SharedBudget>('SharedBudget');

type Code = 'max_steps' | 'max_calls' | 'max_cost' | 'timeout';

interface Gauge {
  readonly code: Code;
  readonly used: number;
  readonly limit: number;
  /** What the next request is expected to add. */
  readonly next: number;
  /** What must stay free for other runs' requests. */
  readonly reserved?: number;
  readonly shared?: true;
}

/** A run at one moment. */
export interface Spender {
  readonly state: RunState;
  readonly clockMs: number;
  /** Its children that are under way. */
  readonly children?: readonly RunState[];
}

interface Parent extends Spender {
  /** What its next request was expected to cost, before any child's took its place as the latest. */
  readonly nextCost: number;
}

const WRAP_UP_SHARE = 0.8;
/** The parent keeps enough requests to read its children's answers, and to give its own. */
const KEPT_FOR_PARENT = 2;

const AMOUNTS: Readonly<Record<Code, (limit: number) => string>> = {
  max_steps: (limit) => plural(limit, 'step'),
  max_calls: (limit) => plural(limit, 'model call'),
  max_cost: formatCost,
  timeout: (limit) => `${limit} s`,
};

/** Money cannot be taken back, so a request that is expected to pass the limit is not made. */
const isSpent = ({ code, used, limit, next }: Gauge) => used >= limit || (code === 'max_cost' && used + next > limit);
/** After one more request, there would be no room for another. */
const isNearlySpent = ({ used, limit, next, reserved = 0 }: Gauge) =>
  used + 2 * next + reserved > limit || used >= limit;

export function causeOf({ code, limit, shared }: Pick<Gauge, 'code' | 'limit' | 'shared'>, fault?: string): Cause {
  const amount = AMOUNTS[code](limit);
  const reached = shared
    ? `The shared budget reached its limit of ${amount}.`
    : `The run reached its limit of ${amount}. ${adviceToRaise(code)}`;
  return { code, limit, message: fault ? `${reached} The last request failed: ${fault}` : reached };
}

type MaybeGauge = Omit<Gauge, 'limit'> & { readonly limit?: number };

function ownGauges({ state, clockMs }: Spender): MaybeGauge[] {
  const { limits } = state.terms;
  const { modelCalls, costUsd, next } = state.spending;
  const seconds = Math.max(next.ms / 1000, (limits.timeout ?? 0) / 20);
  return [
    { code: 'max_steps', used: state.steps + state.childSteps, limit: limits.maxSteps, next: 1 },
    { code: 'max_calls', used: modelCalls, limit: limits.maxCalls, next: 1 },
    { code: 'max_cost', used: costUsd, limit: limits.maxCost, next: next.costUsd },
    { code: 'timeout', used: clockMs / 1000, limit: limits.timeout, next: seconds },
  ];
}

function sharedGauges({ state, children = [] }: Spender, shared: SharedBudget): MaybeGauge[] {
  const { next } = state.spending;
  const { steps = 0, calls = 0, costUsd = 0, running = 1 } = shared.spent ?? {};
  // Each other run keeps a last call too. Its cost is counted only afterwards, so one in flight is allowed for.
  const others = Math.max(0, running - 1 - children.length);
  return [
    { code: 'max_steps', used: steps, limit: shared.maxSteps, next: 1, reserved: others, shared: true },
    { code: 'max_calls', used: calls, limit: shared.maxCalls, next: 1, reserved: others, shared: true },
    {
      code: 'max_cost',
      used: costUsd,
      limit: shared.maxCost,
      next: next.costUsd,
      reserved: 2 * others * next.costUsd,
      shared: true,
    },
  ];
}

/** The parent's limits as a child sees them. Each sibling may have a request in flight, and keeps a last one. */
function parentGauges(child: RunState, parent: Parent, shared: SharedBudget): MaybeGauge[] {
  const siblings = (parent.children ?? []).filter((state) => state !== child);
  const latest = parent.state.spending.next;
  const costOf = ({ calls }: RunState) =>
    latest.costUsd + (tokensIn(calls.map(({ result }) => result?.text ?? '')) * latest.inputPrice) / 1e6;
  const gauges = [...ownGauges(parent), ...sharedGauges(parent, shared)];
  return gauges.map((gauge) => {
    const { code, used, next, reserved = 0 } = gauge;
    if (code === 'timeout') return { ...gauge, used: used + KEPT_FOR_PARENT * next };
    if (code !== 'max_cost')
      return { ...gauge, used: used + KEPT_FOR_PARENT, reserved: reserved + 2 * siblings.length };
    const others = siblings.reduce((sum, state) => sum + costOf(state), 0);
    const committed = used + KEPT_FOR_PARENT * parent.nextCost + others;
    return { ...gauge, used: committed, next: costOf(child), reserved: reserved + others };
  });
}

/** How a run stands against each of its limits, at one moment. */
export class Budget {
  readonly #gauges: readonly Gauge[];
  readonly #state: RunState;

  constructor(run: Spender, shared: SharedBudget = {}, parent?: Parent) {
    const outer = parent ? parentGauges(run.state, parent, shared) : sharedGauges(run, shared);
    this.#gauges = [...ownGauges(run), ...outer].filter((gauge): gauge is Gauge => gauge.limit !== undefined);
    this.#state = run.state;
  }

  /** The limit that has been reached, if any. */
  get spent(): Cause | undefined {
    const gauge = this.#gauges.find(isSpent);
    return gauge && causeOf(gauge, this.#state.fault);
  }

  /** The limit that leaves room for only one more request, if any. That one is kept for an answer. */
  get nearlySpent(): Cause | undefined {
    const gauge = this.#gauges.find(isNearlySpent);
    return gauge && causeOf(gauge);
  }

  /** The limit in dollars that has the least left, if there is any. */
  get money(): { readonly left: number; readonly cause: Cause } | undefined {
    return this.#gauges
      .filter(({ code }) => code === 'max_cost')
      .map((gauge) => ({ left: gauge.limit - gauge.used, cause: causeOf(gauge, this.#state.fault) }))
      .sort((a, b) => a.left - b.left)[0];
  }

  get shouldWrapUp(): boolean {
    return this.#gauges.some(({ used, limit }) => used >= limit * WRAP_UP_SHARE);
  }

  /** Whether any model request, be it a retry or a tool's, may go out now. */
  get mayRequest(): boolean {
    // Once there is an answer, the call that was kept for one is free for the hooks that follow it.
    const isLast = this.#state.lastCall || this.#state.phase.kind === 'answer';
    return !this.#gauges.some((gauge) => gauge.code !== 'max_steps' && (isLast ? isSpent : isNearlySpent)(gauge));
  }
}
