import { hash as hashOf } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { type Document, type NewSource, type Readers, type Secrets, toFailure } from 'heddle/pack';
import { systemCode } from '../../../lib/errors.ts';
import { type Facts, HASH } from '../indexed-file.ts';
import type { Where } from '../location.ts';
import { chunkDocument } from './chunk.ts';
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

/** What to store for a file. Whatever is wrong with the file becomes its fault, and is not thrown. */
export async function readEntry(
  { name, path, size, stamp, recipe, before, isReusable }: PendingFile,
  { readers, secrets, password, signal }: Reading,
): Promise<Entry> {
  const { conditions } = readers;
  let hash: string | undefined;
  try {
    readers.checkSize(size);
    const bytes = await readFile(path, { signal });
    hash = hashOf(HASH, bytes);
    if (isReusable && before?.hash === hash) return { name, facts: { ...before, stamp } };
    const document = await readers.read({ name: basename(name), bytes, password }, signal);
    const { gaps } = document;
    return {
      name,
      facts: { stamp, hash, recipe, ...(gaps && { gaps, conditions }) },
      chunks: chunkDocument(withoutSecrets(document, path, secrets), basename(name)),
    };
  } catch (error) {
    signal.throwIfAborted();
    const { code, reason } = toFailure(error);
    // It was opened with a password before, which is not to be had now.
    if (code === 'encrypted' && before && before.hash === hash && !before.fault)
      return { name, facts: { ...before, stamp, recipe, conditions: undefined } };
    const isMisnamed = code === 'binary' && MEANT_AS_TEXT.test(name);
    const fault =
      code === 'error'
        ? { code: 'unreadable', reason: SYSTEM_FAULTS[systemCode(error) ?? ''] ?? `It cannot be read: ${reason}` }
        : { code: isMisnamed ? 'corrupt' : code, reason };
    return { name, facts: { stamp, hash, recipe, fault, conditions }, chunks: [] };
  }
}
