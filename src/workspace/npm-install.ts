import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { copyFile, mkdir, mkdtemp, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type Context, HeddleError, messageOf, systemCode } from '../kernel/index.ts';
import { oneLine } from '../lib/clip.ts';
import { machineLocks } from '../store/locks.ts';
import { type Installer, STAGED_PACKAGE } from './installer.ts';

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

export function createInstaller(ctx: Context): Installer {
  const packagesFolder = join(ctx.home, 'packages');
  const folderOf = (name: string) => join(packagesFolder, name);
  const find = (name: string) => (existsSync(folderOf(name)) ? folderOf(name) : undefined);

  const install: Installer['install'] = async (name, packages, signal) => {
    using _lock = await (await ctx.require(machineLocks)).acquire(`install ${name}`, { signal });
    const folder = folderOf(name);
    if (find(name)) return folder;

    // The folder gets its name last, so that an interrupted install never looks finished.
    const staging = `${folder}.partial`;
    await discard(staging);
    await mkdir(staging, { recursive: true, mode: 0o700 });
    const what = Object.keys(packages).join(' and ');
    await npmInstall(staging, { dependencies: packages }, '--omit=optional', what, ctx.with({ signal }));
    await rename(staging, folder);
    return folder;
  };

  async function newStage(): Promise<string> {
    await mkdir(packagesFolder, { recursive: true, mode: 0o700 });
    for (const name of await readdir(packagesFolder)) {
      const stats = name.startsWith(STAGED) && (await stat(folderOf(name)).catch(() => undefined));
      if (stats && Date.now() - stats.mtimeMs > ABANDONED_MS) await discard(folderOf(name));
    }
    return mkdtemp(folderOf(STAGED));
  }

  const stage: Installer['stage'] = async (wanted, signal) => {
    const folder = await newStage();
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
      await npmInstall(folder, manifest, '--legacy-peer-deps', what, ctx.with({ signal }));
    } catch (error) {
      await discard(folder);
      throw error;
    }
    return {
      folder,
      async keep(as) {
        if (find(as)) await rename(folderOf(as), `${folder}.old`);
        await rename(folder, folderOf(as));
        await discard(`${folder}.old`);
      },
      [Symbol.asyncDispose]: () => discard(folder),
    };
  };

  return { find, install, stage, remove: (name) => discard(folderOf(name)) };
}
