import { lstatSync } from 'node:fs';
import { join } from 'node:path';
import { isInside } from '../../lib/paths.ts';
import { entriesOf, holdsPackages, mayHoldProjects } from './toolchains/programs.ts';

/** A folder that changed this shortly before it was listed may have changed again with the same time. */
const CLOCK_TICK_MS = 2000;

interface Listing {
  readonly ctimeMs: number;
  readonly holdsPackages: boolean;
  readonly folders: readonly string[];
}

function ctimeOf(folder: string): number | undefined {
  try {
    return lstatSync(folder).ctimeMs;
  } catch {
    return undefined;
  }
}

/** Finds where packages are installed, as often as it is asked. Only the folders that have changed are listed again. */
export class InstalledFolders {
  readonly #listings = new Map<string, Listing>();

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
    const ctimeMs = ctimeOf(folder);
    if (ctimeMs === undefined) return undefined;
    const known = this.#listings.get(folder);
    if (known?.ctimeMs === ctimeMs) return known;
    const holds = !isRoot && holdsPackages(folder);
    const entries = isRoot || (!holds && mayHoldProjects(folder)) ? entriesOf(folder) : [];
    const folders = entries.flatMap((entry) => (entry.isDirectory() ? join(folder, entry.name) : []));
    const listing = { ctimeMs, holdsPackages: holds, folders };
    if (Date.now() - ctimeMs > CLOCK_TICK_MS) this.#listings.set(folder, listing);
    return listing;
  }
}
