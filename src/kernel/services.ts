import type { Context, Service } from './command.ts';
import type { Contract } from './contract.ts';

export const defineService = <T>(lifetime: Service<T>['lifetime'], create: Service<T>['create']): Service<T> => ({
  lifetime,
  create,
});

export const DEFAULT_NAME = 'default';

/** A pack's service for a contract. */
export interface Provision<T = unknown> extends Service<T> {
  readonly contract: Contract<T>;
  /** Tells apart several provisions of one contract, such as providers or prompts. */
  readonly name: string;
  /** Takes the place of an earlier pack's provision. Without it, the same name twice is refused. */
  readonly replaces: boolean;
}

export function provide<T>(
  contract: Contract<T>,
  create: (ctx: Context) => NoInfer<T> | Promise<NoInfer<T>>,
  options: Partial<Pick<Provision, 'name' | 'lifetime' | 'replaces'>> = {},
): Provision<T> {
  const { name = DEFAULT_NAME, lifetime = 'host', replaces = false } = options;
  return { contract, create, name, lifetime, replaces };
}

/** Every provision of a contract, by name, in the order of the packs. */
export const requireAll = <T>(ctx: Context, contract: Contract<T>): Promise<(readonly [name: string, value: T])[]> =>
  Promise.all(ctx.names(contract).map(async (name) => [name, await ctx.require(contract, name)] as const));

const isDisposable = (value: unknown): value is AsyncDisposable => Symbol.asyncDispose in Object(value);

/** The services that one lifetime has created. */
export class Services implements AsyncDisposable {
  readonly #started = new Map<Service<unknown>, Promise<unknown>>();
  readonly #finished: unknown[] = [];

  get<T>(service: Service<T>, create: () => T | Promise<T>): Promise<T> {
    const existing = this.#started.get(service);
    if (existing) return existing as Promise<T>;
    const created = Promise.resolve().then(create);
    this.#started.set(service, created);
    created.then(
      (value) => this.#finished.push(value),
      () => this.#started.delete(service),
    );
    return created;
  }

  /** Newest first, because a service finishes starting after those that it depends on. One that has two names ends once. */
  async [Symbol.asyncDispose](): Promise<void> {
    const errors: unknown[] = [];
    // A timer of one that has yet to end may start another meanwhile.
    while (this.#started.size > 0) {
      await Promise.allSettled(this.#started.values());
      this.#started.clear();
      for (const value of [...new Set(this.#finished.splice(0))].reverse().filter(isDisposable)) {
        try {
          await value[Symbol.asyncDispose]();
        } catch (error) {
          errors.push(error);
        }
      }
    }
    if (errors.length > 0) throw errors[0];
  }
}
