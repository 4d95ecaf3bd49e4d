import { defineContract } from '../kernel/index.ts';

/** What a staged package is called in `node_modules`, since a tarball's own name is not known beforehand. */
export const STAGED_PACKAGE = 'heddle-installed-pack';

/** An installation that nothing uses yet. Disposing of it deletes it, unless it was kept. */
interface Staged extends AsyncDisposable {
  readonly folder: string;
  /** Gives it a name, in place of any installation that has that name. */
  keep(name: string): Promise<void>;
}

/** Installs npm packages into Heddle's own folder, without running their install scripts. */
export interface Installer {
  /** The folder of a finished installation, whose `node_modules` holds the packages. */
  find(name: string): string | undefined;
  install(name: string, packages: Readonly<Record<string, string>>, signal: AbortSignal): Promise<string>;
  /** Installs a stranger's package with its dependencies, but with no peer, and nothing named `heddle`. */
  stage(wanted: { name: string; range: string } | { tarball: string }, signal: AbortSignal): Promise<Staged>;
  remove(name: string): Promise<void>;
}

export const Installer = defineContract<Installer>('Installer');
