import type { Context, Staleness } from 'heddle/pack';
import { shownName } from '../names.ts';
import type { Passage, Shelf } from '../shelf.ts';
import { isOutdated, stalenessOf } from '../stamp.ts';

/** A passage as it is given to a model, with its source named as people see it. A run's journal keeps these. */
export interface Citable extends Passage {
  readonly stale?: Staleness;
}

export const passageKey = (id: number): string => `passage ${id}`;

/** Every passage passes through here on its way to a model, and an outdated one goes no further. */
export async function citableOf(passages: readonly Passage[], shelf: Shelf, ctx: Context): Promise<Citable[]> {
  if (passages.length === 0) return [];
  const current = new Map<string, Staleness | undefined>();
  for (const { name, facts } of await shelf.sources([...new Set(passages.map(({ source }) => source))]))
    if (!(await isOutdated(name, facts, ctx))) current.set(name, await stalenessOf(name, facts, ctx));
  return passages
    .filter(({ source }) => current.has(source))
    .map((passage) => {
      const stale = current.get(passage.source);
      return { ...passage, source: shownName(passage.source, ctx), ...(stale && { stale }) };
    });
}
