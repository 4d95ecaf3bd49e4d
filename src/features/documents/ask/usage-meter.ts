import { type Allowance, type Meter, type ModelCall, type RunResult, totalOf } from 'heddle/pack';
import { formatCost } from '../../../lib/format.ts';
import { sum } from '../../../lib/statistics.ts';

/** Counts the model requests of a command that is not a run, and passes them on to any meter around it. */
export class UsageMeter implements Meter {
  readonly #outer: Meter | undefined;
  readonly #calls: ModelCall[] = [];
  /** Grows with each request, retries included. */
  requests = 0;

  readonly allowance: Allowance | undefined;

  constructor(outer: Meter | undefined, maxCost: number | undefined) {
    this.#outer = outer;
    const own = maxCost && {
      budget: this,
      left: () => maxCost - this.#dollars,
      refusal: () => `The limit of ${formatCost(maxCost)} was reached.`,
    };
    const around = outer?.allowance;
    this.allowance = own && own.left() < (around?.left() ?? Infinity) ? own : around;
  }

  async before(call: Parameters<Meter['before']>[0]): Promise<void> {
    await this.#outer?.before(call);
    this.requests++;
  }

  after(call: ModelCall): void {
    this.#calls.push(call);
    this.#outer?.after(call);
  }

  /** What could be priced, estimates included. */
  get #dollars(): number {
    return sum(this.#calls, ({ costUsd = 0 }) => costUsd);
  }

  get usage(): RunResult['usage'] {
    const { inputTokens, outputTokens, costUsd } = totalOf(this.#calls);
    return { modelCalls: this.requests, inputTokens, outputTokens, costUsd };
  }
}
