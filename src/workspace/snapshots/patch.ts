import { isUtf8 } from 'node:buffer';
import { structuredPatch } from 'diff';
import { gitModeOf } from '../../lib/git.ts';
import { binaryPatch } from './binary-patch.ts';
import type { FileChange, FileVersion } from './types.ts';

const MAX_BYTES = 2_000_000;
const MAX_MS = 2000;

const range = (start: number, lines: number) => `${lines === 0 ? start - 1 : start},${lines}`;

const ESCAPES: Readonly<Record<string, string>> = { '\t': '\\t', '\n': '\\n', '"': '\\"', '\\': '\\\\' };

/** git quotes a name as C does, and knows none of JSON's `\u` escapes. */
function quoted(name: string): string {
  const octal = (byte: number) => `\\${byte.toString(8).padStart(3, '0')}`;
  const escaped = name.replace(/[\p{Cc}"\\]/gu, (it) => ESCAPES[it] ?? Array.from(Buffer.from(it), octal).join(''));
  return escaped === name ? name : `"${escaped}"`;
}

function textOf(version: FileVersion | undefined): string | undefined {
  if (!version) return '';
  const { content } = version;
  return content && content.length <= MAX_BYTES && isUtf8(content) && !content.includes(0)
    ? content.toString()
    : undefined;
}

/** Both sides of a change, if both are text. */
export function textsOf({ before, after }: Pick<FileChange, 'before' | 'after'>) {
  const [oldText, newText] = [textOf(before), textOf(after)];
  if (oldText === undefined || newText === undefined) return undefined;
  return { before: before ? oldText : null, after: after ? newText : null };
}

/** A change in git's patch format. What is binary, large or not UTF-8 is only named, unless `binary` is set. */
export function toPatch({ before, after }: Pick<FileChange, 'before' | 'after'>, path: string, binary = false): string {
  // git takes a file that becomes a link, or the reverse, only as a removal and an addition.
  if (before && after && before.kind !== after.kind)
    return [
      { before, after: undefined },
      { before: undefined, after },
    ]
      .map((half) => toPatch(half, path, binary))
      .join('\n');
  const name = (side: string) => quoted(`${side}/${path}`);
  const lines = [`diff --git ${name('a')} ${name('b')}`];
  if (!before && after) lines.push(`new file mode ${gitModeOf(after)}`);
  else if (before && !after) lines.push(`deleted file mode ${gitModeOf(before)}`);
  else if (before && after && gitModeOf(before) !== gitModeOf(after))
    lines.push(`old mode ${gitModeOf(before)}`, `new mode ${gitModeOf(after)}`);

  const [from, to] = [before ? name('a') : '/dev/null', after ? name('b') : '/dev/null'];
  const [oldText, newText] = [textOf(before), textOf(after)];
  const patch =
    oldText !== undefined && newText !== undefined
      ? structuredPatch(from, to, oldText, newText, '', '', { context: 3, timeout: MAX_MS })
      : undefined;
  const isWhole = [before, after].every((version) => !version || version.content);
  if (!patch && binary && isWhole) return [...lines, ...binaryPatch(before?.content, after?.content)].join('\n');
  if (!patch) return [...lines, `Binary files ${from} and ${to} differ`].join('\n');
  const hunks = patch.hunks.flatMap((hunk) => [
    `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
    ...hunk.lines,
  ]);
  return [...lines, ...(hunks.length > 0 ? [`--- ${from}`, `+++ ${to}`] : []), ...hunks].join('\n');
}
