import { readdir, rm } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { type Context, HeddleError } from '../../kernel/index.ts';
import { npmInstaller } from '../../workspace/installer.ts';
import type { Purpose } from './purposes.ts';

export type Format = 'gguf' | 'onnx';

interface Runtime {
  readonly title: string;
  readonly name: string;
  readonly version: string;
  /** On disk, at most. */
  readonly bytes: number;
  /** The packages that it needs beside it, on each machine that it has a build for. */
  readonly extras: Readonly<Record<string, Readonly<Record<string, string>>>>;
  /** Deletes what an installation holds for other machines. */
  trim?(folder: string): Promise<void>;
}

const LLAMA_VERSION = '3.21.1';
const llamaBuild = (build: string) => ({ [`@node-llama-cpp/${build}`]: LLAMA_VERSION });

export const TOKENIZERS = '@huggingface/tokenizers';
const ONNX_MACHINES = ['linux-x64', 'linux-arm64', 'darwin-arm64', 'win32-x64', 'win32-arm64'];

export const RUNTIMES: Readonly<Record<Format, Runtime>> = {
  gguf: {
    title: 'the llama.cpp runtime',
    name: 'node-llama-cpp',
    version: LLAMA_VERSION,
    // Installing only this machine's build leaves out over 600 MB of builds for GPUs.
    bytes: 85e6,
    extras: {
      'linux-x64': llamaBuild('linux-x64'),
      'linux-arm64': llamaBuild('linux-arm64'),
      'darwin-arm64': llamaBuild('mac-arm64-metal'),
      'darwin-x64': llamaBuild('mac-x64'),
      'win32-x64': llamaBuild('win-x64'),
      'win32-arm64': llamaBuild('win-arm64'),
    },
  },
  onnx: {
    title: 'ONNX Runtime',
    name: 'onnxruntime-node',
    version: '1.31.1',
    bytes: 310e6,
    extras: Object.fromEntries(ONNX_MACHINES.map((machine) => [machine, { [TOKENIZERS]: '0.2.0' }])),
    async trim(folder) {
      const builds = join(folder, 'node_modules/onnxruntime-node/bin/napi-v6');
      for (const platform of await readdir(builds)) {
        if (platform !== process.platform) await rm(join(builds, platform), { recursive: true, force: true });
      }
    },
  },
};

const installationOf = ({ name, version }: Runtime) => `${name}-${version}`;

function resolveFrom(file: string, name: string): string | undefined {
  try {
    return createRequire(file).resolve(name);
  } catch {
    return undefined;
  }
}

/** A runtime's entry file. For the sake of GPUs, a llama.cpp that the user installed beside Heddle comes first. */
export async function findRuntime(ctx: Context, format: Format): Promise<string | undefined> {
  const runtime = RUNTIMES[format];
  const folder = (await ctx.require(npmInstaller)).find(installationOf(runtime));
  const usersOwn = format === 'gguf' ? resolveFrom(import.meta.url, runtime.name) : undefined;
  return usersOwn ?? (folder && resolveFrom(join(folder, 'package.json'), runtime.name));
}

/** The packages of a runtime for this machine. Throws if it has no build for it. */
export function packagesOf(format: Format, { otherwise }: Purpose): Record<string, string> {
  const { title, name, version, extras } = RUNTIMES[format];
  const machine = `${process.platform}-${process.arch}`;
  if (extras[machine]) return { [name]: version, ...extras[machine] };
  throw new HeddleError('not_ready', `There is no build of ${title} for ${machine}. To go on, ${otherwise}.`);
}

export async function installRuntime(ctx: Context, format: Format, packages: Record<string, string>): Promise<void> {
  const runtime = RUNTIMES[format];
  const folder = await (await ctx.require(npmInstaller)).install(installationOf(runtime), packages, ctx.signal);
  await runtime.trim?.(folder);
}

export async function entryOf(ctx: Context, format: Format): Promise<string> {
  const entry = await findRuntime(ctx, format);
  if (entry) return entry;
  const folder = join(ctx.home, 'packages', installationOf(RUNTIMES[format]));
  throw new HeddleError(
    'not_ready',
    `The local runtime is damaged. Delete ${folder}, and run again to fetch it afresh.`,
  );
}
