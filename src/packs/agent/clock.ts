/** How long a run has been at work. It is monotonic, so a laptop's sleep or a change of date spends nothing. */
export class Clock {
  #banked: number;
  #since: number | undefined = performance.now();

  constructor(startMs: number) {
    this.#banked = startMs;
  }

  get ms(): number {
    return Math.round(this.#banked + (this.#since === undefined ? 0 : performance.now() - this.#since));
  }

  async pausedFor<T>(wait: () => Promise<T>): Promise<T> {
    this.#banked = this.ms;
    this.#since = undefined;
    try {
      return await wait();
    } finally {
      this.#since = performance.now();
    }
  }
}
