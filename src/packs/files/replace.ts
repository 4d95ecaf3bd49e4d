import { HeddleError } from '../../kernel/index.ts';
import { decode, type Encoding, encode, lineEndOf, toLineFeeds } from '../../text/encoding.ts';
import { formatBytes } from '../../text/format.ts';
import { type Match, matches, startsLine, TIERS, type Tier } from './match.ts';
import { nearestLines } from './nearest.ts';
import { reindenter } from './reindent.ts';
import { MOST_FILE_BYTES, type TextFile } from './text-file.ts';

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

export interface Edit {
  readonly old: string;
  readonly new: string;
  readonly all?: boolean;
}

interface Edited {
  readonly bytes: Buffer;
  readonly count: number;
  readonly tier: Tier;
}

const MOST_PLACES_NAMED = 5;

/** Text that ends in the next line's indentation, and keeps it, says nothing about that line. */
function withoutOpenIndent(old: string, fresh: string): [old: string, fresh: string] {
  const last = old.slice(old.lastIndexOf('\n') + 1);
  const open = last !== old && /^[ \t]+$/.test(last) && fresh.endsWith(`\n${last}`);
  return open ? [old.slice(0, -last.length), fresh.slice(0, -last.length)] : [old, fresh];
}

/** The matches that do not overlap. One alone is still ambiguous if it overlaps another, as "aa" does in "aaa". */
function* chosen(units: string, old: string, tier: Tier, all: boolean, shown: string): Generator<Match> {
  const first: Match[] = [];
  let count = 0;
  let done = 0;
  for (const match of matches(units, old, tier)) {
    if (count++ < MOST_PLACES_NAMED) first.push(match);
    if (!all || match.start < done) continue;
    done = match.end;
    yield match;
  }
  if (all) return;
  if (count <= 1) return yield* first;

  const lines = [...new Set(first.map(({ start }) => units.slice(0, start).split(/\r\n?|\n/).length))];
  const where = `${lines.length > 1 ? 'lines' : 'line'} ${lines.join(', ')}${count > first.length ? ', …' : ''}`;
  const how = tier === 'exact' ? '' : `, ignoring ${tier}`;
  const advice = 'Include more of the text around it, or set "all" to true.';
  throw new HeddleError('ambiguous', `"old" occurs ${count} times in ${shown}${how} (${where}). ${advice}`);
}

async function missed({ bytes, encoding }: TextFile, old: string, shown: string): Promise<HeddleError> {
  const near = nearestLines(toLineFeeds(await decode(bytes, encoding)), toLineFeeds(old));
  const advice = near
    ? `Copy the text exactly, without line numbers. The nearest lines are:\n${near}`
    : 'Nothing in it is close. Read the file, and copy the text exactly.';
  return new HeddleError('no_match', `"old" does not occur in ${shown}. ${advice}`);
}

/** The file with an edit made at the strictest tier that matches, and every byte outside the matches as it was. */
export async function applyEdit(file: TextFile, edit: Edit, shown: string): Promise<Edited> {
  const { encoding } = file;
  const needle = await unitsOf(edit.old, encoding);
  if (!needle) throw await missed(file, edit.old, shown);
  const replacement = await unitsOf(edit.new, encoding);
  if (replacement === undefined) {
    const problem = `${shown} is saved as ${encoding.name}, which lacks a character in "new"`;
    throw new HeddleError('encoding', `${problem}. Use other characters, or replace the file with write_file.`);
  }
  const body = file.bytes.subarray(encoding.mark.length);
  const units = toUnits(body, encoding);
  const unitBytes = isWide(encoding) ? 2 : 1;
  const usualEnd = lineEndOf(units) ?? '\n';
  const checkSize = (bytes: number) => {
    if (bytes <= MOST_FILE_BYTES) return;
    const problem = `The edit would take ${shown} over the limit of ${formatBytes(MOST_FILE_BYTES)}`;
    throw new HeddleError('too_large', `${problem}. Make "new" shorter, or replace fewer places.`);
  };

  for (const tier of TIERS) {
    const [old, fresh] = tier === 'exact' ? [needle, replacement] : withoutOpenIndent(needle, replacement);
    const lines = fresh.split('\n');
    let reindent: ReturnType<typeof reindenter> | undefined;
    let edited = '';
    let done = 0;
    let count = 0;
    for (const { start, end } of chosen(units, old, tier, edit.all ?? false, shown)) {
      const matched = units.slice(start, end);
      const lineEnd = (lines.length > 1 && lineEndOf(matched)) || usualEnd;
      if (tier === 'indentation') reindent ??= reindenter(units, old, fresh);
      edited += units.slice(done, start);
      let separator = '';
      for (const line of reindent?.(matched, startsLine(units, start)) ?? lines) {
        edited += separator + line;
        separator = lineEnd;
        checkSize(edited.length * unitBytes);
      }
      done = end;
      count++;
    }
    if (count === 0) continue;
    const bytes = Buffer.concat([encoding.mark, fromUnits(edited, encoding), body.subarray(done * unitBytes)]);
    checkSize(bytes.length);
    return { bytes, count, tier };
  }
  throw await missed(file, edit.old, shown);
}
