import type { Meter, ModelCall, RunResult } from '../../../contracts/index.ts';

/** Counts the model requests of a command that is not a run, and passes them on to any meter around it. */
export class Tally implements Meter {
  readonly #outer: Meter | undefined;
  readonly #calls: ModelCall[] = [];
  /** Grows with each request, retries included. */
  requests = 0;

  constructor(outer: Meter | undefined) {
    this.#outer = outer;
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
  get dollars(): number {
    return this.#sum(({ costUsd }) => costUsd);
  }

  get usage(): RunResult['usage'] {
    const answered = this.#calls.filter(({ error }) => !error);
    const priced = answered.length > 0 && answered.every(({ usage, costUsd }) => usage && costUsd !== undefined);
    return {
      modelCalls: this.requests,
      inputTokens: this.#sum(({ usage }) => usage?.inputTokens),
      outputTokens: this.#sum(({ usage }) => usage?.outputTokens),
      costUsd: priced ? Number(this.dollars.toPrecision(10)) : null,
    };
  }

  #sum(read: (call: ModelCall) => number | undefined): number {
    return this.#calls.reduce((sum, call) => sum + (read(call) ?? 0), 0);
  }
}
