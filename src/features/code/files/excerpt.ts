import { structuredPatch } from 'diff';
import type { Secrets } from 'heddle/pack';
import { head } from '../../../lib/clip.ts';
import { toLineFeeds } from '../../../lib/line-ends.ts';
import { numberLines } from '../../../lib/line-numbers.ts';
import { fitting } from '../tool.ts';

const CONTEXT_LINES = 2;
/** Of a long change, the ends show where it went. The model has just written the middle. */
const END_LINES = 6;
const MAX_LINE_LENGTH = 200;
const MAX_FILE_LENGTH = 2_000_000;
const MAX_CHANGED_LINES = 1000;

const cut = (line: string) => (line.length > MAX_LINE_LENGTH ? `${head(line, MAX_LINE_LENGTH)}…` : line);

/** The lines that an edit changed and those beside them, as a read would now show them, in `room` characters. */
export function excerptOf(before: string, after: string, real: string, room: number, secrets?: Secrets): string {
  if (after.length > MAX_FILE_LENGTH) return '';
  const visible = (text: string) => secrets?.hide(toLineFeeds(text), real) ?? toLineFeeds(text);
  const options = { context: CONTEXT_LINES, maxEditLength: MAX_CHANGED_LINES };
  const hunks = structuredPatch('', '', visible(before), visible(after), '', '', options)?.hunks ?? [];
  const lines = hunks.flatMap((hunk, i) => {
    const kept = hunk.lines.filter((line) => /^[ +]/.test(line)).map((line) => cut(line.slice(1)));
    const numbered = numberLines(kept, hunk.newStart);
    if (numbered.length > 2 * END_LINES + 1) numbered.splice(END_LINES, numbered.length - 2 * END_LINES, '…');
    return i > 0 ? ['…', ...numbered] : numbered;
  });
  const count = fitting(lines, room);
  return [...lines.slice(0, count), ...(count > 0 && count < lines.length ? ['[More lines changed.]'] : [])].join('\n');
}
