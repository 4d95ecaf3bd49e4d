import { type Context, HeddleError } from '../kernel/index.ts';
import type { Allowance } from '../models/metering/cost-limit.ts';
import type { Meter } from '../models/metering/meter.ts';
import type { ModelCall } from '../protocol/index.ts';
import { Budget, SharedBudget, type Spender } from './budget.ts';
import type { RunLog } from './log.ts';

/** Counts what a run spends, as it spends it. A child's requests pass through its parent's account. */
export class Account implements Meter {
  readonly #log: RunLog;
  readonly #ctx: Context;
  readonly #parent: Account | undefined;
  readonly #shared: SharedBudget | undefined;
  /** Those under way, each with the promise of its end. */
  readonly #children = new Map<RunLog, Promise<void>>();
  /** What the next request was expected to cost when the first child of a step came. */
  #beforeChildren = { step: -1, nextCost: 0 };

  constructor(log: RunLog, ctx: Context, parent?: Account) {
    this.#log = log;
    this.#ctx = ctx;
    this.#parent = parent;
    this.#shared = ctx.bound(SharedBudget);
  }

  get budget(): Budget {
    const parent = this.#parent && { ...this.#parent.#now(), ...this.#parent.#beforeChildren };
    return new Budget(this.#now(), this.#shared, parent);
  }

  get allowance(): Allowance | undefined {
    if (this.#parent) return this.#parent.allowance;
    const { money } = this.budget;
    return (
      money && {
        budget: this.#shared?.maxCost ? this.#shared : this,
        left: () => (this.budget.money ?? money).left,
        refusal: () => (this.budget.money ?? money).cause.message,
      }
    );
  }

  /** The ends of the children that are under way. */
  get children(): Promise<void>[] {
    return [...this.#children.values()];
  }

  /** Stores the journal before a request leaves. */
  async before(call: Pick<ModelCall, 'role' | 'model'>): Promise<void> {
    this.#ctx.signal.throwIfAborted();
    if (this.#parent) await this.#parent.before(call);
    else if (this.budget.mayRequest) this.charge('calls');
    else throw new HeddleError('budget_exhausted', 'The run has no budget to spare.');
    this.#log.record({ type: 'model.started', ...call });
    await this.#log.flush();
  }

  after(call: ModelCall): void {
    if (this.#parent) this.#parent.after(call);
    else this.charge('costUsd', call.costUsd ?? 0);
    this.#log.record({ type: 'model.finished', ...call });
  }

  /** Counts in the budget that an embedder shares among runs, if there is one. */
  charge(what: keyof NonNullable<SharedBudget['spent']>, amount = 1): void {
    if (!this.#shared) return;
    this.#shared.spent ??= { steps: 0, calls: 0, costUsd: 0, running: 0 };
    this.#shared.spent[what] += amount;
  }

  /** Counts the run as under way, until this is disposed. A child first waits for room beside its siblings. */
  async enter(): Promise<Disposable> {
    const ended = Promise.withResolvers<void>();
    const parent = this.#parent;
    if (parent) {
      const { steps: step, spending } = parent.#log.state;
      if (parent.#beforeChildren.step !== step) parent.#beforeChildren = { step, nextCost: spending.next.costUsd };
      while (parent.#children.size > 0 && this.budget.nearlySpent) await Promise.race(parent.children);
      this.#ctx.signal.throwIfAborted();
      if (this.budget.spent || parent.#log.state.stopped)
        throw new HeddleError('budget_exhausted', 'Too little of the budget is left for a helper. Do it yourself.');
      parent.#children.set(this.#log, ended.promise);
    }
    this.charge('running');
    return {
      [Symbol.dispose]: () => {
        this.charge('running', -1);
        if (parent) parent.#children.delete(this.#log);
        ended.resolve();
      },
    };
  }

  #now(): Spender {
    const children = Array.from(this.#children.keys(), ({ state }) => state);
    return { state: this.#log.state, clockMs: this.#log.clock.ms, children };
  }
}
