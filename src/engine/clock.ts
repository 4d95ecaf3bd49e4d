import { nowMs } from '../lib/time.ts';

/** How long a run has been at work. It is monotonic, so a laptop's sleep or a change of date spends nothing. */
export class Clock {
  #banked: number;
  #since = nowMs();
  #waits = 0;

  constructor(startMs: number) {
    this.#banked = startMs;
  }

  get ms(): number {
    return Math.round(this.#banked + (this.#waits > 0 ? 0 : nowMs() - this.#since));
  }

  /** Stops the clock while a person is waited for, or starts it again. */
  wait(change: 1 | -1): void {
    this.#banked = this.ms;
    this.#since = nowMs();
    this.#waits += change;
  }
}
