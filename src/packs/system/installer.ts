import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type Installer, Locks } from '../../contracts/index.ts';
import { type Context, HeddleError, messageOf, systemCode } from '../../kernel/index.ts';
import { oneLine } from '../../text/clip.ts';

const NPM_INSTALL = [
  'install',
  '--prefix=.',
  '--global=false',
  '--ignore-scripts',
  '--omit=optional',
  '--no-audit',
  '--no-fund',
  '--loglevel=error',
];

export function createInstaller(ctx: Context): Installer {
  const folderOf = (name: string) => join(ctx.home, 'packages', name);
  const find = (name: string) => (existsSync(folderOf(name)) ? folderOf(name) : undefined);

  async function install(name: string, packages: Readonly<Record<string, string>>, signal: AbortSignal) {
    using _lock = await (await ctx.require(Locks)).acquire(`install ${name}`, { signal });
    const folder = folderOf(name);
    if (find(name)) return folder;

    // The folder gets its name last, so that an interrupted install never looks finished.
    const staging = `${folder}.partial`;
    await rm(staging, { recursive: true, force: true });
    await mkdir(staging, { recursive: true, mode: 0o700 });
    await writeFile(join(staging, 'package.json'), JSON.stringify({ private: true, dependencies: packages }));
    try {
      // On Windows npm is a batch file, which needs a shell. Every argument is a constant.
      await promisify(execFile)('npm', NPM_INSTALL, {
        cwd: staging,
        env: ctx.env,
        signal,
        shell: process.platform === 'win32',
      });
    } catch (error) {
      signal.throwIfAborted();
      const cause =
        systemCode(error) === 'ENOENT' ? 'npm is not on the PATH' : oneLine(messageOf(error).replace(/^.*\n/, ''), 400);
      throw new HeddleError('not_ready', `Could not install ${Object.keys(packages).join(' and ')} with npm: ${cause}`);
    }
    await rename(staging, folder);
    return folder;
  }

  return { find, install };
}
