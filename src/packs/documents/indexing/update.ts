import { basename } from 'node:path';
import { Readers } from '../../../contracts/index.ts';
import { type Context, isInside } from '../../../kernel/index.ts';
import { forgetAnswers } from '../ask/saved.ts';
import { type Facts, isDocument, rootsOf, type Shelf, under } from '../shelf.ts';
import { stampOf } from '../stamp.ts';
import { CHUNKING } from './chunk.ts';
import { listFiles } from './list.ts';
import { findMoves } from './moves.ts';
import { progressOf } from './progress.ts';
import { type Entry, type Job, readEntry } from './read.ts';

export interface Changes {
  added: number;
  updated: number;
  unchanged: number;
  removed: number;
  /** Files that are no documents, such as pictures. */
  skipped: number;
}

interface Options {
  readonly password?: string;
  readonly force?: boolean;
}

const MOST_AT_ONCE = 128;
const MOST_BYTES_AT_ONCE = 50e6;
// A kill loses no more work than this.
const BATCH_CHUNKS = 1000;
const BATCH_MS = 2000;

/** Compares the files at some roots with the index. It opens none of them. */
export async function survey(shelf: Shelf, roots: readonly string[], { password, force }: Options, ctx: Context) {
  const readers = await ctx.require(Readers);
  // A root inside another may be one that the outer one's listing leaves out.
  const inner = (await rootsOf(shelf)).filter((known) => roots.some((root) => isInside(root, known)));
  const known = new Map((await shelf.sources(under(roots))).map(({ name, facts }) => [name, facts]));
  const gone = new Set(known.keys());
  const jobs: Job[] = [];
  const counts = { unchanged: 0, skipped: 0 };

  const stillHolds = (facts: Facts, recipe: string) =>
    facts.recipe === recipe &&
    (facts.conditions ?? readers.conditions) === readers.conditions &&
    facts.fault?.code !== 'unreadable' &&
    !(password && facts.fault?.code === 'encrypted');

  for (const name of await listFiles([...new Set([...roots, ...inner])], ctx)) {
    const edition = readers.editionFor(basename(name));
    const file = edition === undefined ? undefined : stampOf(name);
    if (!file) {
      counts.skipped++;
      continue;
    }
    gone.delete(name);
    const recipe = `${edition} ${CHUNKING}`;
    const before = known.get(name);
    const holds = before !== undefined && !force && stillHolds(before, recipe);
    if (holds && before.stamp === file.stamp) counts[isDocument(before) ? 'unchanged' : 'skipped']++;
    else jobs.push({ name, ...file, recipe, before, holds });
  }
  return { known, jobs, gone, counts };
}

/** Reads ahead of its consumer, but never holds much more than `MOST_BYTES_AT_ONCE` of files. */
async function* readAhead(jobs: readonly Job[], read: (job: Job) => Promise<Entry>): AsyncGenerator<[Job, Entry]> {
  const running = new Map<Job, Promise<[Job, Entry]>>();
  const isFull = () =>
    running.size >= MOST_AT_ONCE || [...running.keys()].reduce((sum, { size }) => sum + size, 0) > MOST_BYTES_AT_ONCE;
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

/** Brings the keyword index into step with the files at some roots. */
export async function update(shelf: Shelf, roots: readonly string[], options: Options, ctx: Context): Promise<Changes> {
  const { known, gone, counts, ...found } = await survey(shelf, roots, options, ctx);
  const changes = { added: 0, updated: 0, removed: gone.size, ...counts };
  const { jobs, moves } = findMoves(found.jobs, new Map([...known].filter(([name]) => gone.has(name))));
  if (gone.size > 0) {
    await forgetAnswers(shelf, [...gone]);
    await shelf.rename(moves);
    await shelf.remove([...gone]);
  }

  const reading = { readers: await ctx.require(Readers), password: options.password, signal: ctx.signal };
  const bytes = jobs.reduce((sum, { size }) => sum + size, 0);
  const advance = progressOf(ctx, 'Reading', { count: jobs.length, noun: 'file', bytes });
  let batch = { entries: [] as Entry[], chunks: 0, since: Date.now() };
  const store = async () => {
    const { entries } = batch;
    batch = { entries: [], chunks: 0, since: Date.now() };
    if (entries.length > 0) await shelf.put(entries);
  };

  try {
    for await (const [job, entry] of readAhead(jobs, (next) => readEntry(next, reading))) {
      if (!isDocument(entry.facts)) changes.skipped++;
      else if (!entry.chunks && known.has(entry.name)) changes.unchanged++;
      else if (!entry.facts.fault) changes[known.has(entry.name) ? 'updated' : 'added']++;
      batch.entries.push(entry);
      batch.chunks += entry.chunks?.length ?? 1;
      if (batch.chunks >= BATCH_CHUNKS || Date.now() - batch.since > BATCH_MS) await store();
      advance(job.size);
    }
  } finally {
    await store();
  }
  return changes;
}
