import { hash } from 'node:crypto';
import type { Shelf } from '../shelf.ts';

const PREFIX = 'answer ';
const KEY_LENGTH = 16;

/** The answers that an unfinished `ask --each` has had so far, by source. */
export async function savedAnswers<Saved>(shelf: Shelf, job: readonly unknown[]) {
  const prefix = `${PREFIX}${hash('sha256', JSON.stringify(job)).slice(0, KEY_LENGTH)}`;
  const notes = await shelf.notes(prefix);
  return {
    get(source: string): Saved | undefined {
      const note = notes.get(prefix + source);
      return note === undefined ? undefined : JSON.parse(note);
    },
    set: (source: string, saved: Saved) => shelf.setNote(prefix + source, JSON.stringify(saved)),
    async clear() {
      for (const key of (await shelf.notes(prefix)).keys()) await shelf.setNote(key, undefined);
    },
  };
}

/** Saved answers quote their sources, so they must leave the index with them. */
export async function forgetAnswers(shelf: Shelf, sources: readonly string[]): Promise<void> {
  const gone = new Set(sources);
  for (const key of (await shelf.notes(PREFIX)).keys())
    if (gone.has(key.slice(PREFIX.length + KEY_LENGTH))) await shelf.setNote(key, undefined);
}
