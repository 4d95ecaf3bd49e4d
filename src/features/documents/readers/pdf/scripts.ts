// Finds what is set above or below its line: superscripts, subscripts and stacked fractions.
import { type Box, middleOf, overlapOf, unionOf, widthOf } from './geometry.ts';
import { toRows } from './layout.ts';
import type { Word } from './words.ts';

/** In ems, as are the other distances here. */
const MAX_FRACTION_WIDTH = 14;

function shiftBeside(word: Word, host: Word): Word['shift'] {
  const [scale, rise] = [word.size / host.size, (host.y - word.y) / host.size];
  if (scale < 0.42 || scale > 1.02 || rise > 0.68 || rise < -0.42 || host.turn !== word.turn) return undefined;
  const [after, before] = [(word.left - host.right) / host.size, (host.left - word.right) / host.size];
  if (scale > 0.9) return rise > 0.25 && Math.abs(after) < 0.1 && word.text.length < 4 ? 'raised' : undefined;
  const follows = after > -0.35 && after < 0.4;
  if (rise > 0.17 && (follows || (before > -0.15 && before < 0.6 && word.text.length < 5))) return 'raised';
  return rise < -0.07 && follows && after < 0.2 ? 'lowered' : undefined;
}

/** Sets `shift` on raised and lowered words, and moves them to the baseline of their line. */
export function markScripts(words: readonly Word[]): void {
  const baselines = [...Map.groupBy(words, ({ y }) => Math.round(y * 2) / 2)];
  const found = new Map<Word, { shift: NonNullable<Word['shift']>; host: Word }>();
  for (const [y, line] of baselines) {
    const reach = line.reduce((most, { size }) => Math.max(most, size), 0) * 1.6;
    const hosts = baselines.flatMap(([other, near]) => {
      const distance = Math.abs(other - y);
      return distance > 0 && distance < reach ? near.filter(({ size }) => distance < size * 0.75) : [];
    });
    if (hosts.length === 0) continue;
    let previous: Word | undefined;
    for (const word of line.sort((a, b) => a.left - b.left)) {
      const host = hosts.find((it) => shiftBeside(word, it));
      const shift = host && shiftBeside(word, host);
      const goesOn = previous && previous.size === word.size && word.left - previous.right < word.size * 0.5;
      const script = host && shift ? { shift, host } : previous && goesOn && found.get(previous);
      if (script) found.set(word, script);
      previous = word;
    }
  }
  for (const [word, { shift, host }] of found) {
    const { y, size } = found.get(host)?.host ?? host;
    Object.assign(word, { shift, y, size });
  }
}

function termOf(words: readonly Word[]): string {
  markScripts(words);
  const text = toRows(words)
    .flatMap((row) => row.map((span) => span.text))
    .join(' ');
  return /^[\p{L}\p{N}.,]+$/u.test(text) ? text : `(${text})`;
}

/**
 * Makes one word of each stacked fraction. A sum under a column of figures looks the same, but that a fraction's bar is
 * level with the middle of the text beside it.
 */
export function withFractions(all: readonly Word[], bars: readonly Box[]): readonly Word[] {
  let words = all;
  const largest = all.reduce((most, { size }) => Math.max(most, size), 0);
  for (const bar of bars.filter((it) => widthOf(it) < largest * MAX_FRACTION_WIDTH)) {
    const near = words.filter((word) => Math.abs(word.y - bar.top) < word.size * 1.3);
    const stacked = near.filter((word) => overlapOf(word, bar) > Math.min(widthOf(word), widthOf(bar)) / 2);
    const over = stacked.filter(({ y, size }) => y < bar.top && bar.top - y < size);
    const under = stacked.filter(({ y, size }) => y - bar.top > size * 0.5);
    const [first] = over;
    if (!first || under.length === 0 || over.length + under.length < stacked.length) continue;
    const terms = [over, under].map((term) => unionOf(term.map(({ box }) => box)));
    const box = unionOf(terms);
    const isCentred = terms.every((term) => Math.abs(middleOf(term) - middleOf(bar)) < first.size * 0.25);
    if (!isCentred || Math.abs(widthOf(box) - widthOf(bar)) > first.size * 0.6) continue;
    const beside = near.filter((word) => !stacked.includes(word));
    const line = beside.find(({ y, size }) => y - bar.top > size * 0.1 && y - bar.top < size * 0.5);
    const isClose = line && beside.some((word) => Math.abs(word.y - line.y) < 1 && overlapOf(word, bar) > -word.size);
    if (!line || !(isClose || stacked.every(({ text }) => text.length < 3))) continue;
    const text = `${termOf(over)}/${termOf(under)}`;
    // With no space, 3 and a half would be 31/2.
    const fraction = { ...line, text: ` ${text}`, left: bar.left, right: bar.right, box };
    words = [...words.filter((word) => !stacked.includes(word)), fraction];
  }
  return words;
}
