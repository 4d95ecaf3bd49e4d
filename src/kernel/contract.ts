/** What packs provide, replace or share. A contract is known by identity, and its name is for messages. */
export interface Contract<T> {
  readonly name: string;
  /** Carries the type only, and is never set. */
  readonly type?: T;
}

/** Names a value that a scope binds for the scopes inside it, such as the current run. Nothing provides one. */
export interface ContextKey<T> {
  readonly key: string;
  /** Carries the type only, and is never set. */
  readonly type?: T;
}

export const defineContextKey = <T>(key: string): ContextKey<T> => ({ key });

const namespaced = new Map<string, Contract<unknown>>();

/**
 * Packs that are installed apart cannot import each other. So a name with a hyphen in its first word, which no built-in
 * contract has, gives the same contract to whoever defines it.
 */
export function defineContract<T>(name: string): Contract<T> {
  if (!/^[^ _.]*-/.test(name)) return { name };
  if (!namespaced.has(name)) namespaced.set(name, { name });
  return namespaced.get(name) as Contract<T>;
}
