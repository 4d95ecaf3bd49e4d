import { hash } from 'node:crypto';
import type { DocumentStore } from './document-index.ts';

const PREFIX = 'answer ';
const KEY_LENGTH = 16;

/** The answers that an unfinished `ask --each` has had so far, by source. */
export async function savedAnswers<Saved>(store: DocumentStore, job: readonly unknown[]) {
  const prefix = `${PREFIX}${hash('sha256', JSON.stringify(job)).slice(0, KEY_LENGTH)}`;
  const notes = await store.notes(prefix);
  return {
    get(source: string): Saved | undefined {
      const note = notes.get(prefix + source);
      return note === undefined ? undefined : JSON.parse(note);
    },
    set: (source: string, saved: Saved) => store.setNote(prefix + source, JSON.stringify(saved)),
    async clear() {
      for (const key of (await store.notes(prefix)).keys()) await store.setNote(key, undefined);
    },
  };
}

/** Saved answers quote their sources, so they must leave the index with them. */
export async function forgetAnswers(store: DocumentStore, sources: readonly string[]): Promise<void> {
  const gone = new Set(sources);
  for (const key of (await store.notes(PREFIX)).keys())
    if (gone.has(key.slice(PREFIX.length + KEY_LENGTH))) await store.setNote(key, undefined);
}
