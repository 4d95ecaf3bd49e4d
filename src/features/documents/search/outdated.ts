import type { Context, Scored } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { plural } from '../../../lib/format.ts';
import { shownName } from '../names.ts';
import type { Shelf } from '../shelf.ts';
import { isOutdated } from '../stamp.ts';

/** Takes outdated passages out of rankings, for an index that could not be brought up to date. */
export class Outdated {
  readonly #shelf: Shelf;
  readonly #ctx: Context;
  readonly #verdicts = new Map<string, boolean>();

  constructor(shelf: Shelf, ctx: Context) {
    this.#shelf = shelf;
    this.#ctx = ctx;
  }

  readonly sift = async (ranking: readonly Scored[]): Promise<Scored[]> => {
    const passages = await this.#shelf.chunks(ranking.map(({ id }) => id));
    const unjudged = [...new Set(passages.map(({ source }) => source))].filter((name) => !this.#verdicts.has(name));
    for (const { name, facts } of unjudged.length > 0 ? await this.#shelf.sources(unjudged) : [])
      this.#verdicts.set(name, await isOutdated(name, facts, this.#ctx));
    const current = new Set(passages.filter(({ source }) => !this.#verdicts.get(source)).map(({ id }) => id));
    return ranking.filter(({ id }) => current.has(id));
  };

  get notes(): string[] {
    const names = [...this.#verdicts].flatMap(([name, isOld]) => (isOld ? shownName(name, this.#ctx) : [])).sort();
    if (names.length === 0) return [];
    const files = `${plural(names.length, 'file')} that changed or went missing since indexing`;
    return [`Left out ${files}: ${oneLine(names.join(', '), 200)}. Run "heddle index".`];
  }
}
