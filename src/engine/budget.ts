import type { Context } from '../kernel/index.ts';
import { formatCost, plural } from '../lib/format.ts';
import { adviceToRaise } from '../lib/run.ts';
import { tokensIn } from '../lib/tokens.ts';
import type { Allowance } from '../models/roles.ts';
import type { Cause } from '../protocol/index.ts';
import { SharedBudget } from './shared-budget.ts';
import type { RunState } from './state.ts';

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

interface Spender {
  readonly state: RunState;
  readonly clock: { readonly ms: number };
}

/** A run and the children of one of its steps, which all draw on its limits. */
interface Family {
  readonly parent: Spender;
  readonly step: number;
  /** What the parent's next request was expected to cost, before any child's took its place as the latest. */
  readonly parentCost: number;
  /** Those under way, each with the promise of its end. */
  readonly children: Map<Spender, Promise<void>>;
}

/** By the parent, and by each child. */
const families = new WeakMap<Spender, Family>();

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

function ownGauges(state: RunState, clockMs: number): MaybeGauge[] {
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

function sharedGauges({ spending: { next } }: RunState, shared: SharedBudget, ownChildren = 0): MaybeGauge[] {
  const { steps = 0, calls = 0, costUsd = 0, running = 1 } = shared.spent ?? {};
  // Each other run keeps a last call too. Its cost is counted only afterwards, so one in flight is allowed for.
  const others = Math.max(0, running - 1 - ownChildren);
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
function familyGauges(child: RunState, { parent, parentCost, children }: Family, shared: SharedBudget): MaybeGauge[] {
  const siblings = Array.from(children.keys(), ({ state }) => state).filter((state) => state !== child);
  const latest = parent.state.spending.next;
  const costOf = ({ calls }: RunState) =>
    latest.costUsd + (tokensIn(calls.map(({ result }) => result?.text ?? '')) * latest.inputPrice) / 1e6;
  const gauges = [...ownGauges(parent.state, parent.clock.ms), ...sharedGauges(parent.state, shared, children.size)];
  return gauges.map((gauge) => {
    const { code, used, next, reserved = 0 } = gauge;
    if (code === 'timeout') return { ...gauge, used: used + KEPT_FOR_PARENT * next };
    if (code !== 'max_cost')
      return { ...gauge, used: used + KEPT_FOR_PARENT, reserved: reserved + 2 * siblings.length };
    const others = siblings.reduce((sum, state) => sum + costOf(state), 0);
    const committed = used + KEPT_FOR_PARENT * parentCost + others;
    return { ...gauge, used: committed, next: costOf(child), reserved: reserved + others };
  });
}

/** How a run stands against each of its limits, at one moment. */
export class Budget {
  readonly #gauges: readonly Gauge[];
  readonly #state: RunState;

  constructor(state: RunState, clockMs: number, shared: SharedBudget = {}, family?: Family) {
    this.#gauges = [
      ...ownGauges(state, clockMs),
      ...(family && family.parent.state !== state
        ? familyGauges(state, family, shared)
        : sharedGauges(state, shared, family?.children.size)),
    ].filter((gauge): gauge is Gauge => gauge.limit !== undefined);
    this.#state = state;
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
    // Once there is an answer, the call that was kept for one is free for its judge.
    const isLast = this.#state.lastCall || this.#state.turn.kind === 'answer';
    return !this.#gauges.some((gauge) => gauge.code !== 'max_steps' && (isLast ? isSpent : isNearlySpent)(gauge));
  }
}

export const budgetOf = (log: Spender, ctx: Context): Budget =>
  new Budget(log.state, log.clock.ms, ctx.bound(SharedBudget), families.get(log));

export function allowanceOf(log: Spender, ctx: Context): Allowance | undefined {
  const shared = ctx.bound(SharedBudget);
  const { money } = budgetOf(log, ctx);
  return (
    money && {
      budget: shared?.maxCost ? shared : log,
      left: () => (budgetOf(log, ctx).money ?? money).left,
      refusal: () => (budgetOf(log, ctx).money ?? money).cause.message,
    }
  );
}

/** Does a child's work once the budget has room for it beside its siblings. False if there is none even without them. */
export async function inTurn(
  child: Spender,
  parent: Spender,
  ctx: Context,
  work: () => Promise<void>,
): Promise<boolean> {
  const { steps: step, spending } = parent.state;
  const known = families.get(parent);
  const family: Family =
    known?.step === step ? known : { parent, step, parentCost: spending.next.costUsd, children: new Map() };
  families.set(parent, family).set(child, family);
  const { children } = family;
  while (children.size > 0 && budgetOf(child, ctx).nearlySpent) await Promise.race(children.values());
  if (budgetOf(child, ctx).spent) return false;
  const ended = Promise.withResolvers<void>();
  children.set(child, ended.promise);
  await work().finally(() => {
    children.delete(child);
    ended.resolve();
  });
  return true;
}

export function charge(
  shared: SharedBudget | undefined,
  what: keyof NonNullable<SharedBudget['spent']>,
  amount = 1,
): void {
  if (!shared) return;
  shared.spent ??= { steps: 0, calls: 0, costUsd: 0, running: 0 };
  shared.spent[what] += amount;
}
