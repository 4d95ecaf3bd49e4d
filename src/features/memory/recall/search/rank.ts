import { scaled } from '../../../../lib/ranking.ts';
import { sum } from '../../../../lib/statistics.ts';
import { termsOf } from '../../../../lib/terms.ts';
import { contains, type Piece } from '../storage.ts';
import { byId, type Candidates, type Query } from './candidates.ts';

/** The share of a match that goes to a piece at each distance from it. */
const NEIGHBOURS = [1, 0.6, 0.4, 0.3];
/** The share that goes to the whole sitting. */
const SITTING = 0.2;

// Beside 1 for the best match by keyword. Nearness is less, since an embedder can hardly tell identifiers apart.
const NEARNESS = 0.9;
const DATE = 0.5;
const FEEDBACK = 0.3;
const NAMED_SPEAKER = 0.1;
/** A factor, for those whom a query that names a speaker does not name. */
const OTHER_SPEAKER = 0.6;
const FEEDBACK_PIECES = 5;

interface Entry {
  readonly piece: Piece;
  readonly section: Candidates;
  readonly keyword: number;
  readonly nearness: number;
}

const highest = (values: readonly number[]) => values.reduce((a, b) => Math.max(a, b), 0);

/** Each score, or the share of a neighbour's if that is more. */
const spread = (scores: readonly number[]) =>
  scores.map((_, i) =>
    highest(NEIGHBOURS.map((share, by) => share * Math.max(scores[i - by] ?? 0, scores[i + by] ?? 0))),
  );

/** A term counts once for a piece, so words that are scattered over an exchange beat one word that is repeated. */
function entriesOf(section: Candidates, weights: readonly number[]): Entry[] {
  return section.sittings.flatMap((sitting) => {
    const byTerm = section.matches.flatMap((matches, term) => {
      const own = sitting.map(({ id }) => (matches.get(id) ?? 0) * (weights[term] ?? 0));
      const shared = SITTING * highest(own);
      return shared > 0 ? [spread(own).map((score) => score + shared)] : [];
    });
    const nearness = spread(sitting.map(({ id }) => section.nearness.get(id) ?? 0));
    return sitting.flatMap((piece, i) => {
      const keyword = sum(byTerm, (scores) => scores[i] ?? 0);
      return section.allows(piece) ? { piece, section, keyword, nearness: nearness[i] ?? 0 } : [];
    });
  });
}

/** How rare each term is in all that is searched, so that the scores of several collections can be compared. */
function weightsOf(sections: readonly Candidates[], terms: readonly string[]): number[] {
  const size = sum(sections, (section) => section.size);
  return terms.map((_, term) => {
    const holders = sum(sections, ({ matches }) => matches[term]?.size ?? 0);
    return Math.log((size + 1) / (holders + 0.5));
  });
}

/** Whether a query names a piece's speaker, by the first name at least. */
const isNamedIn = (terms: readonly string[], { where: { names = [] } }: Piece): boolean =>
  names.some((name) => {
    const first = termsOf(name.split(' ')[0] ?? '');
    return first.length > 0 && first.every((term) => terms.includes(term));
  });

/** The pieces that bear on a query, best first. `embedded` is the share of what was said that has vectors. */
export async function rank(sections: readonly Candidates[], wanted: Query, embedded: number): Promise<Piece[]> {
  const weights = weightsOf(sections, wanted.terms);
  const entries = sections.flatMap((section) => entriesOf(section, weights));
  const top = highest(entries.map(({ keyword }) => keyword)) || 1;
  const named = new Set(entries.filter(({ piece }) => isNamedIn(wanted.terms, piece)));

  function ranked(bonus: (entry: Entry) => number): Entry[] {
    const scored = entries.map((entry) => {
      const { where } = entry.piece;
      const time = Date.parse(where.at);
      const dated = entry.section.isSaid && wanted.dates.some((date) => contains(date, time));
      const score = entry.keyword / top + bonus(entry) + (dated ? DATE : 0);
      const factor = named.size > 0 && entry.section.isSaid ? OTHER_SPEAKER : 1;
      return { entry, time, score: named.has(entry) ? score + NAMED_SPEAKER : score * factor };
    });
    return scored
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score || b.time - a.time)
      .map(({ entry }) => entry);
  }

  // While embedding is under way, the nearest vectors may be only the nearest of a few.
  const trust = embedded ** 2;
  const byMeaning = ({ nearness }: Entry) => NEARNESS * trust * nearness;
  const first = ranked(byMeaning);
  if (trust === 1) return first.map(({ piece }) => piece);

  // Without vectors, the words of the best matches stand in for the query's meaning.
  const seeds = first
    .slice(0, FEEDBACK_PIECES)
    .filter(({ section, piece }) => section.isSaid && section.matches.some((scores) => scores.has(piece.id)));
  const terms = seeds.flatMap(({ piece }) => termsOf(piece.text));
  const likeness = new Map<Candidates, ReadonlyMap<number, number>>();
  for (const section of new Set(seeds.map((seed) => seed.section))) {
    const ranking = await section.pages.matching(terms, { limit: entries.length, within: [section.prefix] });
    likeness.set(section, byId(scaled(ranking, true)));
  }
  const byLikeness = ({ section, piece }: Entry) =>
    FEEDBACK * (1 - trust) * (likeness.get(section)?.get(piece.id) ?? 0);
  return ranked((entry) => byMeaning(entry) + byLikeness(entry)).map(({ piece }) => piece);
}
