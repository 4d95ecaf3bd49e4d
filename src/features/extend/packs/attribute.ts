import {
  type Context,
  type Contract,
  HealthCheck,
  HeddleError,
  type Pack,
  Prompt,
  toFailure,
  Veto,
  Watcher,
} from 'heddle/pack';

type Provision = NonNullable<Pack['provides']>[number];

const isAmong = (contracts: readonly Contract<unknown>[], { contract }: Provision) =>
  contracts.some(({ name }) => name === contract.name);

export const givesFunction = (provision: Provision): boolean =>
  isAmong([Prompt, Veto, Watcher, HealthCheck], provision);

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
  if (!isAmong([Prompt, Veto], provision)) return value;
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
export function attributed(pack: Pack): Pack {
  if (!Array.isArray(pack.provides)) return pack;
  const provides = pack.provides.map((provision: Provision) =>
    typeof provision?.create === 'function'
      ? { ...provision, create: (ctx: Context) => create(provision, pack.name, ctx) }
      : provision,
  );
  return { ...pack, provides };
}
