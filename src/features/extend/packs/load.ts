import { existsSync } from 'node:fs';
import { join } from 'node:path';
import {
  type Context,
  type Contract,
  HealthCheck,
  HeddleError,
  type Layer,
  npmInstaller,
  type Pack,
  Prompt,
  type Provision,
  STAGED_PACKAGE,
  toFailure,
  Veto,
  Watcher,
} from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { addedPacks, describeBroken, unclaimedIn } from './added.ts';
import { importPack } from './import-pack.ts';
import { broken, readManifest } from './manifest.ts';
import { addAgain, type Entry, entriesIn, installationOf, strongest, tarballDigest, withoutDigest } from './sources.ts';
import { isTampered, trackFolder } from './tampering.ts';

const FUNCTION_CONTRACTS: readonly Contract<unknown>[] = [Prompt, Veto, Watcher, HealthCheck];

export const givesFunction = ({ contract }: Provision): boolean => FUNCTION_CONTRACTS.includes(contract);

async function create(provision: Provision, pack: string, ctx: Context): Promise<unknown> {
  const { contract, name } = provision;
  function blame(error: unknown): never {
    const { code, reason } = toFailure(error);
    throw new HeddleError(code, `The ${contract.name} "${name}" of the pack "${pack}" failed: ${reason}`, {
      cause: error,
    });
  }
  const value = await Promise.resolve(ctx)
    .then((given) => provision.create(given))
    .catch(blame);
  if (typeof value !== 'function') {
    if (!givesFunction(provision)) return value;
    return blame(`it must be a function, as in provide(${contract.name}, () => (input) => …).`);
  }
  // A watcher's or a health check's failure is shown under its name already.
  if (contract !== Prompt && contract !== Veto) return value;
  return new Proxy(value, {
    apply(target, self, given) {
      try {
        const result: unknown = Reflect.apply(target, self, given);
        return result instanceof Promise ? result.catch(blame) : result;
      } catch (error) {
        return blame(error);
      }
    },
  });
}

/** The same pack, whose provisions name it when they fail. What is malformed is left for the registry to refuse. */
function attributed(pack: Pack): Pack {
  if (!Array.isArray(pack.provides)) return pack;
  const provides = pack.provides.map((provision: Provision) =>
    typeof provision?.create === 'function'
      ? { ...provision, create: (ctx: Context) => create(provision, pack.name, ctx) }
      : provision,
  );
  return { ...pack, provides };
}

export const packageIn = (installation: string): string => join(installation, 'node_modules', STAGED_PACKAGE);

/** Every command reads all the settings, so one key that must be set would stop them all. */
export function checkDefaults({ settings }: Pack): void {
  for (const { section, schema } of Array.isArray(settings) ? settings : []) {
    const [issue] = schema?.safeParse?.({}).error?.issues ?? [];
    if (issue) throw broken(`Its setting ${[section, ...issue.path].join('.')} needs a default, or to be optional.`);
  }
}

/** Throws if a run may have changed the folder of a pack. */
export function refuseIfTampered(entry: Entry, { home }: Context): void {
  if (isTampered(home, entry.source))
    throw broken(`Its files have changed since a run could write to them. Read them, then run: ${addAgain(entry)}`);
}

async function importEntry(entry: Entry, ctx: Context): Promise<Pack> {
  if (entry.kind === 'folder') {
    trackFolder(ctx.home, entry.source);
    const verify = () => refuseIfTampered(entry, ctx);
    verify();
    return importPack((await readManifest(entry.source)).entry, entry.source, verify);
  }
  if (entry.kind === 'tarball' && withoutDigest(entry) === entry.source) {
    const way = existsSync(entry.source)
      ? `Write "#${tarballDigest(entry.source)}" after its path in ${entry.file}, then run: ${addAgain(entry)}`
      : `${entry.source} does not exist.`;
    throw broken(`A tarball is named with its digest. ${way}`);
  }
  const installation = (await ctx.require(npmInstaller)).find(installationOf(entry));
  if (!installation) throw broken(`It is not installed. Run: ${addAgain(entry)}`);
  return importPack((await readManifest(packageIn(installation))).entry, installation);
}

function validEntries(layer: Layer, ctx: Context): Entry[] {
  try {
    return entriesIn(layer, ctx);
  } catch {
    return []; // Reading the settings reports it.
  }
}

/** Imports the packs that these layers name. A layer that is untrusted or invalid is passed over. */
export async function loadPacks(layers: readonly Layer[], register: (pack: Pack) => void, ctx: Context): Promise<void> {
  const added = await ctx.require(addedPacks);
  for (const entry of strongest(layers.flatMap((layer) => validEntries(layer, ctx)))) {
    const { name, source } = entry;
    try {
      const pack = await importEntry(entry, ctx);
      checkDefaults(pack);
      register(attributed(pack));
      added.states.push({ name, source, pack });
    } catch (error) {
      const mayBeRunsDoing = entry.kind === 'folder' && isTampered(ctx.home, source);
      const state = { name, source, problem: messageOf(error), addAgain: mayBeRunsDoing ? addAgain(entry) : undefined };
      added.states.push(state);
      added.warnings.push(describeBroken(state));
    }
  }
  const ignored = unclaimedIn(layers, ctx.sections(), added).map((name) => `[${name}]`);
  if (added.warnings.length > 0 && ignored.length > 0)
    added.warnings.push(`Meanwhile these settings are ignored: ${ignored.join(', ')}.`);
}
