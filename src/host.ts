import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { enginePack } from './engine/index.ts';
import { codePack } from './features/code/index.ts';
import { configPack } from './features/config/index.ts';
import { desktopPack } from './features/desktop/index.ts';
import { documentsPack } from './features/documents/index.ts';
import { evalPack } from './features/eval/index.ts';
import {
  type AddedPacks,
  addedPacks,
  afterToolPack,
  extendPack,
  loadAddedPacks,
  withoutUnclaimed,
} from './features/extend/index.ts';
import { historyPack } from './features/history/index.ts';
import { memoryPack } from './features/memory/index.ts';
import { queuePack } from './features/queue/index.ts';
import { tracingPack } from './features/tracing/index.ts';
import { verifyPack } from './features/verify/index.ts';
import { webPack } from './features/web/index.ts';
import { findPlace, type Layer, type Pack, type Scope } from './kernel/index.ts';
import { Registry } from './kernel/registry.ts';
import { openHost } from './kernel/scopes.ts';
import { expandHome } from './lib/paths.ts';
import { modelsPack } from './models/index.ts';
import type { Approve } from './protocol/index.ts';
import { storePack } from './store/index.ts';
import { workspacePack } from './workspace/index.ts';

// Assembles the packs, and opens the context that the library and the command line share.

/** The only list of the built-in packs. Help and the model's tools follow its order. */
export const BUILT_IN_PACKS = [
  enginePack,
  historyPack,
  configPack,
  afterToolPack,
  workspacePack,
  storePack,
  codePack,
  verifyPack,
  queuePack,
  webPack,
  desktopPack,
  extendPack,
  documentsPack,
  memoryPack,
  evalPack,
  modelsPack,
  tracingPack,
] as const;

/** The built-in commands by name, from which `invoke` and vetoes get their types. See types/pack.d.ts. */
export type BuiltInCommands = {
  [Offered in NonNullable<(typeof BUILT_IN_PACKS)[number]['commands']>[number] as Offered['name']]: Offered;
};

export interface OpenOptions {
  /** The folder to work in, or false for none. The default is the enclosing git root, else the current folder. */
  readonly workspace?: string | false;
  /** Where Heddle keeps its data. The default is `HEDDLE_HOME`, else `~/.heddle`. */
  readonly home?: string;
  /** Registered after the built-in packs, and before the configured ones. */
  readonly packs?: readonly Pack[];
  /** Asks a person for consent. Without it, whatever needs consent is refused. */
  readonly approve?: Approve;
  /** Settings and keys, shaped like `heddle.toml`. With it, no file or variable is read for settings. */
  readonly config?: Readonly<Record<string, unknown>>;
  /** The only tools that the model may use. */
  readonly tools?: readonly string[];
  /** Applies the guarded keys of the workspace's `heddle.toml` and `.mcp.json`, as `--trust` does. */
  readonly trust?: boolean;
}

/** These are the process's own, unless they are given. */
interface Environment {
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
}

/** The packs of one process, or of one `open()`. */
export interface Assembly {
  readonly registry: Registry;
  readonly added: AddedPacks;
  /** Why the settings could not say which packs to load, or were not valid with those. */
  readonly fault?: unknown;
}

export const configLayer = (values: Layer['values']): Layer => ({ values, origin: () => 'open({ config })' });

/** The outermost context, from which the library and every front end start. */
export function boot({ registry, added }: Assembly, options: Omit<OpenOptions, 'packs'> & Environment): Scope {
  const { workspace, approve, config, tools, trust = false, cwd = process.cwd() } = options;
  const env = { ...(options.env ?? process.env) };
  const home = options.home ?? (env.HEDDLE_HOME || join(homedir(), '.heddle'));
  const host = openHost({
    registry,
    sift: (layers) => withoutUnclaimed(layers, registry.settings(), added),
    cwd,
    env,
    approve,
    trust,
    home: resolve(expandHome(home)),
    place: findPlace(cwd, workspace),
    guards: { tools },
    config: config && configLayer(config),
  });
  host.bind(addedPacks, added);
  return host;
}

/** Registers the built-in packs, the given ones, and then those that trusted settings name. */
export async function assemble(options: OpenOptions & Environment, { load = true } = {}): Promise<Assembly> {
  function registryWith(more: readonly Pack[]): Registry {
    const registry = new Registry(BUILT_IN_PACKS);
    for (const pack of [...(options.packs ?? []), ...more]) registry.register(pack);
    return registry;
  }
  const assembly = { registry: registryWith([]), added: { states: [], warnings: [], check: registryWith } };
  if (!load) return assembly;
  try {
    await using ctx = boot(assembly, options);
    await loadAddedPacks((pack) => assembly.registry.register(pack), ctx);
    return assembly;
  } catch (fault) {
    // A command that needs the settings meets this again, and reports it.
    return { ...assembly, fault };
  }
}
