import type { Secrets } from 'heddle/pack';
import { plural } from '../../../lib/format.ts';
import { toLineFeeds } from '../../../lib/line-ends.ts';
import { isNotebookName } from '../../../lib/notebook/cells.ts';
import { isSecretFile } from '../../../lib/secrets/files.ts';
import { firstNames } from '../tool.ts';
import { decodeFile } from './encoding.ts';
import { notebookText } from './notebook/text.ts';
import type { Search } from './search.ts';
import { MAX_FILE_BYTES, readBytes, statIfPresent } from './text-file.ts';

export const EXCERPT_LENGTH = 300;
/** What may be a line of a private key, which only the lines around it can tell. */
const KEY_LINE = /[A-Za-z\d+/]{40}/;
const FORMAT = [
  '--null',
  '--line-number',
  '--with-filename',
  '--no-heading',
  '--color=never',
  '--column',
  '--max-columns=5000000',
  '--max-columns-preview',
  '--crlf',
  '--smart-case',
  '--engine=auto',
];

export interface Hit {
  readonly real: string;
  /** As it is shown. */
  readonly path: string;
  readonly line: number;
  readonly text: string;
  /** Whether its line had a byte that is not UTF-8, or a line end that ripgrep does not know. */
  readonly isGarbled: boolean;
}

export interface Query {
  readonly pattern: string;
  readonly encoding?: string;
  readonly maxHits: number;
  readonly secrets?: Secrets;
}

/** A long line is cut to the part around its first match. `column` counts bytes from 1. */
function excerpt(line: string, column: number, secrets: Secrets | undefined): string {
  const slice = (from: number, to: number) => secrets?.slice(line, from, to) ?? line.slice(from, to);
  if (line.length <= EXCERPT_LENGTH) return slice(0, line.length);
  const start = Math.max(0, Buffer.from(line).toString('utf8', 0, column - 1).length - EXCERPT_LENGTH / 3);
  const end = start + EXCERPT_LENGTH;
  return `${start > 0 ? '…' : ''}${slice(start, end).toWellFormed()}${end < line.length ? '…' : ''}`;
}

/** An accented letter may be stored as one character or as several. Escapes and classes are left as they are. */
const inEitherForm = (pattern: string) =>
  pattern.replace(/\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]\\])*\]|(\p{L}\p{M}*)/gu, (part, letter?: string) => {
    const forms = new Set(letter ? [letter, letter.normalize('NFC'), letter.normalize('NFD')] : []);
    return forms.size > 1 ? `(?:${[...forms].join('|')})` : part;
  });

/** The lines that match, in the target or else in `input`. `isBinary` says that a match had no line to show. */
async function find(search: Search, { pattern, maxHits, secrets }: Query, input?: string) {
  const hits: Hit[] = [];
  const inspected = new Set<string>();
  for await (const record of search.records([...FORMAT, `--regexp=${inEitherForm(pattern)}`], '\n', input)) {
    const [, real, line, column, whole = ''] = /^([^\0]+)\0(\d+):(\d+):(.*?)\r?$/s.exec(record) ?? [];
    if (!real && record.includes('binary file matches')) return { hits, isBinary: true };
    const shown = real && (input === undefined ? search.admit(real) : real);
    if (!shown) continue;
    if (input === undefined && !inspected.has(real) && (isSecretFile(real) || KEY_LINE.test(whole))) {
      inspected.add(real);
      secrets?.inspect(real);
    }
    const [text, isGarbled] = [excerpt(whole, Number(column), secrets), /[\uFFFD\r]/.test(whole)];
    if (hits.push({ real, path: shown, line: Number(line), text, isGarbled }) === maxHits) break;
  }
  return { hits, isBinary: false };
}

// ripgrep takes every file for UTF-8, and ends a line only at "\n". The files that are otherwise are decoded here, as
// read_file does it, and their text is searched in place of their bytes. So are a notebook's cells.

const MAX_DECODED_FILES = 500;
const MAX_NAMED = 5;

/** No class matches a byte that is not valid UTF-8. */
const LIST_ODD_FILES = ['--files-with-matches', '--null', '--invert-match', '--regexp=^[^\\r]*\\r?$'];

const LIST_NOTEBOOKS = [
  '--files-with-matches',
  '--null',
  '--type-add=cells:*.ipynb',
  '--type=cells',
  '--regexp="cells"',
];

/** Whether a pattern can match a cell's line without matching that line as JSON has it. */
const meetsEscapes = (pattern: string) => /[$"^|]|\\[\\t]|\P{ASCII}/u.test(pattern.replace(/(?<!\\)\|/g, ''));

/** Whether a pattern can match a letter outside ASCII. If not, it finds the same in a file's bytes as in its text. */
const reachesPastAscii = (pattern: string) =>
  /\P{ASCII}|\.|\[\^|\\[wWSDpPxuU]/u.test(pattern.replace(/\\[^a-zA-Z]/g, ''));

async function filesToDecode(search: Search, pattern: string, hits: readonly Hit[]): Promise<Set<string>> {
  const paths = hits.filter(({ isGarbled, real }) => isGarbled || isNotebookName(real)).map(({ real }) => real);
  // One that is named may be UTF-16 or UTF-32, which ripgrep takes for binary.
  const stats = statIfPresent(search.target);
  if (stats?.isFile() && stats.size <= MAX_FILE_BYTES) paths.push(search.target);
  else if (reachesPastAscii(pattern))
    paths.push(...(await Array.fromAsync(search.records(LIST_ODD_FILES, '\0'))).sort());
  if (!stats?.isFile() && meetsEscapes(pattern))
    paths.push(...(await Array.fromAsync(search.records(LIST_NOTEBOOKS, '\0'))).filter(isNotebookName).sort());
  return new Set(paths);
}

async function decodeAll(search: Search, paths: Iterable<string>, { encoding, secrets }: Query) {
  const files: { real: string; shown: string; text: string; firstLine: number; guess?: string }[] = [];
  const skipped: string[] = [];
  let [room, firstLine] = [MAX_FILE_BYTES, 1];
  for (const real of paths) {
    const [shown, size] = [search.admit(real), statIfPresent(real)?.size];
    if (!shown || !size) continue;
    if (size > room || files.length === MAX_DECODED_FILES) {
      if (!isNotebookName(real)) skipped.push(shown);
      continue;
    }
    const decoded = await decodeFile(await readBytes(real, size), real, encoding);
    if (!decoded) continue;
    const view = notebookText(real, decoded.text);
    // A private key's lines are known only as a whole, which the JSON does not show.
    const cells = view && (secrets?.hide(view, real) ?? view);
    const isPlain = decoded.encoding === 'utf-8' && !decoded.isGuessed && !/\r(?!\n)|\uFFFD/.test(decoded.text);
    if (isPlain && cells === undefined) continue;
    const text = (cells ?? toLineFeeds(decoded.text)).replace(/\n?$/, '\n');
    files.push({ real, shown, text, firstLine, guess: decoded.isGuessed ? decoded.encoding : undefined });
    firstLine += text.split('\n').length - 1;
    room -= cells?.length ?? size;
  }
  return { files, skipped };
}

/** The lines that match, in no order, and what the caller should know of the files that had to be decoded. */
export async function matchingLines(search: Search, query: Query) {
  const { pattern } = query;
  const { hits: raw, isBinary } = await find(search, query);
  const { files, skipped } = await decodeAll(search, await filesToDecode(search, pattern, raw), query);
  const decoded = new Set(files.map(({ real }) => real));
  const hits = raw.filter(({ real }) => !decoded.has(real));
  if (files.length > 0) {
    for (const hit of (await find(search, query, files.map(({ text }) => text).join(''))).hits) {
      const file = files.findLast(({ firstLine }) => firstLine <= hit.line);
      if (file) hits.push({ ...hit, real: file.real, path: file.shown, line: hit.line - file.firstLine + 1 });
    }
  }

  // A wrong guess garbles the lines that are shown, and hides a word that is not ASCII.
  const matched = new Set(hits.filter(({ text }) => /\P{ASCII}/u.test(text)).map(({ real }) => real));
  const guesses = files
    .filter(({ real, guess }) => guess && (matched.has(real) || /\P{ASCII}|\\[pxuU]/u.test(pattern)))
    .map(({ shown, guess }) => `${shown} (${guess})`);
  const notes = [
    guesses.length > 0 &&
      `Searched in a guessed encoding: ${firstNames(guesses, MAX_NAMED)}. If that is wrong, give "encoding".`,
    skipped.length > 0 &&
      `In ${plural(skipped.length, 'file')}, text that is not UTF-8 was not searched: ${firstNames(skipped, MAX_NAMED)}. A search decodes up to ${MAX_DECODED_FILES} files and 20 MB, so narrow it.`,
  ];
  return { hits, isBinary, note: notes.filter(Boolean).join(' ') || undefined };
}
