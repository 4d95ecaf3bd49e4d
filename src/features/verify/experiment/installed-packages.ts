// Snapshots and git do not look inside installed packages, so a change there is found by its time.

import { hash } from 'node:crypto';
import { lstatSync } from 'node:fs';
import { basename, join } from 'node:path';
import { entriesOf, tryRead, walk } from '../../../lib/file-system.ts';

const LOADED = /\.([cm]?js|py|pth)$/;
const CACHE = /^(__pycache__|\.(?!pnpm$|store$).*)$/;
/** What npm, pnpm and Yarn write once they have installed everything. */
const RECORDS = ['.package-lock.json', '.modules.yaml', '.yarn-integrity', '.yarn-state.yml'];
/** A project's own scripts may patch its packages just after an install, but not after the command that began it has ended. */
const POST_INSTALL_MS = 30_000;

const statsOf = (path: string) => tryRead(() => lstatSync(path));

function packageFolders(folder: string): string[] {
  if (basename(folder) === 'node_modules') return [folder];
  return entriesOf(join(folder, 'lib')).map(({ name }) => join(folder, 'lib', name, 'site-packages'));
}

function lastInstall(folder: string): number {
  const ofPython = entriesOf(folder).flatMap(({ name }) => (name.endsWith('.dist-info') ? join(name, 'RECORD') : []));
  const times = [...RECORDS, ...ofPython].map((name) => statsOf(join(folder, name))?.mtimeMs ?? 0);
  return Math.max(statsOf(folder)?.birthtimeMs ?? 0, ...times);
}

/** A digest of the installed code, and the real paths of the files in it that were edited after a moment, other than by an install. */
export function surveyPackages(
  installed: readonly string[],
  since: number,
  commandEnds: readonly number[] = [],
): { digest: string; edited: string[] } {
  const [stamps, edited]: [string[], string[]] = [[], []];
  for (const folder of installed.flatMap(packageFolders)) {
    const install = lastInstall(folder);
    const ended = commandEnds.find((end) => end >= install) ?? Infinity;
    const limit = install > since ? Math.min(install + POST_INSTALL_MS, ended) : since;
    stamps.push(`${folder} ${install}`);
    walk(folder, (path, entry) => {
      const stats = entry.isFile() && LOADED.test(entry.name) && statsOf(path);
      if (stats) stamps.push(`${entry.name} ${stats.size} ${stats.mtimeMs}`);
      const isNewer = stats && stats.mtimeMs > since;
      // An install makes a package's folders afresh, so it does not account for a new file in an old one.
      const isInOld = () => entry.parentPath !== folder && (statsOf(entry.parentPath)?.birthtimeMs || Infinity) < since;
      if (isNewer && (stats.mtimeMs > limit || isInOld())) edited.push(path);
      return !CACHE.test(entry.name);
    });
  }
  return { digest: hash('sha256', stamps.join('\0')), edited };
}
