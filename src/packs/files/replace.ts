import { HeddleError } from '../../kernel/index.ts';
import { type Encoding, encode, lineEndOf, toLineFeeds } from '../../text/encoding.ts';
import type { TextFile } from './text-file.ts';

// Edits work on a file's code units, one to a character, and never on decoded text. Bytes that
// are not valid in the encoding therefore come through unchanged.

const isWide = ({ name }: Encoding) => name.startsWith('utf-16');

function toUnits(bytes: Buffer, encoding: Encoding): string {
  if (!isWide(encoding)) return bytes.toString('latin1');
  const even = Buffer.from(bytes.subarray(0, bytes.length & ~1));
  return (encoding.name === 'utf-16be' ? even.swap16() : even).toString('utf16le');
}

function fromUnits(units: string, encoding: Encoding): Buffer {
  if (!isWide(encoding)) return Buffer.from(units, 'latin1');
  const bytes = Buffer.from(units, 'utf16le');
  return encoding.name === 'utf-16be' ? bytes.swap16() : bytes;
}

async function unitsOf(text: string, encoding: Encoding): Promise<string | undefined> {
  const bytes = await encode(toLineFeeds(text), encoding);
  return bytes && toUnits(bytes, encoding);
}

/** Where `needle` occurs, whatever line ends the haystack has. The places do not overlap. */
function occurrences(haystack: string, needle: string): [start: number, end: number][] {
  const plain = toLineFeeds(haystack);
  let plainIndex = 0;
  let index = 0;
  const advanceTo = (target: number, from = plainIndex, at = index) => {
    let position = at;
    for (let i = from; i < target; i++) position += haystack.startsWith('\r\n', position) ? 2 : 1;
    return position;
  };
  const found: [number, number][] = [];
  for (let at = plain.indexOf(needle); at !== -1; at = plain.indexOf(needle, at + needle.length)) {
    index = advanceTo(at);
    plainIndex = at;
    found.push([index, advanceTo(at + needle.length)]);
  }
  return found;
}

export interface Edit {
  readonly old: string;
  readonly new: string;
  readonly all?: boolean;
}

/** The file with an edit made, and every byte outside the matches as it was. */
export async function applyEdit(file: TextFile, edit: Edit, shown: string): Promise<{ bytes: Buffer; count: number }> {
  const { encoding } = file;
  const body = file.bytes.subarray(encoding.mark.length);
  const units = toUnits(body, encoding);
  const needle = await unitsOf(edit.old, encoding);
  const places = needle ? occurrences(units, needle) : [];
  if (places.length === 0) {
    throw new HeddleError('no_match', `"old" does not occur in ${shown}. Read the file, and copy the text exactly.`);
  }
  // A lone match is still ambiguous if it overlaps another, as "aa" does in "aaa".
  const plain = toLineFeeds(units);
  if (!edit.all && needle && plain.includes(needle, plain.indexOf(needle) + 1)) {
    const advice = 'Include more of the text around it, or set "all" to true.';
    throw new HeddleError('ambiguous', `"old" occurs ${Math.max(2, places.length)} times in ${shown}. ${advice}`);
  }
  const replacement = await unitsOf(edit.new, encoding);
  if (replacement === undefined) {
    const problem = `${shown} is saved as ${encoding.name}, which lacks a character in "new"`;
    throw new HeddleError('encoding', `${problem}. Use other characters, or replace the file with write_file.`);
  }

  const usualEnd = lineEndOf(units) ?? '\n';
  const pieces: string[] = [];
  let done = 0;
  for (const [start, end] of places) {
    const lineEnd = lineEndOf(units.slice(start, end)) ?? usualEnd;
    pieces.push(units.slice(done, start), replacement.replaceAll('\n', lineEnd));
    done = end;
  }
  const edited = fromUnits(pieces.join(''), encoding);
  const rest = body.subarray(done * (isWide(encoding) ? 2 : 1));
  return { bytes: Buffer.concat([encoding.mark, edited, rest]), count: places.length };
}
