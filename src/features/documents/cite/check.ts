// Checks a citation against what the model was shown.
import type { Citation, Location, Staleness } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { describePlace, type FigurePlace, figuresIn } from '../../../lib/figures.ts';
import { termsOf } from '../../../lib/terms.ts';
import { type Match, quoteFinder } from '../find-quote.ts';
import { locate } from '../location.ts';
import type { Citable } from './format.ts';
import { isRow } from './sentences.ts';
import { type Supported, type Surrounded, surroundingsOf } from './surroundings.ts';

/** A text that a model was shown. */
export interface Shown extends Surrounded {
  readonly source: string;
  readonly title?: string;
  readonly stale?: Staleness;
  /** Set on a command's output. */
  readonly computed?: true;
  /** Set if the file has more than this. */
  readonly isPart?: boolean;
  locate(match: Match): Location;
}

/** All that a model may cite. */
export interface Sources {
  /** What it was shown under a name, such as "P12" or a path. */
  lookUp(cited: string): readonly Shown[];
  /** The name under which results show the file that it names. */
  sourceOf(cited: string): string;
  /** Whether it was shown a document's page or picture, or with no place a picture's own file. */
  hasSeen(source: string, place?: FigurePlace): boolean;
}

export function shownPassage(passage: Citable): Shown {
  const header = passage.context.split('\n').findLast(isRow);
  return { ...passage, header, locate: (match) => locate(passage, match) };
}

/** A word or two would be found almost anywhere, and so would prove nothing. In UTF-8 bytes. */
const MIN_QUOTE_BYTES = 10;

function isTooSlight(text: string, { start, end }: Match): boolean {
  const quote = text.slice(start, end);
  const isWholeLine = !/[^\n]/.test(text.charAt(start - 1)) && /^[.\s]?(\n|$)/.test(text.slice(end, end + 2));
  return termsOf(quote).length === 0 || (Buffer.byteLength(quote) < MIN_QUOTE_BYTES && !isWholeLine);
}

const powersIn = (text: string) =>
  text
    .match(/\d ?[⁺⁻]?[⁰¹²³⁴-⁹₀-₉¼-¾⅐-⅞]+/g)
    ?.join()
    .replaceAll(' ', '');

/** A quote is found whatever its typography, but 10⁶ is not 106, and 10⁻³ is not 10. */
const hasSamePowers = (quote: string, text: string, { start, end }: Match) =>
  powersIn(quote) === powersIn(text.slice(start, end)) && !/^\d[⁺⁻^]/.test(text.slice(end - 1, end + 1));

export const failure = (cited: string, quote: string, problem: string): Citation => ({
  supported: false,
  cited,
  quote,
  problem,
});

const UNNUMBERED = { supported: true, number: 0 } as const;

const factsOf = ({ title, stale, computed }: Partial<Shown> = {}) => ({
  ...(title && { title }),
  ...(stale && { stale }),
  ...(computed && { computed }),
});

/** One that holds has the number 0, until it has its place in a text. */
export function checkQuote(cited: string, quote: string, sources: Sources): Citation {
  const fail = (problem: string) => failure(cited, quote, problem);
  const candidates = sources.lookUp(cited);
  if (!quote.trim()) return fail(`${cited} is cited with no quote`);
  if (candidates.length === 0) return fail(`${cited} was not retrieved or read in this run`);
  const find = quoteFinder(quote);
  const within = candidates.every(({ isPart }) => isPart) ? ', in the parts that read_file has shown' : '';
  let problem = `${cited} does not contain the words "${oneLine(quote, 200)}"${within}`;
  for (const shown of candidates) {
    const { source, text } = shown;
    const found = find(text).filter((one) => hasSamePowers(quote, text, one));
    const figures = found.length > 0 ? figuresIn(text) : [];
    const figureAt = ({ start, end }: Match) => figures.find((line) => start < line.end && line.start < end);
    const [match, ...others] = found.filter((one) => !figureAt(one));
    const place = found[0] && figureAt(found[0])?.place;
    if (place)
      problem = `"${oneLine(quote, 100)}" is from a figure's line, which proves nothing. Only a figure that was looked at can be cited, as [${source}, ${describePlace(place)}: figure]`;
    if (!match) continue;
    if (isTooSlight(text, match)) return fail(`"${quote}" is too short to show anything`);
    // Nothing tells which of several copies is meant, so the place takes them all in.
    const location = shown.locate({ start: match.start, end: others.at(-1)?.end ?? match.end });
    const words = text.slice(match.start, match.end);
    return { ...UNNUMBERED, source, ...location, quote: words, ...factsOf(shown), ...surroundingsOf(shown, match) };
  }
  return fail(problem);
}

/** `cited` is a file with a page or a picture, or a passage that has a figure's line. */
export function checkFigure(cited: string, sources: Sources): Citation {
  const [, name = cited, noun, number] = /^(.*?),? \(?(page|p\.|picture) ?(\d+)\)?$/i.exec(cited) ?? [];
  const shown = sources.lookUp(name);
  const source = shown[0]?.source ?? sources.sourceOf(name);
  const named = /^pic/i.test(noun ?? '') ? { picture: Number(number) } : { page: Number(number) };
  const places = noun ? [named] : shown.flatMap(({ text }) => figuresIn(text).map(({ place }) => place));
  const place = places.find((one) => sources.hasSeen(source, one));
  if (!place && (noun || !sources.hasSeen(source)))
    return failure(cited, '', `${cited} is cited as a figure, but that picture was not looked at`);
  return { ...UNNUMBERED, source, ...place, quote: '', figure: true, ...factsOf(shown[0]) } satisfies Supported;
}
