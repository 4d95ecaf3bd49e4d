import { hash } from 'node:crypto';
import { statSync } from 'node:fs';
import { dirname, isAbsolute, resolve } from 'node:path';
import { type Context, configure, type Layer } from 'heddle/pack';
import type * as z from 'zod';
import { readBounded } from '../../../lib/bounded-file.ts';
import { expandHome } from '../../../lib/paths.ts';
import { packSettings } from './settings.ts';

/** A line of `[packs.load]`. */
export interface Entry {
  readonly name: string;
  /** A version, a tarball's full path with its digest, or a folder's full path. */
  readonly source: string;
  readonly kind: 'npm' | 'tarball' | 'folder';
  /** The file that names it. */
  readonly file: string;
}

export const isPath = (text: string): boolean => /^[.~]/.test(text) || isAbsolute(text);

export const TARBALL = /\.(tgz|tar\.gz|tar)$/i;
export const MAX_TARBALL_MEGABYTES = 200;
const TARBALL_DIGEST = /#[\da-f]{12}$/;

export const digestOf = (tarball: string): string =>
  hash('sha256', readBounded(tarball, MAX_TARBALL_MEGABYTES)).slice(0, 12);

export const fileOf = ({ source }: Pick<Entry, 'source'>): string => source.replace(TARBALL_DIGEST, '');

/** What one source says of packs. Throws if it is untrusted or invalid. */
export const packsIn = (layer: Layer) =>
  configure([packSettings], [{ ...layer, values: { packs: layer.values.packs } }]).values.packs as z.output<
    typeof packSettings.schema
  >;

export function entriesIn(layer: Layer, { place, cwd }: Context): Entry[] {
  const file = layer.origin([]);
  const base = dirname(resolve(place.workspace ?? cwd, file));
  return Object.entries(packsIn(layer).load).map(([name, source]): Entry => {
    const path = resolve(base, expandHome(source));
    const isTarball =
      TARBALL_DIGEST.test(source) ||
      (TARBALL.test(source) && !statSync(path, { throwIfNoEntry: false })?.isDirectory());
    if (isTarball) return { name, source: path, kind: 'tarball', file };
    return isPath(source) ? { name, source: path, kind: 'folder', file } : { name, source, kind: 'npm', file };
  });
}

/** Of two entries with one name, the later. */
export const strongest = (entries: readonly Entry[]): Entry[] => [
  ...new Map(entries.map((entry) => [entry.name, entry])).values(),
];

/** Each version or digest has an installation of its own, so the one write of the settings is what switches to an upgrade. */
export const installationOf = ({ name, source }: Pick<Entry, 'name' | 'source'>): string =>
  `pack-${name.replace(/[^\w-]/g, '')}-${hash('sha256', `${name} ${TARBALL_DIGEST.exec(source)?.[0] ?? source}`).slice(0, 12)}`;

export const quoted = (word: string): string =>
  /^[\w@./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** The command that adds an entry's pack afresh. */
export function addAgain({ name, source, kind }: Entry): string {
  return `heddle packs add ${quoted(kind === 'npm' ? `${name}@${source}` : fileOf({ source }))}`;
}
