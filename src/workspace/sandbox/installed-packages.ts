// Finds the folders of a workspace in which packages are installed.

import { existsSync, lstatSync } from 'node:fs';
import { basename, join } from 'node:path';
import { entriesOf, settledStampOf, tryRead, walk } from '../../lib/file-system.ts';
import { isInside } from '../../lib/paths.ts';
import { isRebuildable } from '../../lib/rebuildable.ts';

export const holdsPackages = (folder: string): boolean =>
  basename(folder) === 'node_modules' || ['pyvenv.cfg', 'conda-meta'].some((name) => existsSync(join(folder, name)));

const mayHoldProjects = (folder: string): boolean =>
  basename(folder) !== '.git' && (basename(folder) === '.tox' || !isRebuildable(folder));

/** A workspace's Python environments, and the names of its files outside installed packages. */
export function survey(root: string): { environments: string[]; names: Set<string> } {
  const found = { environments: [] as string[], names: new Set<string>() };
  walk(root, (path, entry) => {
    if (entry.isFile()) found.names.add(entry.name);
    else if (!holdsPackages(path)) return mayHoldProjects(path);
    else if (existsSync(join(path, 'pyvenv.cfg'))) found.environments.push(path);
    return false;
  });
  return found;
}

interface Listing {
  readonly stamp: string;
  readonly holdsPackages: boolean;
  readonly folders: readonly string[];
}

/** It is asked before each command, so only the folders that have changed are listed again. */
export class InstalledFolders {
  readonly #listings = new Map<string, Listing>();

  /** `places` are the only ones to look in. */
  under(root: string, places?: readonly string[]): string[] {
    const starts =
      places?.filter((place) => place !== root && isInside(root, place)) ?? this.#list(root, true)?.folders;
    return starts?.flatMap((folder) => this.#from(folder)) ?? [];
  }

  #from(folder: string): string[] {
    const listing = this.#list(folder, false);
    return listing?.holdsPackages ? [folder] : (listing?.folders.flatMap((inner) => this.#from(inner)) ?? []);
  }

  #list(folder: string, isRoot: boolean): Listing | undefined {
    const stamp = tryRead(() => settledStampOf(lstatSync(folder)));
    if (stamp === undefined) return undefined;
    if (!stamp || this.#listings.get(folder)?.stamp !== stamp) {
      const holds = !isRoot && holdsPackages(folder);
      const entries = isRoot || (!holds && mayHoldProjects(folder)) ? entriesOf(folder) : [];
      const folders = entries.flatMap((entry) => (entry.isDirectory() ? join(folder, entry.name) : []));
      this.#listings.set(folder, { stamp, holdsPackages: holds, folders });
    }
    return this.#listings.get(folder);
  }
}
