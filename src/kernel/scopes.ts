import type * as z from 'zod';
import { HeddleError } from '../lib/errors.ts';
import { suggest } from '../lib/suggest.ts';
import type { Context, Event, Invoke, Scope, ScopeChanges, Service } from './command.ts';
import { Loaded } from './command-sources.ts';
import { type Configuration, configure } from './configuration.ts';
import type { ContextKey, Contract } from './contract.ts';
import { tighten } from './guards.ts';
import { catalogue, invoke, permissionsOf } from './invoke.ts';
import type { Registry } from './registry.ts';
import { DEFAULT_NAME, Services } from './services.ts';
import { environmentLayer, type Layer, type Settings } from './settings.ts';
import { settingsFiles } from './settings-files.ts';

export interface HostOptions extends Pick<Context, 'home' | 'cwd' | 'env' | 'place' | 'trust' | 'guards' | 'approve'> {
  readonly registry: Registry;
  /** Settings to use in place of the files and the environment. */
  readonly config?: Layer;
  /** Takes out of the sources, but for flags, what is not to be judged. */
  sift?(layers: readonly Layer[]): readonly Layer[];
}

type View = Pick<Context, 'place' | 'trust' | 'caller' | 'guards' | 'signal'> & {
  readonly bind?: ScopeChanges['bind'];
  onEvent(event: Event): void;
};

/** What a scope lends to one inside it that `shares`. */
interface Shared extends Pick<Context, 'layers' | 'configuration'> {
  readonly loaded: Loaded;
  start<T>(service: Service<T>): Promise<T>;
}

function change(view: View, changes: ScopeChanges): View {
  return {
    place: changes.place ?? view.place,
    trust: changes.trust || view.trust,
    caller: changes.caller && (changes.caller as string) !== 'cli' ? changes.caller : view.caller,
    guards: tighten(view.guards, changes.guards),
    signal: changes.signal ? AbortSignal.any([view.signal, changes.signal]) : view.signal,
    onEvent: changes.onEvent ?? view.onEvent,
    bind: changes.bind ? [...changes.bind, ...(view.bind ?? [])] : view.bind,
  };
}

/** The outermost scope. Disposing it ends every `host` provision. */
export function openHost(options: HostOptions): Scope {
  const { registry, home, cwd, env, approve } = options;
  const hostServices = new Services();

  function openScope(initial: View, flags: readonly Layer[], outer?: Context, lent?: Shared): Scope {
    const services = outer ? new Services() : hostServices;
    const bindings = new Map<object, unknown>();
    const loaded = lent?.loaded ?? new Loaded();
    let layers: Promise<readonly Layer[]> | undefined;
    let configuration: Promise<Configuration> | undefined;

    const loadLayers = async () => (options.config ? [options.config] : (await scope.require(settingsFiles)).read());

    async function loadConfiguration(): Promise<Configuration> {
      const sections = registry.settings();
      const sources = [...(await scope.layers()), ...(options.config ? [] : [environmentLayer(sections, env)])];
      return configure(sections, [...(options.sift?.(sources) ?? sources), ...flags], env);
    }

    function bound<T>(key: ContextKey<T> | Contract<T>): T | undefined {
      return (bindings.get(key) as T | undefined) ?? outer?.bound(key);
    }

    function provisionOf<T>(contract: Contract<T>, name = DEFAULT_NAME): Service<T> {
      const provision = registry.provision(contract, name);
      if (provision) return provision;
      const advice = suggest(name, registry.names(contract));
      throw new HeddleError('not_provided', `No pack provides the ${contract.name} "${name}". ${advice}`);
    }

    const start = <T>(service: Service<T>): Promise<T> =>
      service.lifetime === 'host'
        ? hostServices.get(service, () => service.create(host))
        : (lent?.start(service) ?? services.get(service, () => service.create(scope)));

    function createContext(view: View): Context {
      const { onEvent, bind, ...fields } = view;
      const ctx: Context = {
        ...fields,
        home,
        cwd,
        env,
        ambient: !options.config,
        approve,
        bound: <T>(wanted: ContextKey<T> | Contract<T>) =>
          (bind?.find(([key]) => key === wanted)?.[1] as T | undefined) ?? bound(wanted),
        require: async <T>(wanted: Contract<T> | Service<T>, name = DEFAULT_NAME) =>
          (name === DEFAULT_NAME ? ctx.bound(wanted as Contract<T>) : undefined) ??
          start('create' in wanted ? wanted : provisionOf(wanted, name)),
        emit: onEvent,
        sections: () => registry.settings(),
        layers: () => (layers ??= lent?.layers() ?? loadLayers()),
        configuration: () => (configuration ??= lent?.configuration() ?? loadConfiguration()),
        settings: async <Schema extends z.ZodObject>({ section }: Settings<Schema>) =>
          (await ctx.configuration()).values[section] as z.output<Schema>,
        names: (contract) => registry.names(contract),
        command: (name) => registry.command(name) ?? loaded.command(name),
        find: async (name) => ctx.command(name) ?? loaded.find(name, ctx),
        load: (group) => loaded.load(group, ctx),
        catalogue: ({ ifWritable } = {}) =>
          catalogue(
            [...registry.commands(), ...loaded.commands().filter(({ name }) => !registry.command(name))],
            ifWritable ? { ...ctx, guards: { ...ctx.guards, readOnly: false } } : ctx,
          ),
        permissionsOf: (name, input) => permissionsOf(ctx, name, input),
        invoke: ((name: string, input: unknown = {}) => invoke(ctx, name, input)) as Invoke,
        with: (changes) => createContext(change(view, changes)),
        scope: (changes = {}) =>
          openScope(
            change({ ...view, bind: undefined }, changes),
            flags.concat(changes.settings ?? []),
            ctx,
            changes.shares && { ...ctx, start, loaded },
          ),
      };
      return ctx;
    }

    const scope: Scope = {
      ...createContext(initial),
      bind: (contract, value) => void bindings.set(contract, value),
      [Symbol.asyncDispose]: () => services[Symbol.asyncDispose](),
    };
    return scope;
  }

  const { place, trust, guards } = options;
  const host = openScope(
    { place, trust, guards, caller: 'cli', signal: new AbortController().signal, onEvent() {} },
    [],
  );
  return host;
}
