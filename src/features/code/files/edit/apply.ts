import { HeddleError, type Secrets } from 'heddle/pack';
import { BOM, decode, encode } from '../../../../lib/decode.ts';
import { formatBytes } from '../../../../lib/format.ts';
import { lineEndOf, toLineFeeds } from '../../../../lib/line-ends.ts';
import { hasMarker } from '../../../../lib/secrets/marker.ts';
import { plainSpelling, withLookalikesEscaped } from '../../../../lib/spelling.ts';
import { encodeArgument } from '../encoding.ts';
import { Masked, toMarkers, toMasks } from '../masked-text.ts';
import { MAX_FILE_BYTES, type TextFile } from '../text-file.ts';
import { type Match, matches, startsLine, TIERS, type Tier } from './match.ts';
import { nearestLines } from './nearest-lines.ts';
import { withoutPastedNumbers } from './pasted-numbers.ts';
import { reindenter } from './reindent.ts';

export interface Edit {
  readonly old: string;
  readonly new: string;
  readonly all?: boolean;
  /** The whole lines to replace, from 0 and without the last, if they are already known. `old` is then not looked for. */
  readonly lines?: readonly [from: number, to: number];
}

export interface Replaced {
  readonly dropped?: string[];
  readonly count: number;
  readonly tier: Tier;
  /** Whether the file has hidden values, in which no match was looked for. */
  readonly skippedHidden?: boolean;
}

const MAX_PLACES_NAMED = 5;

/** Text that ends in the next line's indentation, and keeps it, says nothing about that line. */
function withoutOpenIndent(old: string, fresh: string): [old: string, fresh: string] {
  const last = old.slice(old.lastIndexOf('\n') + 1);
  const open = last !== old && /^[ \t]+$/.test(last) && fresh.endsWith(`\n${last}`);
  return open ? [old.slice(0, -last.length), fresh.slice(0, -last.length)] : [old, fresh];
}

/** The matches that do not overlap. One alone is still ambiguous if it overlaps another, as "aa" does in "aaa". */
function* chosen(text: string, old: string, tier: Tier, all: boolean, shown: string): Generator<Match> {
  const first: Match[] = [];
  let count = 0;
  let done = 0;
  for (const match of matches(text, old, tier)) {
    if (count++ < MAX_PLACES_NAMED) first.push(match);
    if (!all || match.start < done) continue;
    done = match.end;
    yield match;
  }
  if (all) return;
  if (count <= 1) return yield* first;

  const lines = [...new Set(first.map(({ start }) => text.slice(0, start).split(/\r\n?|\n/).length))];
  const where = `${lines.length > 1 ? 'lines' : 'line'} ${lines.join(', ')}${count > first.length ? ', …' : ''}`;
  const how = tier === 'exact' ? '' : `, ignoring ${tier}`;
  const advice = 'Include more of the text around it, or set "all" to true.';
  throw new HeddleError('ambiguous', `"old" occurs ${count} times in ${shown}${how} (${where}). ${advice}`);
}

/** Where a line starts, or the end of the text if it has no such line. */
function startOfLine(text: string, line: number): number {
  const breaks = /\r\n?|\n/g;
  for (let i = 0; i < line; i++) if (!breaks.test(text)) return text.length;
  return breaks.lastIndex;
}

/** The place of an edit's whole lines, and what goes there. A text that had no last line end gets none. */
function wholeLines(text: string, [from, to]: readonly [number, number], fresh: string): [Match, string] {
  const [start, end] = [startOfLine(text, from), startOfLine(text, to)];
  if (startsLine(text, end)) return [{ start, end }, fresh];
  return [{ start, end }, (start === end ? '\n' : '') + fresh.replace(/\n$/, '')];
}

function missed({ text, encoding, isGuessed, shown }: TextFile, old: string): HeddleError {
  const near = nearestLines(toLineFeeds(text), old);
  const looksTheSame = !matches(plainSpelling(text), plainSpelling(old), 'exact').next().done;
  const copy = looksTheSame
    ? `It differs only in spaces, accents or apostrophes that look the same. Copy them from these escapes:\n${withLookalikesEscaped(near ?? '')}`
    : `Copy the text exactly, without line numbers. The nearest lines are:\n${near}`;
  const advice = near
    ? copy
    : 'Nothing in it is close. Read the file, and copy the text exactly, without line numbers.';
  const guess = isGuessed ? `, read as ${encoding} (a guess, which "encoding" settles)` : '';
  return new HeddleError('no_match', `"old" does not occur in ${shown}${guess}. ${advice}`);
}

function checkSize(bytes: number, shown: string): void {
  if (bytes <= MAX_FILE_BYTES) return;
  const problem = `The edit would take ${shown} over the limit of ${formatBytes(MAX_FILE_BYTES)}`;
  throw new HeddleError('too_large', `${problem}. Make "new" shorter, or replace fewer places.`);
}

/** A text with an edit made at the strictest tier that matches, if any does. */
function replaceIn(
  text: string,
  edit: Edit,
  shown: string,
  masked?: Masked,
): (Replaced & { text: string }) | undefined {
  const usualEnd = lineEndOf(text) ?? '\n';
  const [known, given = edit.new] = edit.lines ? wholeLines(text, edit.lines, edit.new) : [];
  for (const tier of TIERS) {
    const [old, fresh] = tier === 'exact' ? [edit.old, given] : withoutOpenIndent(edit.old, edit.new);
    const lines = fresh.split('\n');
    let reindent: ReturnType<typeof reindenter> | undefined;
    const values: number[][] = [];
    let edited = '';
    let done = 0;
    let count = 0;
    for (const { start, end } of known ? [known] : chosen(text, old, tier, edit.all ?? false, shown)) {
      const matched = text.slice(start, end);
      const lineEnd = (lines.length > 1 && lineEndOf(matched)) || usualEnd;
      if (tier === 'indentation') reindent ??= reindenter(text, old, fresh);
      let replacement = '';
      let separator = '';
      for (const line of reindent?.(matched, startsLine(text, start)) ?? lines) {
        replacement += separator + line;
        separator = lineEnd;
        checkSize(edited.length + replacement.length, shown);
      }
      edited += text.slice(done, start) + replacement;
      if (masked) values.push(masked.valuesIn(done, start), masked.valuesFor(replacement, start, end, true));
      done = end;
      count++;
    }
    if (count === 0) continue;
    edited += text.slice(done);
    if (!masked) return { text: edited, count, tier };
    const restored = masked.restore(edited, [...values, masked.valuesIn(done)].flat());
    return { ...restored, count, tier, skippedHidden: masked.hasSecrets };
  }
  return undefined;
}

/** The edit is made in the text as the model sees it, so that a secret changes only if its marker is in "old" and not in "new". */
function replaceAround({ text, shown }: TextFile, masked: Masked, edit: Edit): ReturnType<typeof replaceIn> {
  if (!masked.hasSecrets && (hasMarker(text) || !hasMarker(edit.new))) return replaceIn(text, edit, shown);
  const edited = replaceIn(masked.text, { ...edit, old: toMasks(edit.old), new: toMasks(edit.new) }, shown, masked);
  // A model that wrote a value itself knows it, and may name it whole.
  return edited ?? (!hasMarker(edit.new) && masked.isNamedIn(edit.old) ? replaceIn(text, edit, shown) : undefined);
}

/** Whether most of what is not ASCII could not be decoded, which is more than a stray byte would explain. */
const isMostlyInvalid = (text: string) =>
  text.replace(/[^\uFFFD]+/g, '').length * 2 > text.replace(/\p{ASCII}+/gu, '').length;

/** The same edit made on the bytes, for a file whose text does not encode back to them, as with a stray byte. */
async function replaceBytes({ bytes, encoding, shown }: TextFile, edit: Edit): Promise<Buffer | undefined> {
  const [old, fresh] = await Promise.all([encode(edit.old, encoding), encode(edit.new, encoding)]);
  if (!old || !fresh) return undefined;
  const raw = { ...edit, old: old.toString('latin1'), new: fresh.toString('latin1') };
  const edited = replaceIn(bytes.toString('latin1'), raw, shown);
  return edited && Buffer.from(edited.text, 'latin1');
}

/** The file with an edit made, and every byte outside the matches as it was. */
export async function applyEdit(file: TextFile, given: Edit, secrets?: Secrets): Promise<Replaced & { bytes: Buffer }> {
  const { shown } = file;
  const masked = new Masked(file.text, secrets, file);
  const clean = (text: string) => toLineFeeds(text).toWellFormed();
  const edit = { ...given, old: clean(given.old), new: clean(given.new) };
  // Matching is done on text, because a letter of Shift_JIS or GBK may end in the byte of an ASCII one.
  const edited = replaceAround(file, masked, edit);
  const unnumbered = !edited && withoutPastedNumbers(edit, file.text);
  if (unnumbered) return applyEdit(file, unnumbered, secrets);
  if (!edited) throw missed({ ...file, text: masked.hasSecrets ? toMarkers(masked.text) : file.text }, edit.old);
  await encodeArgument('new', edit.new, file);

  const stored = (text: string) => encode(file.hasBom ? BOM + text : text, file.encoding);
  const isLossless = (await stored(file.text))?.equals(file.bytes);
  if (!isLossless && /\P{ASCII}/u.test(edit.new) && isMostlyInvalid(file.text)) {
    const problem = `${shown} is not in ${file.encoding}, so "new" would be stored as other letters`;
    throw new HeddleError('encoding', `${problem}. Read it with no "encoding" for a guess, and give the real one.`);
  }
  const bytes = isLossless ? await stored(edited.text) : await replaceBytes(file, edit);
  if (!bytes || !(isLossless || (await decode(bytes, file.encoding))?.text === edited.text)) {
    const problem = `${shown} has bytes that are not valid in ${file.encoding}, and this edit would damage them`;
    throw new HeddleError('encoding', `${problem}. Give the file's real "encoding", or match other text.`);
  }
  checkSize(bytes.length, shown);
  return { ...edited, bytes };
}
