import type { Context, HostCall } from 'heddle/pack';

const MAX_PROBLEMS = 3;

/** What one call's processes have asked of the network. */
export class Connections implements HostCall {
  readonly ctx: Context;
  readonly command: string;
  readonly input: HostCall['input'];
  /** Whether any of them got as far as the proxy. */
  wereTried = false;
  readonly #problems = new Set<string>();
  readonly #open = new Set<Promise<unknown>>();
  #askedAt = 0;
  #waitedMs = 0;

  constructor(ctx: Context, command: string, input: HostCall['input']) {
    this.ctx = ctx;
    this.command = command;
    this.input = input;
  }

  onAsking(answered: Promise<unknown>): void {
    if (this.#open.size === 0) this.#askedAt = performance.now();
    const settled: Promise<unknown> = Promise.allSettled([answered]).then(() => {
      this.#open.delete(settled);
      if (this.#open.size === 0) this.#waitedMs += performance.now() - this.#askedAt;
    });
    this.#open.add(settled);
  }

  onConnection(problem?: string): void {
    this.wereTried = true;
    if (problem && this.#problems.size < MAX_PROBLEMS) this.#problems.add(problem);
  }

  get isAsking(): boolean {
    return this.#open.size > 0;
  }

  /** A time in milliseconds that stands still while a person is asked. */
  get clock(): number {
    return (this.isAsking ? this.#askedAt : performance.now()) - this.#waitedMs;
  }

  async answered(): Promise<void> {
    while (this.isAsking) {
      await Promise.all(this.#open);
      // By then a refusal has been reported.
      await new Promise(setImmediate);
    }
  }

  /** Why connections were not made, since the model last looked. */
  takeProblems(): string | undefined {
    const problems = [...this.#problems].join(' ');
    this.#problems.clear();
    return problems || undefined;
  }
}
