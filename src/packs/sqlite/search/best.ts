export interface Hit {
  readonly slot: number;
  readonly score: number;
}

/** Keeps the slots with the highest scores of those that it is offered. Of equals it keeps the first. */
export class Best {
  /** What a score must beat. A hot loop does well to look before it offers. */
  floor: number;
  readonly #limit: number;
  #slots: number[] = [];
  #scores: number[] = [];

  constructor(limit: number, floor = -Infinity) {
    this.#limit = limit;
    this.floor = limit > 0 ? floor : Infinity;
  }

  offer(slot: number, score: number): void {
    if (score <= this.floor) return;
    this.#slots.push(slot);
    if (this.#scores.push(score) >= 2 * this.#limit) this.#trim();
  }

  /** In the order in which they were offered. */
  hits(): Hit[] {
    this.#trim();
    return this.#slots.map((slot, i) => ({ slot, score: this.#scores[i] as number }));
  }

  #trim(): void {
    if (this.#scores.length <= this.#limit) return;
    const top = new Float64Array(this.#scores).sort().subarray(-this.#limit);
    const floor = top[0] as number;
    let equals = top.lastIndexOf(floor) + 1;
    const stays = this.#scores.map((score) => score > floor || (score === floor && equals-- > 0));
    this.#slots = this.#slots.filter((_, i) => stays[i]);
    this.#scores = this.#scores.filter((_, i) => stays[i]);
    this.floor = floor;
  }
}
