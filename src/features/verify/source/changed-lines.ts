import { diffArrays } from 'diff';

const MAX_EDITS = 2000;

/** The numbers of the lines of `after` that are new or changed, line ends aside. */
export function changedLines(before: string, after: string): Set<number> {
  const [old, fresh] = [before.split(/\r?\n/), after.split(/\r?\n/)];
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
