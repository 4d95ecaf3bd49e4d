import { hash } from 'node:crypto';
import { statSync } from 'node:fs';
import { dirname, isAbsolute, resolve } from 'node:path';
import { type Context, configureOnly, HeddleError, type Layer } from 'heddle/pack';
import type * as z from 'zod';
import { readBounded } from '../../../lib/bounded-file.ts';
import { expandHome, realPath } from '../../../lib/paths.ts';
import { packSettings } from './added.ts';
import { PACKAGE_NAME } from './manifest.ts';

// Where a pack comes from: as a line of the settings has it, and as a person names it to `packs add`.

/** A line of `[packs.load]`. */
export interface Entry {
  readonly name: string;
  /** A version, a tarball's full path with its digest, or a folder's full path. */
  readonly source: string;
  readonly kind: 'npm' | 'tarball' | 'folder';
  /** The file that names it. */
  readonly file: string;
}

const isPath = (text: string): boolean => /^[.~]/.test(text) || isAbsolute(text);

const TARBALL = /\.(tgz|tar\.gz|tar)$/i;
const MAX_TARBALL_MEGABYTES = 200;
const TARBALL_DIGEST = /#[\da-f]{12}$/;

export const tarballDigest = (tarball: string): string =>
  hash('sha256', readBounded(tarball, MAX_TARBALL_MEGABYTES)).slice(0, 12);

export const withoutDigest = ({ source }: Pick<Entry, 'source'>): string => source.replace(TARBALL_DIGEST, '');

/** What one source says of packs. Throws if it is untrusted or invalid. */
export const packsIn = (layer: Layer) =>
  configureOnly([packSettings], [layer]).values.packs as z.output<typeof packSettings.schema>;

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

/** Each pack that the settings name now. Throws if they are untrusted or invalid. */
export const entriesOf = async (ctx: Context): Promise<Entry[]> =>
  (await ctx.layers()).flatMap((layer) => entriesIn(layer, ctx));

/** Each version or digest has an installation of its own, so the one write of the settings is what switches to an upgrade. */
export const installationOf = ({ name, source }: Pick<Entry, 'name' | 'source'>): string =>
  `pack-${name.replace(/[^\w-]/g, '')}-${hash('sha256', `${name} ${TARBALL_DIGEST.exec(source)?.[0] ?? source}`).slice(0, 12)}`;

export const quoted = (word: string): string =>
  /^[\w@./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** The command that adds an entry's pack afresh. */
export function addAgain({ name, source, kind }: Entry): string {
  return `heddle packs add ${quoted(kind === 'npm' ? `${name}@${source}` : withoutDigest({ source }))}`;
}

export type Spec =
  { readonly name: string; readonly range: string } | { readonly tarball: string } | { readonly folder: string };

/** A version, a range or a tag. Nothing here can be an address, a repository or a path. */
const RANGE = /^[\w^~<>=*][\w.+^~<>=*| -]*$/;

const invalid = (problem: string) => new HeddleError('invalid_input', problem);

function parsePath(path: string): Spec {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw invalid(`${path} does not exist.`);
  if (stats.isDirectory()) return { folder: realPath(path) };
  if (!stats.isFile() || !TARBALL.test(path))
    throw invalid(`${path} is neither a folder nor a tarball. Name the pack's folder, or what "npm pack" makes of it.`);
  if (stats.size > MAX_TARBALL_MEGABYTES * 1e6)
    throw invalid(`${path} is over the limit of ${MAX_TARBALL_MEGABYTES} MB.`);
  return { tarball: realPath(path) };
}

export function parseSpec(text: string, { cwd }: Context): Spec {
  if (/\p{Cc}/u.test(text)) throw invalid(`${JSON.stringify(text)} has a control character in it. Type it again.`);
  const path = resolve(cwd, expandHome(text));
  const isAddress = /^[a-z+]{2,}:/i.test(text);
  if (!isAddress && (isPath(text) || TARBALL.test(text) || /^[^@].*[/\\]/.test(text))) return parsePath(path);

  const [, name = '', range = 'latest'] = /^(@?[^@]*)(?:@(.+))?$/.exec(text) ?? [];
  if (!PACKAGE_NAME.test(name) || !RANGE.test(range)) {
    throw invalid(
      `"${text}" is not an npm name (such as name or name@1.2.0), a tarball, or a folder (such as ./name).`,
    );
  }
  if (name.toLowerCase() === 'heddle') throw invalid('"heddle" is not a pack.');
  // With --yes, a forgotten "./" would otherwise run whatever a stranger has published under the folder's name.
  if (text === name && statSync(resolve(path, 'package.json'), { throwIfNoEntry: false }))
    throw invalid(`There is a folder "${name}" here. Write ./${name} for that, or ${name}@latest for the npm package.`);
  return { name, range };
}
