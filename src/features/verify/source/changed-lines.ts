import { diffArrays } from 'diff';
import type { Language } from './languages.ts';
import { codeOf, marginOf } from './tokens.ts';

const MAX_EDITS = 2000;

/** Each line's tokens, so that a new comment, spacing or line end does not count as a change. */
function codeLines(text: string, language: Language): string[] {
  const lines = text.split('\n').map(() => '');
  for (const token of codeOf(text, language)) {
    const isFirst = token.previous?.endLine !== token.line;
    const gap = language.spacesMatter && token.previous?.end === token.start ? '' : ' ';
    const margin = isFirst && language.blocks === 'indentation' ? marginOf(text, token) : gap;
    for (const [index, part] of (margin + token.text).split(/\r?\n/).entries()) lines[token.line - 1 + index] += part;
  }
  return lines;
}

/** The numbers of the lines of `after` whose code is new or changed. */
export function changedLines(before: string, after: string, language: Language): Set<number> {
  const [old, fresh] = [codeLines(before, language), codeLines(after, language)];
  const changes = diffArrays(old, fresh, { maxEditLength: MAX_EDITS });
  if (!changes) {
    // A full diff of a rewritten file takes quadratic time.
    const known = new Set(old);
    return new Set(fresh.flatMap((text, index) => (known.has(text) ? [] : [index + 1])));
  }
  const lines = new Set<number>();
  let line = 1;
  for (const { added, removed, count } of changes) {
    if (added) for (let index = 0; index < count; index++) lines.add(line + index);
    if (!removed) line += count;
  }
  return lines;
}
