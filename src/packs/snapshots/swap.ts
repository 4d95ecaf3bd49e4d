import { lutimesSync, rmdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { replaceFile } from './restore.ts';
import { lstatIfPresent, type Vault } from './vault.ts';
import { hasContent, isLost, type Version } from './version.ts';

/** Stored before a file is touched, so that a crash cannot leave the originals in place of a run's work. */
interface Swap {
  /** For each file that the run has changed: its version now, and the original if that is to stand in for it. */
  readonly files: readonly { readonly path: string; readonly own: Version; readonly original?: Version }[];
  /** Folders that the originals need, and that were not there. Innermost first. */
  readonly made: readonly string[];
}

const MARK = 'swapped';

/** Each file that a run has changed, with what it was before the run. */
export function originalsOf(vault: Vault, runId: string) {
  const changes = vault.changesOf(runId).filter(({ undone }) => !undone);
  return Array.from(
    Map.groupBy(changes, ({ path }) => path),
    ([path, own]) => ({ path, own, original: own[0]?.before ?? null, latest: own.at(-1)?.after ?? null }),
  ).filter(({ original, latest }) => original !== latest && (hasContent(original) || hasContent(latest)));
}

/** Python and make tell by whole seconds whether what they compiled is out of date. */
function put(vault: Vault, path: string, version: Version): void {
  const real = join(vault.root, path);
  const time = new Date(Math.max(Date.now(), (lstatIfPresent(real)?.mtimeMs ?? 0) + 1000));
  if (replaceFile(vault, path, version) && hasContent(version)) lutimesSync(real, time, time);
}

function missingFolders(root: string, path: string): string[] {
  const parent = dirname(path);
  return parent === '.' || lstatIfPresent(join(root, parent)) ? [] : [parent, ...missingFolders(root, parent)];
}

/** Puts the originals of some of a run's files in place. `swapBack` must follow, even if this throws. */
export function swapIn(vault: Vault, runId: string, paths: readonly string[]): void {
  const all = originalsOf(vault, runId).map(({ path, original }) => ({
    path,
    own: vault.look(path),
    ...(paths.includes(path) && { original }),
  }));
  const lost = all.find(({ own, original }) => original !== undefined && (isLost(own) || isLost(original)));
  if (lost) throw new Error(`${lost.path} is too large to keep (snapshots.max_file_mb), or cannot be read`);
  const files = all.filter(({ own }) => !isLost(own));
  const made = [...new Set(paths.flatMap((path) => missingFolders(vault.root, path)))].sort().reverse();
  vault.setMark(MARK, { files, made } satisfies Swap);
  for (const { path, original } of files) if (original !== undefined) put(vault, path, original);
}

/** Brings the run's files back. After a crash, a file that someone has changed in the meantime is theirs, and stays. */
export function swapBack(vault: Vault, { afterCrash }: { afterCrash: boolean }): void {
  const swap = vault.mark<Swap>(MARK);
  if (!swap) return;
  const errors: unknown[] = [];
  for (const { path, own, original } of swap.files.toReversed()) {
    try {
      if (!afterCrash || vault.look(path, { keep: false }) === original) put(vault, path, own);
    } catch (error) {
      errors.push(error);
    }
  }
  for (const folder of swap.made) {
    try {
      rmdirSync(join(vault.root, folder));
    } catch {
      // Something else has been put there.
    }
  }
  if (errors.length > 0 && !afterCrash) throw errors[0];
  vault.setMark(MARK, undefined);
}
