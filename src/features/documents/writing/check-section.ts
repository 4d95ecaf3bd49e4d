import { oneLine } from '../../../lib/clip.ts';
import { formatCount } from '../../../lib/format.ts';
import { toLineFeeds } from '../../../lib/line-ends.ts';
import { lengthOf, showLength, TOLERANCE, wordsOf } from './length.ts';
import { contained, openBlock, plainText, topHeadings, withoutEcho } from './markdown.ts';
import type { Outline } from './outline.ts';
import type { Checked } from './revise.ts';

const PHRASE_WORDS = 8;
/** The share of a section's phrases that may have been used before. */
const MAX_REPEATED = 0.3;

export interface Section extends Checked {
  readonly heading: string;
  readonly text: string;
  readonly facts: readonly string[];
  readonly length: number;
  readonly target: number;
  readonly phrases: ReadonlySet<string>;
  /** The problems that are still in `text`, since code cannot mend them. */
  readonly shortfalls: readonly string[];
}

function phrasesOf(text: string): string[] {
  const words = wordsOf(text.toLowerCase());
  return words.slice(PHRASE_WORDS - 1).map((_, i) => words.slice(i, i + PHRASE_WORDS).join(' '));
}

function repetition(phrases: readonly string[], earlier: readonly Section[]): string[] {
  const limit = phrases.length * MAX_REPEATED;
  const sources = phrases.flatMap((phrase) => earlier.find((section) => section.phrases.has(phrase))?.heading ?? []);
  const [main] = [...Map.groupBy(sources, (heading) => heading)].sort((a, b) => b[1].length - a[1].length);
  if (main && sources.length > limit) return [`It repeats much of the section "${main[0]}".`];
  // Padding is the easiest way to reach a length.
  return phrases.length - new Set(phrases).size > limit ? ['It repeats itself.'] : [];
}

function structure(text: string): string[] {
  const [stray] = topHeadings(text);
  const open = openBlock(text);
  return [
    stray && `It has a top-level heading, "${oneLine(stray.text, 80)}", where only subheadings (###) belong.`,
    open && `It leaves ${open.type === 'html' ? 'an HTML block' : 'a code fence'} open.`,
  ].filter((problem) => problem !== undefined);
}

export function checkSection(
  draft: Pick<Section, 'text' | 'facts'>,
  { heading, length: target }: Outline['sections'][number],
  { title, unit }: Outline,
  earlier: readonly Section[],
): Section {
  const given = withoutEcho(toLineFeeds(draft.text), [title, heading]);
  const text = contained(given);
  const plain = plainText(text);
  const length = lengthOf(plain, unit);
  const phrases = phrasesOf(plain);

  const [least, most] = [Math.ceil(target * (1 - TOLERANCE)), Math.floor(target * (1 + TOLERANCE))];
  const fits = length >= least && length <= most;
  const misfit = `It is too ${length < least ? 'short' : 'long'}: ${showLength(length, unit)}, where ${formatCount(least)} to ${formatCount(most)} are wanted.`;
  const repeats = repetition(phrases, earlier);
  const shortfalls = [...(fits ? [] : [misfit]), ...repeats];
  return {
    heading,
    text,
    facts: draft.facts,
    length,
    target,
    phrases: new Set(phrases),
    shortfalls,
    problems: [...shortfalls, ...structure(given)],
    badness: repeats.length + Math.abs(length - target) / Math.max(length, target),
  };
}
