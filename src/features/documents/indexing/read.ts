import { hash as digest } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { type Document, type NewChunk, type Readers, type Secrets, type Source, toFailure } from 'heddle/pack';
import { systemCode } from '../../../lib/errors.ts';
import type { Where } from '../place.ts';
import type { Facts } from '../shelf.ts';
import { HASH } from '../stamp.ts';
import { chunkDocument } from './chunk.ts';

/** A file that has to be looked at. */
export interface Job {
  readonly name: string;
  readonly path: string;
  readonly size: number;
  readonly stamp: string;
  readonly recipe: string;
  readonly before?: Facts;
  /** Whether reading the same content would give what the index has. */
  readonly holds: boolean;
}

export type Entry = Source<Facts> & { readonly chunks?: readonly NewChunk<Where>[] };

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
  { name, path, size, stamp, recipe, before, holds }: Job,
  { readers, secrets, password, signal }: Reading,
): Promise<Entry> {
  const { conditions } = readers;
  let hash: string | undefined;
  try {
    readers.checkSize(size);
    const bytes = await readFile(path, { signal });
    hash = digest(HASH, bytes);
    if (holds && before?.hash === hash) return { name, facts: { ...before, stamp } };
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
