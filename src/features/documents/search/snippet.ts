import { oneLine } from '../../../lib/clip.ts';
import { termsOf } from '../../../lib/terms.ts';
import { quoteFinder } from '../find-quote.ts';

const LENGTH = 240;
const LEAD = 60;

/** Gives a function that picks, for people, the part of a text that has the most of a query. */
export function snippetPicker(query: string): (text: string) => string {
  const wanted = new Set(termsOf(query));
  const findPhrase = quoteFinder(query);

  function bestStart(text: string): number {
    let best = { start: 0, shared: 0 };
    for (const { 0: sentence, index } of text.matchAll(
      /\S.{0,200}?(?:[.!?]\s|[。！？]|$)|\S.{0,200}\s|\S.{0,200}/gmu,
    )) {
      const shared = new Set(termsOf(sentence).filter((term) => wanted.has(term))).size;
      if (shared > best.shared) best = { start: index, shared };
    }
    return best.start;
  }

  return (text) => {
    const found = findPhrase(text)[0]?.start;
    const lead =
      found === undefined
        ? ''
        : (/(?<=^|\n|[.!?]\s)(?:(?![.!?]\s).)*$/.exec(text.slice(Math.max(0, found - LEAD), found))?.[0] ?? '');
    const whole = lead.length < LEAD ? lead : lead.replace(/^\S*\s/, '');
    const start = found === undefined ? bestStart(text) : found - whole.length;
    const rowsApart = text.slice(start).replace(/^(.* \| .*)\n(?=.)/gm, '$1 ⏎ ');
    return `${start > 0 ? '… ' : ''}${oneLine(rowsApart, LENGTH).toWellFormed()}`;
  };
}
