import { basename } from 'node:path';
import { currentSecrets, Readers, runSecrets, type Source, warning } from 'heddle/pack';
import { progressOf } from '../../../lib/progress.ts';
import { sum } from '../../../lib/statistics.ts';
import type { DocumentIndex } from '../document-index.ts';
import { type Facts, isDocument, isPortable, readerOf, sizeAndTime, withCopy } from '../indexed-file.ts';
import { forgetAnswers } from '../saved-answers.ts';
import { savedDescriptions } from './descriptions.ts';
import { type Entry, readEntry } from './read-file.ts';
import { type PendingFile, type Survey, type SurveyOptions, survey } from './survey.ts';

export interface Changes {
  added: number;
  updated: number;
  unchanged: number;
  removed: number;
  /** Files that are no documents, such as pictures. */
  skipped: number;
  /** Files of a named collection that are not here, and were left in it. */
  kept?: number;
}

const MAX_AT_ONCE = 128;
const MAX_BYTES_AT_ONCE = 50e6;
// A kill loses no more work than this.
const BATCH_CHUNKS = 1000;
const BATCH_MS = 2000;

/**
 * Pairs new files with ones that have gone and look the same, so that a renamed folder keeps its vectors. A wrong
 * guess does no harm: the file is read afresh, and only a passage with the same text keeps its vector.
 */
function findMoves(files: readonly PendingFile[], gone: ReadonlyMap<string, Facts>) {
  const left = Map.groupBy(gone, ([, facts]) => sizeAndTime(facts.stamp));
  const moves: { from: string; to: Source<Facts> }[] = [];
  const pending = files.map((file): PendingFile => {
    const alike = (!file.before && left.get(sizeAndTime(file.stamp))) || [];
    const sameName = alike.findIndex(([name]) => basename(name) === basename(file.name));
    const [old] = alike.splice(Math.max(0, sameName), 1);
    if (!old) return file;
    const [from, before] = old;
    // So that it is still read if this process is killed first.
    moves.push({ from, to: { name: file.name, facts: { ...before, isDue: true } } });
    return { ...file, before };
  });
  return { pending, moves };
}

/** Reads ahead of its consumer, but never holds much more than `MAX_BYTES_AT_ONCE` of files. */
function* readAhead(files: readonly PendingFile[], read: (file: PendingFile) => Promise<Entry>) {
  const running: { file: PendingFile; result: Promise<Entry> }[] = [];
  for (const file of files) {
    const result = read(file);
    result.catch(() => {}); // An abort rejects them all, and the first says so.
    running.push({ file, result });
    while (running.length >= MAX_AT_ONCE || sum(running, ({ file }) => file.size) > MAX_BYTES_AT_ONCE)
      yield* running.splice(0, 1);
  }
  yield* running;
}

/** Whether a file of a collection could not be read here, though as far as can be told it is what someone else read. */
const failsOnlyHere = ({ name, before }: PendingFile, { facts }: Entry): boolean =>
  isPortable(name) && !!facts.fault && !!before && !before.fault && (facts.hash ?? before.hash) === before.hash;

/** Takes the files that are gone out of the index, and renames those that have only moved. */
async function dropGone(index: DocumentIndex, roots: readonly string[], found: Survey, prune = false) {
  const { known, gone, elsewhere } = found;
  const { pending, moves } = findMoves(found.pending, new Map([...known].filter(([name]) => gone.has(name))));
  // With every file gone, of all or of one folder, it is likelier to be another branch than the end of a team's documents.
  if (index.collection && !prune) {
    const names = [...known.keys()];
    const moved = new Set(moves.map(({ from }) => from));
    const isMissing = (name: string) => (gone.has(name) || elsewhere.has(name)) && !moved.has(name);
    const folders = roots.map((root) => names.filter((name) => name.startsWith(`${root}/`)));
    for (const name of [names, ...folders].filter((group) => group.every(isMissing)).flat()) {
      gone.delete(name);
      elsewhere.add(name);
    }
  }
  const kept = [...known].filter(([name, facts]) => elsewhere.has(name) && isDocument(facts)).length;
  if (gone.size > 0) {
    await forgetAnswers(index.store, [...gone]);
    await index.store.rename(moves);
    await index.store.remove([...gone]);
  }
  return { pending, removed: gone.size, kept };
}

/** Brings the keyword index into step with the files at some roots. */
export async function update(index: DocumentIndex, roots: readonly string[], options: SurveyOptions): Promise<Changes> {
  const { ctx } = index;
  const found = await survey(index, roots, options);
  const { pending, removed, kept } = await dropGone(index, roots, found, options.prune);
  const changes = { added: 0, updated: 0, removed, ...found.counts, ...(kept > 0 && { kept }) };

  // They quote what an older reader made of the same file.
  const reread = pending.filter(({ before, recipe }) => before && readerOf(before.recipe) !== readerOf(recipe));
  if (reread.length > 0)
    await forgetAnswers(
      index.store,
      reread.map(({ name }) => name),
    );

  const secrets = await (pending.length > 0 ? currentSecrets(ctx) : ctx.require(runSecrets));
  const isDescribed = pending.some(({ before }) => before?.pictures);
  const descriptions = isDescribed ? await savedDescriptions(index.store) : new Map<string, string>();
  const reading = {
    readers: await ctx.require(Readers),
    secrets,
    descriptions,
    password: options.password,
    signal: ctx.signal,
  };
  const bytes = sum(pending, ({ size }) => size);
  const advance = progressOf(ctx, 'Reading', { count: pending.length, noun: 'file', bytes });
  let batch = { entries: [] as Entry[], chunks: 0, since: Date.now() };
  const flush = async () => {
    const { entries } = batch;
    batch = { entries: [], chunks: 0, since: Date.now() };
    if (entries.length > 0) await index.store.put(entries);
  };

  try {
    for (const { file, result } of readAhead(pending, (next) => readEntry(next, reading))) {
      const entry = await result;
      advance(1, file.size);
      if (failsOnlyHere(file, entry)) {
        ctx.emit(warning(`${index.shownName(file.name)} stays as it was indexed before. ${entry.facts.fault?.reason}`));
        changes.unchanged++;
        continue;
      }
      if (!isDocument(entry.facts)) changes.skipped++;
      else if (!entry.chunks && found.known.has(entry.name)) changes.unchanged++;
      else if (!entry.facts.fault) changes[found.known.has(entry.name) ? 'updated' : 'added']++;
      batch.entries.push(
        isPortable(file.name) ? { ...entry, facts: withCopy(entry.facts, file.before, index.checkout) } : entry,
      );
      batch.chunks += entry.chunks?.length ?? 1;
      if (batch.chunks >= BATCH_CHUNKS || Date.now() - batch.since > BATCH_MS) await flush();
    }
  } finally {
    await flush();
  }
  return changes;
}
