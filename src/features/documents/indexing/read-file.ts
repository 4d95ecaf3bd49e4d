import { hash as hashOf } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { type Document, type NewSource, type Readers, type Secrets, toFailure } from 'heddle/pack';
import { systemCode } from '../../../lib/errors.ts';
import type { FigurePlace } from '../../../lib/figures.ts';
import { type Facts, HASH, readerOf } from '../indexed-file.ts';
import type { Where } from '../location.ts';
import { chunkDocument } from './chunk.ts';
import { PASSED_OVER, pictureKey, placesIn, withDescriptions } from './descriptions.ts';
import type { PendingFile } from './survey.ts';

export type Entry = NewSource<Facts, Where>;

/** Other binary files are passed over in silence. */
const MEANT_AS_TEXT = /\.(txt|md|csv|tsv|html?|jsonl)$/i;

const SYSTEM_FAULTS: Readonly<Record<string, string>> = {
  EACCES: 'It may not be read by this user. Change its permissions.',
  ENOENT: 'It disappeared while it was being indexed.',
};

interface Reading {
  readonly readers: Readers;
  readonly secrets: Secrets;
  /** By the picture's key. */
  readonly descriptions: ReadonlyMap<string, string>;
  readonly password: string | undefined;
  readonly signal: AbortSignal;
}

/** The text is hidden as a whole, since a private key may run over several blocks. */
function withoutSecrets(document: Document, path: string, secrets: Secrets): Document {
  const whole = document.blocks.map(({ text }) => text).join('\n');
  const hidden = secrets.hide(whole, path);
  if (hidden === whole) return document;
  const lines = hidden.split('\n');
  let next = 0;
  const blocks = document.blocks.map((block) => {
    const first = next;
    next += block.text.split('\n').length;
    return { ...block, text: lines.slice(first, next).join('\n'), header: block.header && secrets.hide(block.header) };
  });
  return { ...document, title: document.title && secrets.hide(document.title), blocks };
}

/** The keys of those of a changed file's pictures that have been described before. */
async function knownPictures(
  places: ReadonlyMap<string, FigurePlace>,
  file: Parameters<Readers['read']>[0],
  { readers, descriptions, signal }: Reading,
) {
  const pictures: Record<string, string> = {};
  for (const [name, place] of places) {
    const key = await readers.picture(file, place, signal).then(pictureKey, () => signal.throwIfAborted());
    if (key && descriptions.has(key)) pictures[name] = key;
  }
  return pictures;
}

/** The facts of a file that keeps the passages of an earlier reading, because it cannot be read as well now. */
function keptFacts(
  { isDue: _, reread: _reread, ...before }: Facts,
  { stamp, recipe }: PendingFile,
  conditions: string,
  reason: string,
): Facts {
  if (readerOf(before.recipe) !== readerOf(recipe)) return { ...before, stamp, reread: { recipe, conditions, reason } };
  return { ...before, stamp, recipe, conditions: undefined };
}

/** What to store for a file. Whatever is wrong with the file becomes its fault, and is not thrown. */
export async function readEntry(pending: PendingFile, reading: Reading): Promise<Entry> {
  const { name, path, size, stamp, recipe, before, isReusable } = pending;
  const { readers, secrets, descriptions, password, signal } = reading;
  const { conditions } = readers;
  let hash: string | undefined;
  const wasRead = () =>
    before && !before.fault && (before.stamp === stamp || (hash !== undefined && before.hash === hash));
  // Only Heddle has changed, so what it read before must not be lost.
  const isUpgrade = () => wasRead() && before?.recipe !== recipe;
  try {
    readers.checkSize(size);
    const bytes = await readFile(path, { signal });
    hash = hashOf(HASH, bytes);
    if (isReusable && before?.hash === hash) return { name, facts: { ...before, stamp } };
    const file = { name: basename(name), bytes, password };
    const read = await readers.read(file, signal);
    const { gaps } = read;
    if (before && isUpgrade() && !before.gaps && gaps && /tesseract/i.test(gaps))
      return { name, facts: keptFacts(before, pending, conditions, `It can now be read only in part: ${gaps}.`) };

    const places = placesIn(read.blocks);
    const isSame = before?.hash === hash && readerOf(before.recipe) === readerOf(recipe);
    const pictures = before?.pictures && (isSame ? before.pictures : await knownPictures(places, file, reading));
    const said = new Map<string, string>();
    for (const [place, key] of Object.entries(pictures ?? {})) {
      const description = key === PASSED_OVER ? '' : descriptions.get(key);
      if (description !== undefined) said.set(place, description);
    }
    const figures = [...places.keys()].filter((place) => !said.has(place)).length;
    const document = withoutSecrets(withDescriptions(read, said), path, secrets);
    const { title } = document;
    return {
      name,
      facts: {
        stamp,
        hash,
        recipe,
        ...(title && { title }),
        ...(gaps && { gaps, conditions }),
        ...(figures > 0 && { figures }),
        ...(pictures && { pictures }),
      },
      chunks: chunkDocument(document, basename(name)),
    };
  } catch (error) {
    signal.throwIfAborted();
    const { code, reason: cause } = toFailure(error);
    const reason = code === 'error' ? (SYSTEM_FAULTS[systemCode(error) ?? ''] ?? `It cannot be read: ${cause}`) : cause;
    // An encrypted one was opened with a password before, which is not to be had now.
    if (before && (isUpgrade() || (code === 'encrypted' && wasRead())))
      return { name, facts: keptFacts(before, pending, conditions, reason) };
    const isMisnamed = code === 'binary' && MEANT_AS_TEXT.test(name);
    const fault = { code: code === 'error' ? 'unreadable' : isMisnamed ? 'corrupt' : code, reason };
    return { name, facts: { stamp, hash, recipe, fault, conditions }, chunks: [] };
  }
}
