export interface Hit {
  readonly slot: number;
  readonly score: number;
}

/** Keeps the slots with the highest scores of those that it is offered. */
export class TopK {
  /** What a score must beat. A hot loop does well to look before it offers. */
  floor: number;
  readonly #limit: number;
  /** Once it is full, a heap with the worst at its root. */
  readonly #hits: Hit[] = [];

  constructor(limit: number, floor = -Infinity) {
    this.#limit = limit;
    this.floor = limit > 0 ? floor : Infinity;
  }

  offer(slot: number, score: number): void {
    if (score <= this.floor) return;
    const hits = this.#hits;
    if (hits.length >= this.#limit) this.#replaceWorst({ slot, score });
    else if (hits.push({ slot, score }) >= this.#limit) hits.sort((a, b) => a.score - b.score);
    else return;
    this.floor = (hits[0] as Hit).score;
  }

  /** In no order. */
  hits(): readonly Hit[] {
    return this.#hits;
  }

  #replaceWorst(hit: Hit): void {
    const hits = this.#hits;
    let at = 0;
    for (let child = 1; child < hits.length; child = 2 * at + 1) {
      if (child + 1 < hits.length && (hits[child + 1] as Hit).score < (hits[child] as Hit).score) child++;
      if ((hits[child] as Hit).score >= hit.score) break;
      hits[at] = hits[child] as Hit;
      at = child;
    }
    hits[at] = hit;
  }
}
