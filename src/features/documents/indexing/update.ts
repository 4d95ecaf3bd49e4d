import { basename } from 'node:path';
import { type Context, currentSecrets, Readers, Secrets, warning } from 'heddle/pack';
import { isInside } from '../../../lib/paths.ts';
import { forgetAnswers } from '../ask/saved.ts';
import { checkoutOf, ownStamp, withCopy } from '../copies.ts';
import { isPortable, pathOf, portableName, shownName } from '../names.ts';
import { type Facts, isDocument, rootsOf, type Shelf, under } from '../shelf.ts';
import { stampOf } from '../stamp.ts';
import { CHUNKING } from './chunk.ts';
import { listFiles } from './list.ts';
import { findMoves } from './moves.ts';
import { progressOf } from './progress.ts';
import { type Entry, type Job, readEntry } from './read.ts';
import { checkedOut, isHere } from './roots.ts';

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

interface Options {
  readonly password?: string;
  readonly force?: boolean;
  /** Drops every file of a named collection that is not here, whoever indexed it. */
  readonly prune?: boolean;
  /** Roots that are not to be looked into. */
  readonly away?: readonly string[];
}

const MAX_AT_ONCE = 128;
const MAX_BYTES_AT_ONCE = 50e6;
// A kill loses no more work than this.
const BATCH_CHUNKS = 1000;
const BATCH_MS = 2000;

/** Compares the files at some roots with the index. It opens none of them. Only a file that was here can be `gone`. */
export async function survey(
  shelf: Shelf,
  roots: readonly string[],
  { password, force, prune, away = [] }: Options,
  ctx: Context,
) {
  const readers = await ctx.require(Readers);
  const isNamed = roots.some(isPortable);
  const sources = await shelf.sources(under(roots));
  // A root inside another may be one that the outer one's listing leaves out. Someone else's may be private here.
  const within = (await rootsOf(shelf)).filter((known) => roots.some((root) => isInside(root, known)));
  const inner = isNamed ? checkedOut(within, sources, ctx) : within;
  const checkout = checkoutOf(ctx);
  const known = new Map<string, Facts>();
  const gone = new Set<string>();
  const elsewhere = new Set<string>();
  for (const { name, facts } of sources) {
    const stamp = ownStamp(name, facts, checkout);
    known.set(name, { ...facts, stamp: stamp ?? facts.stamp });
    if (away.some((root) => isInside(root, name))) continue;
    (stamp !== undefined || prune ? gone : elsewhere).add(name);
  }
  const jobs: Job[] = [];
  const counts = { unchanged: 0, skipped: 0 };

  const stillHolds = (facts: Facts, recipe: string) =>
    facts.recipe === recipe &&
    (facts.conditions ?? readers.conditions) === readers.conditions &&
    facts.fault?.code !== 'unreadable' &&
    !(password && facts.fault?.code === 'encrypted');

  const present = [...new Set([...roots, ...inner])].filter((root) => isHere(root, ctx) && !away.includes(root));
  for (const path of await listFiles(
    present.flatMap((root) => pathOf(root, ctx) ?? []),
    ctx,
  )) {
    const name = (isNamed && portableName(path, ctx.place.workspace)) || path;
    const edition = readers.editionFor(basename(name));
    const file = edition === undefined ? undefined : stampOf(path);
    if (!file) {
      counts.skipped++;
      continue;
    }
    gone.delete(name);
    elsewhere.delete(name);
    const recipe = `${edition} ${CHUNKING}`;
    const before = known.get(name);
    const holds = before !== undefined && !force && stillHolds(before, recipe);
    if (holds && ownStamp(name, before, checkout) === file.stamp)
      counts[isDocument(before) ? 'unchanged' : 'skipped']++;
    else jobs.push({ name, path, ...file, recipe, before, holds });
  }
  return { known, jobs, gone, elsewhere, counts };
}

/** Reads ahead of its consumer, but never holds much more than `MAX_BYTES_AT_ONCE` of files. */
async function* readAhead(jobs: readonly Job[], read: (job: Job) => Promise<Entry>): AsyncGenerator<[Job, Entry]> {
  const running = new Map<Job, Promise<[Job, Entry]>>();
  const isFull = () =>
    running.size >= MAX_AT_ONCE || [...running.keys()].reduce((sum, { size }) => sum + size, 0) > MAX_BYTES_AT_ONCE;
  const takeFirst = async () => {
    const [job, reading] = running.entries().next().value as [Job, Promise<[Job, Entry]>];
    running.delete(job);
    return reading;
  };
  for (const job of jobs) {
    const reading = read(job).then((entry): [Job, Entry] => [job, entry]);
    reading.catch(() => {}); // An abort rejects them all, and the first says so.
    running.set(job, reading);
    while (isFull()) yield takeFirst();
  }
  while (running.size > 0) yield takeFirst();
}

/** Whether a file of a collection could not be read here, though as far as can be told it is what someone else read. */
const failsOnlyHere = ({ name, before }: Job, { facts }: Entry): boolean =>
  isPortable(name) && !!facts.fault && !!before && !before.fault && (facts.hash ?? before.hash) === before.hash;

/** Brings the keyword index into step with the files at some roots. */
export async function update(shelf: Shelf, roots: readonly string[], options: Options, ctx: Context): Promise<Changes> {
  const { known, gone, elsewhere, counts, ...found } = await survey(shelf, roots, options, ctx);
  const { jobs, moves } = findMoves(found.jobs, new Map([...known].filter(([name]) => gone.has(name))));
  // With every file gone, of all or of one folder, it is likelier to be another branch than the end of a team's documents.
  if (roots.some(isPortable) && !options.prune) {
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
  const changes = { added: 0, updated: 0, removed: gone.size, ...counts, ...(kept > 0 && { kept }) };
  if (gone.size > 0) {
    await forgetAnswers(shelf, [...gone]);
    await shelf.rename(moves);
    await shelf.remove([...gone]);
  }

  const secrets = await (jobs.length > 0 ? currentSecrets(ctx) : ctx.require(Secrets));
  const reading = { readers: await ctx.require(Readers), secrets, password: options.password, signal: ctx.signal };
  const bytes = jobs.reduce((sum, { size }) => sum + size, 0);
  const advance = progressOf(ctx, 'Reading', { count: jobs.length, noun: 'file', bytes });
  let batch = { entries: [] as Entry[], chunks: 0, since: Date.now() };
  const store = async () => {
    const { entries } = batch;
    batch = { entries: [], chunks: 0, since: Date.now() };
    if (entries.length > 0) await shelf.put(entries);
  };

  const checkout = checkoutOf(ctx);
  try {
    for await (const [job, entry] of readAhead(jobs, (next) => readEntry(next, reading))) {
      advance(job.size);
      if (failsOnlyHere(job, entry)) {
        ctx.emit(warning(`${shownName(job.name, ctx)} stays as it was indexed before. ${entry.facts.fault?.reason}`));
        changes.unchanged++;
        continue;
      }
      if (!isDocument(entry.facts)) changes.skipped++;
      else if (!entry.chunks && known.has(entry.name)) changes.unchanged++;
      else if (!entry.facts.fault) changes[known.has(entry.name) ? 'updated' : 'added']++;
      batch.entries.push(
        isPortable(job.name) ? { ...entry, facts: withCopy(entry.facts, job.before, checkout) } : entry,
      );
      batch.chunks += entry.chunks?.length ?? 1;
      if (batch.chunks >= BATCH_CHUNKS || Date.now() - batch.since > BATCH_MS) await store();
    }
  } finally {
    await store();
  }
  return changes;
}
