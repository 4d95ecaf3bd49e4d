import { plural } from '../../../lib/format.ts';
import { sum } from '../../../lib/statistics.ts';

/** Lengths in Chinese and Japanese are usually asked for in characters. */
export const UNITS = ['words', 'characters'] as const;
type Unit = (typeof UNITS)[number];

/** How far a section may be from its target, as a share of it. */
export const TOLERANCE = 0.2;

export const wordsOf = (text: string): string[] =>
  Array.from(new Intl.Segmenter('en', { granularity: 'word' }).segment(text))
    .filter(({ isWordLike }) => isWordLike)
    .map(({ segment }) => segment);

export const lengthOf = (text: string, unit: Unit): number =>
  unit === 'words' ? wordsOf(text).length : [...text.replace(/\s/g, '')].length;

export const showLength = (length: number, unit: Unit): string => plural(length, unit.slice(0, -1));

/** Whole numbers in the proportions of `weights`, which add up to `total` exactly. */
export function apportion(total: number, weights: readonly number[]): number[] {
  const upTo = (count: number) => Math.round((total * sum(weights.slice(0, count), Number)) / sum(weights, Number));
  return weights.map((_, i) => upTo(i + 1) - upTo(i));
}
