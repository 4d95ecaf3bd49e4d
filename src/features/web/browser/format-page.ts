import type { PageEvent, PageOutline } from 'heddle/pack';
import { clip, head, oneLine } from '../../../lib/clip.ts';
import { untrusted } from '../../../lib/untrusted.ts';
import type { ReadInput } from './inputs.ts';

/** Every action returns a page, and all of them stay in the conversation. */
const MAX_SHOWN = 12_000;
const MAX_LINE_LENGTH = 500;
const ROOM_FOR_NOTES = 800;
const LINES_AROUND = 2;

/** A long paragraph is broken, so that paging reaches all of it. */
function linesOf(tree: string): string[] {
  const lines: string[] = [];
  for (let rest of tree.split('\n')) {
    while (rest) {
      const piece = rest.length > MAX_LINE_LENGTH ? head(rest, MAX_LINE_LENGTH).replace(/(?<= )\S{1,60}$/, '') : rest;
      lines.push(piece);
      rest = rest.slice(piece.length);
    }
  }
  return lines;
}

function linesNear(lines: readonly string[], text: string): string[] {
  const isHit = lines.map((line) => line.toLowerCase().includes(text.toLowerCase()));
  const isNear = (at: number) => isHit.slice(Math.max(0, at - LINES_AROUND), at + LINES_AROUND + 1).includes(true);
  return lines.flatMap((line, at) => (isNear(at) ? line : at > 0 && isNear(at - 1) ? '…' : []));
}

const listOf = (events: readonly PageEvent[]) => events.map(({ line }) => line).join('\n');

export const showEvents = (events: readonly PageEvent[]): string =>
  events.length > 0 ? untrusted('the page', listOf(events)) : '';

export function showPage(
  { address, site, title, tree }: PageOutline,
  events: readonly PageEvent[],
  { find, offset = 1 }: Pick<ReadInput, 'find' | 'offset'>,
  limit: number,
): string {
  const room = Math.min(MAX_SHOWN, limit) - ROOM_FOR_NOTES;
  const top = [title && `Title: ${oneLine(title, 200)}`, clip(listOf(events), Math.max(100, room / 3))].filter(Boolean);
  const lines = find ? linesNear(linesOf(tree), find) : linesOf(tree);
  let left = room - top.join('\n').length;
  const rest = lines.slice(offset - 1);
  const over = rest.findIndex((line, at) => {
    left -= line.length + 1;
    return left < 0 && at > 0;
  });
  const shown = over === -1 ? rest : rest.slice(0, over);
  const next = offset + shown.length;
  return [
    untrusted(oneLine(address, 200), [...top, ...shown].join('\n')),
    over !== -1 && `Lines ${offset}-${next - 1} of ${lines.length}. browser_read takes "offset":${next}, or "find".`,
    rest.length === 0 &&
      (lines.length > 0
        ? `There are only ${lines.length} lines.`
        : find
          ? 'No line has that text.'
          : 'The page is empty.'),
    site && `To act on this outside site, give "site":"${site}".`,
  ]
    .filter(Boolean)
    .join('\n');
}
