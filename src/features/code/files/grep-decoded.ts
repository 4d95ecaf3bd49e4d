import { plural } from '../../../lib/format.ts';
import { toLineFeeds } from '../../../lib/line-ends.ts';
import { decodeFile } from './encoding.ts';
import type { Hit, Search } from './ripgrep.ts';
import { MAX_FILE_BYTES, readBytes, statIfPresent } from './text-file.ts';

// ripgrep takes every file for UTF-8, and ends a line only at "\n". The files that are otherwise are decoded here, as
// read_file does it, and their text is searched in place of their bytes.

const MAX_FILES = 500;
const MAX_NAMED = 5;

/** No class matches a byte that is not valid UTF-8. */
const LIST_ODD_FILES = ['--files-with-matches', '--null', '--invert-match', '--regexp=^[^\\r]*\\r?$'];

/** Whether a pattern can match a letter outside ASCII. If not, it finds the same in a file's bytes as in its text. */
const reachesPastAscii = (pattern: string) =>
  /\P{ASCII}|\.|\[\^|\\[wWSDpPxuU]/u.test(pattern.replace(/\\[^a-zA-Z]/g, ''));

const named = (names: readonly string[]) =>
  names.slice(0, MAX_NAMED).join(', ') + (names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : '');

async function suspects(search: Search, pattern: string, hits: readonly Hit[]): Promise<Set<string>> {
  const paths = hits.filter(({ isGarbled }) => isGarbled).map(({ real }) => real);
  // One that is named may be UTF-16 or UTF-32, which ripgrep takes for binary.
  const stats = statIfPresent(search.target);
  if (stats?.isFile() && stats.size <= MAX_FILE_BYTES) paths.push(search.target);
  else if (reachesPastAscii(pattern))
    paths.push(...(await Array.fromAsync(search.records(LIST_ODD_FILES, '\0'))).sort());
  return new Set(paths);
}

async function decodeAll(search: Search, paths: Iterable<string>, encoding: string | undefined) {
  const files: { real: string; shown: string; text: string; firstLine: number; guess?: string }[] = [];
  const skipped: string[] = [];
  let [room, firstLine] = [MAX_FILE_BYTES, 1];
  for (const real of paths) {
    const [shown, size] = [search.admit(real), statIfPresent(real)?.size];
    if (!shown || !size) continue;
    if (size > room || files.length === MAX_FILES) {
      skipped.push(shown);
      continue;
    }
    const decoded = await decodeFile(await readBytes(real, size), real, encoding);
    if (!decoded || (decoded.encoding === 'utf-8' && !decoded.isGuessed && !/\r(?!\n)|\uFFFD/.test(decoded.text)))
      continue;
    const text = toLineFeeds(decoded.text).replace(/\n?$/, '\n');
    files.push({ real, shown, text, firstLine, guess: decoded.isGuessed ? decoded.encoding : undefined });
    firstLine += text.split('\n').length - 1;
    room -= size;
  }
  return { files, skipped };
}

/** The hits in files' bytes, put right for the files that had to be decoded, and what the caller should know of those. */
export async function withDecoded(
  search: Search,
  { pattern, encoding }: { readonly pattern: string; readonly encoding?: string },
  raw: readonly Hit[],
): Promise<{ hits: Hit[]; note?: string }> {
  const { files, skipped } = await decodeAll(search, await suspects(search, pattern, raw), encoding);
  const decoded = new Set(files.map(({ real }) => real));
  const hits = raw.filter(({ real }) => !decoded.has(real));
  if (files.length > 0) {
    for (const hit of (await search.find(pattern, files.map(({ text }) => text).join(''))).hits) {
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
    guesses.length > 0 && `Searched in a guessed encoding: ${named(guesses)}. If that is wrong, give "encoding".`,
    skipped.length > 0 &&
      `In ${plural(skipped.length, 'file')}, text that is not UTF-8 was not searched: ${named(skipped)}. A search decodes up to ${MAX_FILES} files and 20 MB, so narrow it.`,
  ];
  return { hits, note: notes.filter(Boolean).join(' ') || undefined };
}
