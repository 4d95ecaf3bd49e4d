// What the index keeps about a file: its name there, and the facts by which a change is noticed.

import { hash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { hostname } from 'node:os';
import { relative, resolve, sep } from 'node:path';
import { type Context, HeddleError, type SourceFilter } from 'heddle/pack';
import { tryRead } from '../../lib/file-system.ts';
import { expandHome, isInside, realPath } from '../../lib/paths.ts';
import { asSpelledOnDisk } from '../../lib/spelling.ts';

// A source's name has forward slashes. In a workspace's own index it is the file's real path. In a named collection it
// is the path from the workspace, as in "./docs/a.md", and the workspace itself is ".". This is a storage format.

export const toName = (path: string): string => path.replaceAll(sep, '/');

export const isPortable = (name: string): boolean => name.startsWith('.');

export const fromRelative = (path: string) => (path === '' || path === '.' ? '.' : `./${toName(path)}`);

/** The name in a named collection for a real path. Undefined if it is outside the workspace. */
export const portableName = (path: string, workspace: string | null): string | undefined =>
  workspace !== null && isInside(workspace, path) ? fromRelative(relative(workspace, path)) : undefined;

/** A person's path starts from their folder, or else from the workspace, as the paths in results do. */
export function realNameFor(path: string, ctx: Context): string {
  if (path.includes('\0')) throw new HeddleError('invalid_input', 'A path cannot hold a NUL character.');
  const expanded = expandHome(path);
  const starts = [ctx.caller === 'cli' ? ctx.cwd : [], ctx.place.workspace ?? []].flat();
  const candidates = starts.map((start) => asSpelledOnDisk(resolve(start, expanded)));
  return toName(realPath(candidates.find((candidate) => existsSync(candidate)) ?? candidates.at(-1) ?? expanded));
}

/** The filter for these files and folders. */
export const under = (names: readonly string[]): SourceFilter =>
  names.flatMap((name) => [name, name.endsWith('/') ? name : `${name}/`]);

/** What the index keeps about a file. This is a storage format. */
export interface Facts {
  /** From `stampOf`. While it holds, the file is not opened. */
  readonly stamp: string;
  /** In a named collection: the stamp of this content in each checkout that has indexed it, oldest first. */
  readonly copies?: Readonly<Record<string, string>>;
  readonly hash?: string;
  /** The versions of the reader, the chunker and the tokeniser. */
  readonly recipe: string;
  /** Why the file has no passages. */
  readonly fault?: { readonly code: string; readonly reason: string };
  readonly gaps?: string;
  /** For a file with a fault or gaps, `Readers.conditions` at the time. */
  readonly conditions?: string;
  readonly title?: string;
  /** How many of its figures have no description. */
  readonly figures?: number;
  /** The key of each figure that has been described or passed over, by its place, such as "page 3". */
  readonly pictures?: Readonly<Record<string, string>>;
  /** Set if it must be read again though it has not changed. */
  readonly isDue?: true;
  /** Set if its passages are an older reader's, because this try to read it again failed. */
  readonly reread?: { readonly recipe: string; readonly conditions: string; readonly reason: string };
}

/** A file that turned out to be binary is remembered, so that it is not opened again, but never shown. */
export const isDocument = ({ fault }: Facts): boolean => fault?.code !== 'binary';

export function problemOf({ fault, gaps, reread }: Facts): Facts['fault'] {
  if (reread)
    return {
      code: 'outdated',
      reason: `It keeps the text of an older reader, which may have misread it. ${reread.reason}`,
    };
  return gaps ? { code: 'partial', reason: `It was read in part: ${gaps}.` } : fault;
}

/** The reader's name and version, as in "pdf@2". */
export const readerOf = (recipe: string): string => recipe.replace(/ \S*$/, '');

/** Whether a file's passages come from before its present reader. A collection may hold a newer Heddle's. */
export function isOlderReading({ recipe }: Facts, present: string | undefined): boolean {
  const [[name, version], [nameNow, versionNow]] = [readerOf(recipe).split('@'), present?.split('@') ?? []];
  return name === nameNow ? Number(version) < Number(versionNow) : name === 'text' && versionNow !== undefined;
}

export const HASH = 'sha256';

/** What changes whenever a file's content does, even if its size and time are put back. Undefined if it is gone. */
export function stampOf(path: string | undefined): { stamp: string; size: number } | undefined {
  const stats = path === undefined ? undefined : tryRead(() => statSync(path, { bigint: true }));
  if (!stats?.isFile()) return undefined;
  return { stamp: `${stats.size} ${stats.mtimeNs} ${stats.ctimeNs}`, size: Number(stats.size) };
}

export const hasSize = ({ stamp }: Facts, size: number | undefined): boolean => stamp.startsWith(`${size} `);

/** The part of a stamp that moving the file leaves as it was. */
export const sizeAndTime = (stamp: string): string => stamp.replace(/ \d+$/, '');

// A file of a named collection has a copy in each person's checkout, with a stamp of its own.

/** A checkout that is forgotten only has to hash its files again. */
const MAX_COPIES = 8;

/** Tells this workspace, of this person on this machine, from the others that use a collection. */
export const checkoutOf = ({ home, place }: Context): string =>
  `c${hash('sha256', JSON.stringify([hostname(), home, place.workspace]), 'base64url').slice(0, 10)}`;

/** Records this checkout's copy, and keeps the others for as long as the content is the same. */
export function withCopy(facts: Facts, before: Facts | undefined, checkout: string): Facts {
  const others = Object.entries((before?.hash === facts.hash && before?.copies) || {}).filter(
    ([id]) => id !== checkout,
  );
  return { ...facts, copies: Object.fromEntries([...others, [checkout, facts.stamp]].slice(-MAX_COPIES)) };
}
