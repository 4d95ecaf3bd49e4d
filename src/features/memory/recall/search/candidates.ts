import { bestFirst, scaled } from '../../../../lib/ranking.ts';
import { sum } from '../../../../lib/statistics.ts';
import { contains, overlaps, type Pages, type Piece, type Span, speakerTerm } from '../storage.ts';

/** Part of a collection. */
export interface Section {
  readonly pages: Pages;
  readonly prefix: string;
  readonly isSaid: boolean;
}

export interface Query {
  readonly terms: readonly string[];
  readonly vector?: Float32Array;
  /** The times that the query names. */
  readonly dates: readonly Span[];
  readonly period: Span;
  readonly speaker?: string;
  /** The run whose goal is no answer. */
  readonly runId?: string;
}

type Scores = ReadonlyMap<number, number>;

/** A section's pieces that may be relevant, with their scores from 0 to 1 by id. */
export interface Candidates extends Section {
  readonly size: number;
  /** Parts of one session with no long pause in them, each in order. */
  readonly sittings: readonly (readonly Piece[])[];
  /** For each of the terms. */
  readonly matches: readonly Scores[];
  readonly nearness: Scores;
  /** Whether a piece passes the filters. The others are there as neighbours. */
  allows(piece: Piece): boolean;
}

const MAX_MATCHES = 5000;
const MAX_NEAR = 1000;
const MIN_NEAR = 50;
const BEST = 200;
const MAX_PIECES = 2000;
const PAUSE_MS = 6 * 3_600_000;

export const byId = (ranking: readonly { id: number; score: number }[]): Scores =>
  new Map(ranking.map(({ id, score }) => [id, score]));

/** Whether a piece passes the filters of time and speaker. */
export async function filterFor({ pages, prefix }: Section, { period, speaker, runId }: Query) {
  const spoken = speaker && byId(await pages.matching([speakerTerm(speaker)], { limit: Infinity, within: [prefix] }));
  const isSpoken = (id: number) => !spoken || spoken.has(id);
  const allows = ({ id, where }: Piece) =>
    isSpoken(id) && contains(period, Date.parse(where.at)) && !(where.isGoal && where.runId === runId);
  return { isSpoken, allows };
}

function sittingsOf(pieces: readonly Piece[], places: ReadonlyMap<string, number>): Piece[][] {
  const follows = (before: Piece, piece: Piece) =>
    before.where.sessionId === piece.where.sessionId &&
    (places.get(piece.source) ?? 0) - (places.get(before.source) ?? 0) <= 1 &&
    Math.abs(Date.parse(piece.where.at) - Date.parse(before.where.at)) < PAUSE_MS;
  const sittings: Piece[][] = [];
  for (const [i, piece] of pieces.entries()) {
    const before = pieces[i - 1];
    if (before && follows(before, piece)) sittings.at(-1)?.push(piece);
    else sittings.push([piece]);
  }
  return sittings;
}

/** The first pages, up to a bound on what is read. */
function affordable(pages: readonly { name: string; chunks: number }[]): string[] {
  let room = MAX_PIECES;
  return [...new Set(pages)].flatMap(({ name, chunks }) => {
    room -= chunks;
    return room >= 0 ? name : [];
  });
}

/** Reads the pages with the best matches, those beside them, and those of the times that the query names. */
export async function gather(section: Section, wanted: Query): Promise<Candidates> {
  const { pages, prefix, isSaid } = section;
  const { terms, vector, dates, period, speaker } = wanted;
  const every = await pages.sources([prefix]);
  const listed = every.filter(({ facts }) => overlaps(facts, period));
  const within = listed.length === every.length ? [prefix] : listed.map(({ name }) => name);
  const size = sum(listed, ({ chunks }) => chunks);
  const { isSpoken, allows } = await filterFor(section, wanted);

  const limit = speaker ? Infinity : MAX_MATCHES;
  const matches: Scores[] = [];
  for (const term of terms) matches.push(byId(scaled(await pages.matching([term], { limit, within }), true)));
  // Everything is somewhat near, so only the nearest third counts.
  const depth = Math.min(MAX_NEAR, Math.max(MIN_NEAR, Math.ceil(size / 3)));
  const near = vector && isSaid ? scaled(await pages.nearest(vector, { limit: depth, within })) : [];

  const candidates = new Map<number, number>();
  for (const { id, score } of [...scaled(await pages.matching(terms, { limit, within }), true), ...near])
    if (isSpoken(id)) candidates.set(id, (candidates.get(id) ?? 0) + score);
  const best = await pages.chunks(
    bestFirst(candidates)
      .slice(0, BEST)
      .map(({ id }) => id),
  );

  const places = new Map(listed.map(({ name }, place) => [name, place]));
  const around = best.flatMap(({ source }) =>
    [0, 1, -1].flatMap((by) => listed[(places.get(source) ?? Number.NaN) + by] ?? []),
  );
  const dated = listed.filter(({ facts }) => isSaid && dates.some((date) => overlaps(date, facts)));
  const pieces = await pages.chunksOf([...affordable(around), ...affordable(dated)]);
  const past = pieces.filter(({ where }) => !(where.isGoal && where.runId === wanted.runId));
  return { ...section, size, sittings: sittingsOf(past, places), matches, nearness: byId(near), allows };
}
