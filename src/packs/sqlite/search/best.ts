export interface Hit {
  readonly slot: number;
  readonly score: number;
}

/** Keeps the slots with the highest scores of those that it is offered. Of equals it keeps the first. */
export class Best {
  readonly #limit: number;
  readonly #hits: Hit[] = [];
  #floor = -Infinity;

  constructor(limit: number) {
    this.#limit = limit;
  }

  offer(slot: number, score: number): void {
    if (score > this.#floor && this.#hits.push({ slot, score }) >= 2 * this.#limit) this.#trim();
  }

  /** Best first. */
  hits(): Hit[] {
    this.#trim();
    return this.#hits;
  }

  #trim(): void {
    this.#hits.sort((a, b) => b.score - a.score).splice(this.#limit);
    this.#floor = this.#hits[this.#limit - 1]?.score ?? -Infinity;
  }
}
