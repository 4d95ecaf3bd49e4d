import { createHash } from 'node:crypto';
import { deflateSync } from 'node:zlib';

const LETTERS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz';
const DIGITS = `0123456789${LETTERS}!#$%&()*+-;<=>?@^_\`{|}~`;

const blobId = (content: Buffer | undefined) =>
  content ? createHash('sha1').update(`blob ${content.length}\0`).update(content).digest('hex') : '0'.repeat(40);

/** A letter for its length, and then five digits of base 85 for every four bytes. */
function lineOf(bytes: Buffer): string {
  const padded = Buffer.concat([bytes], Math.ceil(bytes.length / 4) * 4);
  let line = LETTERS.charAt(bytes.length - 1);
  for (let at = 0; at < padded.length; at += 4)
    for (const power of [4, 3, 2, 1, 0]) line += DIGITS.charAt(Math.floor(padded.readUInt32BE(at) / 85 ** power) % 85);
  return line;
}

/** The lines that follow a patch's header, with the whole of the new content. Undefined stands for no file. */
export function binaryPatch(before: Buffer | undefined, after: Buffer | undefined): string[] {
  const packed = deflateSync(after ?? '');
  const lines = Array.from({ length: Math.ceil(packed.length / LETTERS.length) }, (_, i) =>
    lineOf(packed.subarray(i * LETTERS.length, (i + 1) * LETTERS.length)),
  );
  return [
    `index ${blobId(before)}..${blobId(after)}`,
    'GIT binary patch',
    `literal ${after?.length ?? 0}`,
    ...lines,
    '',
  ];
}
