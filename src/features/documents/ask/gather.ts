import type { Context, SourceFilter } from 'heddle/pack';
import { isInside } from '../../../lib/paths.ts';
import { type Citable, citableOf } from '../cite/citable.ts';
import { checkoutOf, ownStamp } from '../copies.ts';
import { byRoot } from '../indexing/roots.ts';
import { survey } from '../indexing/update.ts';
import { isPortable } from '../names.ts';
import { Outdated } from '../search/outdated.ts';
import type { Pipeline } from '../search/pipelines.ts';
import { retrieve } from '../search/retrieve.ts';
import { isDocument, type Passage, rootsOf, type Shelf } from '../shelf.ts';
import { stalenessOf } from '../stamp.ts';

export interface Gathering {
  readonly question: string;
  readonly shelf: Shelf;
  readonly pipeline: Pipeline;
  readonly limit: number;
  /** How much text the model may be given. */
  readonly tokens: number;
}

/** Figures and other scripts take more tokens than English prose, so this errs on the safe side. */
const BYTES_A_TOKEN = 3.5;
/** For a passage's number and place. */
const HEADING_BYTES = 80;

function fitting(passages: readonly Passage[], tokens: number): Passage[] {
  let room = tokens * BYTES_A_TOKEN;
  return passages.filter(({ text, context }, index) => {
    room -= Buffer.byteLength(text + context) + HEADING_BYTES;
    return index === 0 || room >= 0;
  });
}

/** All of the passages if they fit, and else the best for the question. */
export async function gather(
  { question, shelf, pipeline, limit, tokens }: Gathering,
  within: SourceFilter | undefined,
  ctx: Context,
): Promise<{ passages: Citable[]; whole: boolean; notes: readonly string[] }> {
  if ((await shelf.totals(within)).characters <= tokens * BYTES_A_TOKEN) {
    const all = await shelf.chunksOf(within);
    if (fitting(all, tokens).length === all.length)
      return { passages: await citableOf(all, shelf, ctx), whole: true, notes: [] };
  }
  const { sift } = new Outdated(shelf, ctx);
  const { ranking, notes } = await retrieve(shelf, pipeline, { query: question, limit, within, sift }, ctx);
  const best = await shelf.chunks(ranking.slice(0, limit).map(({ id }) => id));
  return { passages: await citableOf(fitting(best, tokens), shelf, ctx), whole: false, notes };
}

/** The files that an answer could not take into account. */
export interface Unread {
  readonly unreadable: number;
  readonly partlyRead: number;
  readonly notIndexed: number;
  /** Changed or deleted since they were indexed, where the index could not be brought up to date. */
  readonly changed: number;
}

export async function countUnread(
  shelf: Shelf,
  within: SourceFilter | undefined,
  isCurrent: boolean,
  ctx: Context,
): Promise<Unread> {
  const isAsked = (name: string) => within?.some((path) => isInside(path, name)) ?? true;
  const sources = await shelf.sources(within);
  const checkout = checkoutOf(ctx);
  const all = await rootsOf(shelf);
  const groups = byRoot(all, all.some(isPortable) ? sources : []);
  // Someone who only reads a collection has nothing to bring up to date.
  const isKeptHere = (root: string) =>
    !isPortable(root) || groups.get(root)?.some(({ name, facts }) => ownStamp(name, facts, checkout));
  const roots = all.filter((root) => isAsked(root) || within?.some((path) => isInside(root, path))).filter(isKeptHere);
  const { known, jobs, gone } = await survey(shelf, isCurrent ? [] : roots, {}, ctx);
  const documents = sources.map(({ facts }) => facts).filter(isDocument);
  const counts = { notIndexed: 0, changed: [...gone].filter(isAsked).length };
  for (const { name } of jobs.filter((job) => isAsked(job.name))) {
    const facts = known.get(name);
    if (!facts) counts.notIndexed++;
    else if (isDocument(facts) && (await stalenessOf(name, facts, ctx))) counts.changed++;
  }
  return {
    unreadable: documents.filter(({ fault }) => fault).length,
    partlyRead: documents.filter(({ gaps }) => gaps).length,
    ...counts,
  };
}
