import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Installer } from '../../contracts/index.ts';
import { type Context, HeddleError } from '../../kernel/index.ts';
import type { LlamaModule } from './llama.ts';

const PACKAGE = 'node-llama-cpp';
const VERSION = '3.21.1';
const INSTALLATION = `${PACKAGE}-${VERSION}`;

/** On disk. Installing only this machine's build leaves out over 600 MB of builds for GPUs. */
export const RUNTIME_BYTES = 85e6;

const BUILDS: Readonly<Record<string, string>> = {
  'linux-x64': 'linux-x64',
  'linux-arm64': 'linux-arm64',
  'darwin-arm64': 'mac-arm64-metal',
  'darwin-x64': 'mac-x64',
  'win32-x64': 'win-x64',
  'win32-arm64': 'win-arm64',
};

function resolveFrom(file: string): string | undefined {
  try {
    return createRequire(file).resolve(PACKAGE);
  } catch {
    return undefined;
  }
}

/** The runtime's entry file: the one that the user installed beside Heddle, else Heddle's own. */
export async function findRuntime(ctx: Context): Promise<string | undefined> {
  const folder = (await ctx.require(Installer)).find(INSTALLATION);
  return resolveFrom(import.meta.url) ?? (folder && resolveFrom(join(folder, 'package.json')));
}

export async function installRuntime(ctx: Context): Promise<void> {
  const machine = `${process.platform}-${process.arch}`;
  const build = BUILDS[machine];
  if (!build)
    throw new HeddleError(
      'not_ready',
      `The local runtime has no build for ${machine}. Choose a provider's model with --model.`,
    );
  const packages = { [PACKAGE]: VERSION, [`@${PACKAGE}/${build}`]: VERSION };
  await (await ctx.require(Installer)).install(INSTALLATION, packages, ctx.signal);
}

export async function importRuntime(ctx: Context): Promise<LlamaModule> {
  const entry = await findRuntime(ctx);
  if (entry) return import(pathToFileURL(entry).href);
  const folder = join(ctx.home, 'packages', INSTALLATION);
  throw new HeddleError(
    'not_ready',
    `The local runtime is damaged. Delete ${folder}, and run again to fetch it afresh.`,
  );
}
