import { isUtf8 } from 'node:buffer';
import { deflateSync } from 'node:zlib';
import { formatPatch, structuredPatch } from 'diff';
import { blobIdOf, gitModeOf } from '../../lib/git.ts';
import type { FilePair } from './changes.ts';
import type { FileVersion } from './store/version.ts';

const MAX_TEXT_BYTES = 2_000_000;
const MAX_DIFF_MS = 2000;

const LETTERS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz';

const DIGITS = `0123456789${LETTERS}!#$%&()*+-;<=>?@^_\`{|}~`;

/** A letter for its length, and then five digits of base 85 for every four bytes. */
function base85Line(bytes: Buffer): string {
  const padded = Buffer.concat([bytes], Math.ceil(bytes.length / 4) * 4);
  let line = LETTERS.charAt(bytes.length - 1);
  for (let at = 0; at < padded.length; at += 4)
    for (const power of [4, 3, 2, 1, 0]) line += DIGITS.charAt(Math.floor(padded.readUInt32BE(at) / 85 ** power) % 85);
  return line;
}

function textOf(version: FileVersion | undefined): string | undefined {
  if (!version) return '';
  const { content } = version;
  return content && content.length <= MAX_TEXT_BYTES && isUtf8(content) && !content.includes(0)
    ? content.toString()
    : undefined;
}

/** Both sides of a change, if both are text. */
export function textsOf({ before, after }: FilePair) {
  const [oldText, newText] = [textOf(before), textOf(after)];
  if (oldText === undefined || newText === undefined) return undefined;
  return { before: before ? oldText : null, after: after ? newText : null };
}

/** The lines that follow a patch's header, with the whole of the new content. The diff package cannot write these. */
function binaryPatch(before: Buffer | undefined, after: Buffer | undefined): string {
  const ids = [before, after].map((content) => (content ? blobIdOf(content) : '0'.repeat(40)));
  const packed = deflateSync(after ?? '');
  let lines = '';
  for (let at = 0; at < packed.length; at += LETTERS.length)
    lines += `${base85Line(packed.subarray(at, at + LETTERS.length))}\n`;
  return `index ${ids.join('..')}\nGIT binary patch\nliteral ${after?.length ?? 0}\n${lines}`;
}

/** As with git's `core.quotePath` off: a name is not escaped only because it is not ASCII, since people read it. */
function withReadableName(patch: string, path: string): string {
  if (/[\p{Cc}"\\]/u.test(path)) return patch;
  return patch.replace(/^.*?(?=\n@@ |$)/s, (header) =>
    header.replace(/"([ab])\/[^"]*"/g, (_, side) => `${side}/${path}`),
  );
}

/** A change in git's patch format. What is binary, large or not UTF-8 is only named, unless `binary` is set. */
export function toPatch({ before, after }: FilePair, path: string, binary = false): string {
  // git takes a file that becomes a link, or the reverse, only as a removal and an addition.
  if (before && after && before.kind !== after.kind)
    return `${toPatch({ before, after: undefined }, path, binary)}\n${toPatch({ before: undefined, after }, path, binary)}`;
  const texts = textsOf({ before, after });
  const diff =
    texts &&
    structuredPatch('', '', texts.before ?? '', texts.after ?? '', '', '', { context: 3, timeout: MAX_DIFF_MS });
  const isLiteral = !diff && binary && [before, after].every((version) => !version || version.content);
  const [oldMode, newMode] = [before, after].map((version) => version && gitModeOf(version));
  const patch = formatPatch({
    oldFileName: before ? `a/${path}` : '/dev/null',
    newFileName: after ? `b/${path}` : '/dev/null',
    oldHeader: undefined,
    newHeader: undefined,
    hunks: diff?.hunks ?? [],
    isGit: true,
    isCreate: !before,
    isDelete: !after,
    isBinary: !diff && !isLiteral,
    ...(oldMode !== newMode && { oldMode, newMode }),
  });
  const readable = withReadableName(patch, path);
  return isLiteral ? readable + binaryPatch(before?.content, after?.content) : readable.slice(0, -1);
}
