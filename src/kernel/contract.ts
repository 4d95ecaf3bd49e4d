import type { Context } from './context.ts';

/** The name under which packs offer each other something of type `T`. */
export interface Contract<T> {
  readonly name: string;
  /** Carries the type only, and is never set. */
  readonly type?: T;
}

export const defineContract = <T>(name: string): Contract<T> => ({ name });

export const DEFAULT_NAME = 'default';

export interface Provision<T = unknown> {
  readonly contract: Contract<T>;
  /** Tells apart several provisions of one contract, such as providers or prompts. */
  readonly name: string;
  /** `host`: one for each `open()`. `run`: one for each run or top-level command. */
  readonly lifetime: 'host' | 'run';
  /** Takes the place of an earlier pack's provision. Without it, the same name twice is refused. */
  readonly replaces: boolean;
  /** Called on first use. If the value has `Symbol.asyncDispose`, that is called when its lifetime ends. */
  create(ctx: Context): T | Promise<T>;
}

export function provide<T>(
  contract: Contract<T>,
  create: (ctx: Context) => NoInfer<T> | Promise<NoInfer<T>>,
  options: Partial<Pick<Provision, 'name' | 'lifetime' | 'replaces'>> = {},
): Provision<T> {
  const { name = DEFAULT_NAME, lifetime = 'host', replaces = false } = options;
  return { contract, create, name, lifetime, replaces };
}
