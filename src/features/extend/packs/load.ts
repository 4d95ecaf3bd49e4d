import { existsSync } from 'node:fs';
import { join } from 'node:path';
import {
  type Context,
  configure,
  type Layer,
  npmInstaller,
  type Pack,
  type PackLoader,
  type PackState,
  STAGED_PACKAGE,
} from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { attributed } from './attribute.ts';
import { addAgain, digestOf, type Entry, entriesIn, fileOf, installationOf, strongest } from './entries.ts';
import { importPack } from './import-pack.ts';
import { broken, readManifest } from './manifest.ts';
import { isTampered, watch } from './seals.ts';

export const packageIn = (installation: string): string => join(installation, 'node_modules', STAGED_PACKAGE);

/** Every command reads all the settings, so one key that must be set would stop them all. */
export function checkDefaults({ settings }: Pack): void {
  for (const { section, schema } of Array.isArray(settings) ? settings : []) {
    const [issue] = schema?.safeParse?.({}).error?.issues ?? [];
    if (issue) throw broken(`Its setting ${[section, ...issue.path].join('.')} needs a default, or to be optional.`);
  }
}

/** Throws unless the pack takes the settings that there are for it, which may be from an earlier version. */
export function checkSettings({ settings = [] }: Pack, layers: readonly Layer[]): void {
  const its = ({ values }: Layer) => Object.fromEntries(settings.map(({ section }) => [section, values[section]]));
  configure(
    settings,
    layers.map((layer) => ({ ...layer, values: its(layer) })),
  );
}

export function sealCheck(entry: Entry, { home }: Context): () => void {
  return () => {
    if (!isTampered(home, entry.source)) return;
    throw broken(`Its files have changed since a run could write to them. Read them, then run: ${addAgain(entry)}`);
  };
}

async function importEntry(entry: Entry, ctx: Context): Promise<Pack> {
  if (entry.kind === 'folder') {
    watch(ctx.home, entry.source);
    const verify = sealCheck(entry, ctx);
    verify();
    return importPack((await readManifest(entry.source)).entry, entry.source, verify);
  }
  if (entry.kind === 'tarball' && fileOf(entry) === entry.source) {
    const way = existsSync(entry.source)
      ? `Write "#${digestOf(entry.source)}" after its path in ${entry.file}, then run: ${addAgain(entry)}`
      : `${entry.source} does not exist.`;
    throw broken(`A tarball is named with its digest. ${way}`);
  }
  const installation = (await ctx.require(npmInstaller)).find(installationOf(entry));
  if (!installation) throw broken(`It is not installed. Run: ${addAgain(entry)}`);
  return importPack((await readManifest(packageIn(installation))).entry, installation);
}

function soundEntries(layer: Layer, ctx: Context): Entry[] {
  try {
    return entriesIn(layer, ctx);
  } catch {
    return []; // Reading the settings reports it.
  }
}

export const packLoader =
  (ctx: Context): PackLoader =>
  async (layers, register) => {
    const states: PackState[] = [];
    for (const entry of strongest(layers.flatMap((layer) => soundEntries(layer, ctx)))) {
      const { name, source } = entry;
      try {
        const pack = await importEntry(entry, ctx);
        checkDefaults(pack);
        register(attributed(pack));
        states.push({ name, source, pack });
      } catch (error) {
        const unsealed = entry.kind === 'folder' && isTampered(ctx.home, source) ? addAgain(entry) : undefined;
        states.push({ name, source, problem: messageOf(error), unsealed });
      }
    }
    return states;
  };
