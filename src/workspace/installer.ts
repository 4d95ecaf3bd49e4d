import { existsSync } from 'node:fs';
import { copyFile, mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type Context, defineService, HeddleError, messageOf, systemCode } from '../kernel/index.ts';
import { oneLine } from '../lib/clip.ts';
import { entriesOf, lstatIfPresent } from '../lib/file-system.ts';
import { machineLocks } from '../store/locks.ts';

/** What a staged package is called in `node_modules`, since a tarball's own name is not known beforehand. */
export const STAGED_PACKAGE = 'heddle-installed-pack';

/** An installation that nothing uses yet. Disposing of it deletes it, unless it was kept. */
interface Staged extends AsyncDisposable {
  readonly folder: string;
  /** Gives it a name, in place of any installation that has that name. */
  keep(name: string): Promise<void>;
}

const NPM_INSTALL = [
  'install',
  '--prefix=.',
  '--global=false',
  '--ignore-scripts',
  '--no-audit',
  '--no-fund',
  '--loglevel=error',
];

const STAGED = 'staged-';
const ABANDONED_MS = 24 * 60 * 60 * 1000;

const discard = (folder: string) => rm(folder, { recursive: true, force: true });

/** What to install is in a file, and never on the command line, so npm cannot take it for a flag. */
async function npmInstall(folder: string, manifest: object, flag: string, what: string, ctx: Context): Promise<void> {
  const { env, signal } = ctx;
  await writeFile(join(folder, 'package.json'), JSON.stringify({ private: true, ...manifest }));
  const { execFile } = await import('node:child_process');
  try {
    // On Windows npm is a batch file, which needs a shell. Every argument is a constant.
    await promisify(execFile)('npm', [...NPM_INSTALL, flag], {
      cwd: folder,
      env,
      signal,
      shell: process.platform === 'win32',
    });
  } catch (error) {
    signal.throwIfAborted();
    const said = messageOf(error)
      .replace(/^.*\n/, '')
      .replace(/^npm (error|ERR!) ?(A complete log.*)?/gm, '');
    const cause = systemCode(error) === 'ENOENT' ? 'npm is not on the PATH' : oneLine(said, 400);
    throw new HeddleError('not_ready', `Could not install ${what} with npm: ${cause}`);
  }
}

class Installer {
  readonly #ctx: Context;
  readonly #packages: string;

  constructor(ctx: Context) {
    this.#ctx = ctx;
    this.#packages = join(ctx.home, 'packages');
  }

  /** The folder of a finished installation, whose `node_modules` holds the packages. */
  find(name: string): string | undefined {
    return [join(this.#packages, name)].find(existsSync);
  }

  async install(name: string, packages: Readonly<Record<string, string>>, signal: AbortSignal): Promise<string> {
    using _lock = await (await this.#ctx.require(machineLocks)).acquire(`install ${name}`, { signal });
    const folder = join(this.#packages, name);
    if (existsSync(folder)) return folder;

    // The folder gets its name last, so that an interrupted install never looks finished.
    const staging = `${folder}.partial`;
    await discard(staging);
    await mkdir(staging, { recursive: true, mode: 0o700 });
    const what = Object.keys(packages).join(' and ');
    await npmInstall(staging, { dependencies: packages }, '--omit=optional', what, this.#ctx.with({ signal }));
    await rename(staging, folder);
    return folder;
  }

  /** Installs a stranger's package with its dependencies, but with no peer, and nothing named `heddle`. */
  async stage(wanted: { name: string; range: string } | { tarball: string }, signal: AbortSignal): Promise<Staged> {
    await mkdir(this.#packages, { recursive: true, mode: 0o700 });
    for (const { name } of entriesOf(this.#packages).filter(({ name }) => name.startsWith(STAGED))) {
      const stats = lstatIfPresent(join(this.#packages, name));
      if (stats && Date.now() - stats.mtimeMs > ABANDONED_MS) await this.remove(name);
    }
    const folder = await mkdtemp(join(this.#packages, STAGED));
    const what = 'tarball' in wanted ? wanted.tarball : `${wanted.name}@${wanted.range}`;
    const spec = 'tarball' in wanted ? 'file:package.tgz' : `npm:${what}`;
    try {
      if ('tarball' in wanted) await copyFile(wanted.tarball, join(folder, 'package.tgz'));
      // Whatever depends on "heddle" gets this empty package, and not whichever one a registry has by that name.
      await mkdir(join(folder, 'heddle'));
      await writeFile(join(folder, 'heddle/package.json'), '{"name":"heddle","version":"0.0.0"}');
      const manifest = {
        dependencies: { [STAGED_PACKAGE]: spec, heddle: 'file:heddle' },
        overrides: { heddle: '$heddle' },
      };
      await npmInstall(folder, manifest, '--legacy-peer-deps', what, this.#ctx.with({ signal }));
    } catch (error) {
      await discard(folder);
      throw error;
    }
    return {
      folder,
      keep: async (name) => {
        const kept = join(this.#packages, name);
        if (existsSync(kept)) await rename(kept, `${folder}.old`);
        await rename(folder, kept);
        await discard(`${folder}.old`);
      },
      [Symbol.asyncDispose]: () => discard(folder),
    };
  }

  remove(name: string): Promise<void> {
    return discard(join(this.#packages, name));
  }
}

/** Installs npm packages into Heddle's own folder, without running their install scripts. */
export const npmInstaller = defineService('host', (ctx) => new Installer(ctx));
