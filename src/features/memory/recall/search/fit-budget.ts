import { head } from '../../../../lib/clip.ts';
import { split } from '../../../../lib/split.ts';
import { termsOf } from '../../../../lib/terms.ts';
import { type Passage, present, type Recalled } from '../passages.ts';
import type { Piece } from '../storage.ts';

interface Room {
  /** For the passages' texts. */
  readonly text: number;
  /** For the passages as a model reads them, with their headings. */
  readonly shown: number;
}

/** Less than this of a passage is given only if it is the best one. */
const MIN_EXCERPT_LENGTH = 200;

function passageOf({ text, where }: Piece): Passage {
  const { runId: _run, order: _order, part: _part, names: _names, isGoal: _goal, ...passage } = where;
  return { ...passage, text };
}

const shownSize = (piece: Piece) => present(passageOf(piece)).length + 1;

/** The part of a text, of at most `length` characters, that starts with its best sentence if it cannot have all. */
function excerpt(text: string, length: number, terms: readonly string[]): string {
  const parts = split(text, Math.max(20, Math.floor(length / 2)));
  const counts = parts.map((part) => new Set(termsOf(part).filter((term) => terms.includes(term))).size);
  const start = parts.slice(0, counts.indexOf(Math.max(...counts))).join('').length;
  return head(text.slice(start), length);
}

const ofOneText = ({ where: a }: Piece, { where: b }: Piece) => a.runId === b.runId && a.order === b.order;

/** Takes pieces best first, whole where they fit. */
function choose(ranked: readonly Piece[], room: Room, terms: readonly string[]): Piece[] {
  let { text: left, shown: leftShown } = room;
  const seen = new Map<string, Piece>();
  const chosen: Piece[] = [];
  for (const whole of ranked) {
    const key = whole.text.trim();
    const twin = seen.get(key);
    // A message that repeats itself can still come back whole.
    if (!key || (twin && (twin.where.tool || !ofOneText(twin, whole) || twin.id === whole.id))) continue;
    const fits = Math.min(left, leftShown - (Number.isFinite(leftShown) ? shownSize(whole) - whole.text.length : 0));
    const isCut = whole.text.length > fits;
    if (isCut && fits < (chosen.length === 0 ? 1 : MIN_EXCERPT_LENGTH)) continue;
    const piece = isCut
      ? { ...whole, text: excerpt(whole.text, fits, terms), where: { ...whole.where, part: Number.NaN } }
      : whole;
    seen.set(key, whole);
    chosen.push(piece);
    left -= piece.text.length;
    leftShown -= shownSize(piece);
  }
  return chosen;
}

const inTime = ({ where: a }: Piece, { where: b }: Piece) =>
  Date.parse(a.at) - Date.parse(b.at) ||
  Number(a.runId > b.runId) - Number(a.runId < b.runId) ||
  a.order - b.order ||
  a.part - b.part;

const continues = (a: Piece, b: Piece) => ofOneText(a, b) && a.where.part + 1 === b.where.part;

/** As much of a ranking as there is room for, with the pieces of one text joined again. */
export function fill(
  ranked: readonly Piece[],
  room: Room,
  terms: readonly string[],
): Pick<Recalled, 'passages' | 'timeline'> {
  const chosen = choose(ranked, room, terms).map((piece, rank) => ({ piece, rank }));
  const joined: typeof chosen = [];
  for (const { piece, rank } of chosen.sort((a, b) => inTime(a.piece, b.piece))) {
    const last = joined.at(-1);
    if (last && continues(last.piece, piece)) {
      last.piece = { ...piece, text: last.piece.text + piece.text };
      last.rank = Math.min(last.rank, rank);
    } else joined.push({ piece, rank });
  }
  const best = joined.toSorted((a, b) => a.rank - b.rank);
  const places = new Map(best.map((one, place) => [one, place]));
  return {
    passages: best.map(({ piece }) => passageOf(piece)),
    timeline: joined.flatMap((one) => places.get(one) ?? []),
  };
}
