import { HeddleError } from 'heddle/pack';
import { plainSpelling } from '../../../../lib/spelling.ts';
import type { Edit } from '../edit/apply.ts';
import { nearestLines } from '../edit/nearest-lines.ts';
import { reindenter } from '../edit/reindent.ts';
import type { Hunk } from './parse.ts';

type LineEdit = Edit & Required<Pick<Edit, 'lines'>>;

/** What of a line is compared, from the strictest to the loosest. */
const FORMS: readonly ((line: string) => string)[] = [
  (line) => line,
  (line) => line.trimEnd(),
  (line) => line.trim(),
  (line) =>
    plainSpelling(line.trim())
      .replace(/[\u2010-\u2015]/g, '-')
      .replace(/[“”]/g, '"'),
];

const sideOf = ({ lines }: Hunk, without: '+' | '-') =>
  lines.filter(({ sign }) => sign !== without).map(({ text }) => text);
const indentOf = (line = '') => line.slice(0, line.length - line.trimStart().length);

/** Each place from `from` on where the wanted lines start, in the strictest form that finds any. */
function placesOf(lines: readonly string[], wanted: readonly string[], from: number): number[] {
  for (const form of FORMS) {
    const [have, want] = [lines.map(form), wanted.map(form)];
    const places = have.flatMap((_, at) => (at >= from && want.every((line, i) => line === have[at + i]) ? at : []));
    if (places.length > 0) return places;
  }
  return [];
}

/** The line at which a hunk starts: the first that fits after `cursor` and its anchors, or else the only one that does. */
function startOf(hunk: Hunk, lines: readonly string[], cursor: number, name: string): number {
  const old = sideOf(hunk, '+');
  let [from, below] = [cursor, cursor];
  let lost: string | undefined;
  for (const anchor of hunk.anchors) {
    const at =
      placesOf(lines, [anchor], below)[0] ?? lines.findIndex((line, i) => i >= below && line.trim().startsWith(anchor));
    if (at === -1) lost = anchor;
    else [from, below] = [at, at + 1];
  }
  if (old.length === 0 && !lost) return hunk.anchors.length > 0 && !hunk.isAtEnd ? below : lines.length;

  const [next] = lost ? [] : placesOf(lines, old, hunk.isAtEnd ? Math.max(from, lines.length - old.length) : from);
  if (next !== undefined) return next;
  const [only, ...others] = placesOf(lines, old, 0);
  if (only !== undefined && others.length === 0) return only;
  if (only !== undefined) {
    const why = lost
      ? `the line "${lost}" was not found`
      : 'none is where its order, "@@" or "*** End of File" puts it';
    throw new HeddleError(
      'ambiguous',
      `${name} fits in ${others.length + 1} places, and ${why}. Give more lines of context.`,
    );
  }
  const near = nearestLines(lines.join('\n'), old.join('\n'));
  const advice = near ? `The nearest lines are:\n${near}` : 'Nothing in it is close. Read the file.';
  throw new HeddleError(
    'no_match',
    `${name} does not match. Copy its context and "-" lines exactly, without line numbers. ${advice}`,
  );
}

/** An edit for each stretch of changed lines, so that the lines of context keep their bytes. */
function editsOf(hunk: Hunk, start: number, lines: readonly string[], text: string): LineEdit[] {
  const old = sideOf(hunk, '+');
  const found = lines.slice(start, start + old.length);
  let fresh = sideOf(hunk, '-');
  if (old.some((line, i) => line.trim() && indentOf(line) !== indentOf(found[i])))
    fresh = [...reindenter(text, old.join('\n'), fresh.join('\n'))(found.join('\n'), true)];
  const edits: { old: string; new: string; lines: [number, number] }[] = [];
  let [at, next] = [start, 0];
  for (const { sign } of hunk.lines) {
    if (sign !== ' ' && edits.at(-1)?.lines[1] !== at) edits.push({ old: '', new: '', lines: [at, at] });
    const edit = edits.at(-1);
    if (edit && sign === '+') edit.new += `${fresh[next]}\n`;
    if (edit && sign === '-') [edit.old, edit.lines[1]] = [`${edit.old}${lines[at]}\n`, at + 1];
    if (sign !== '+') at++;
    if (sign !== '-') next++;
  }
  return edits;
}

/** The edits that make these hunks in a text with plain line ends. The last comes first, so that none moves another. */
export function placeHunks(hunks: readonly Hunk[], text: string, shown: string): Edit[] {
  const lines = text === '' ? [] : text.replace(/\n$/, '').split('\n');
  let cursor = 0;
  const edits = hunks
    .flatMap((hunk, i) => {
      const start = startOf(hunk, lines, cursor, `Hunk ${i + 1} of ${hunks.length} in ${shown}`);
      cursor = start + sideOf(hunk, '+').length;
      return editsOf(hunk, start, lines, text);
    })
    .sort((a, b) => a.lines[0] - b.lines[0] || a.lines[1] - b.lines[1]);
  if (edits.some(({ lines: [from] }, i) => from < (edits[i - 1]?.lines[1] ?? 0)))
    throw new HeddleError('ambiguous', `Two hunks change the same lines of ${shown}. Make them one.`);
  return edits.reverse();
}
