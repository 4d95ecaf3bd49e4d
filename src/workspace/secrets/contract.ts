import { type Context, defineContract, type Event } from '../../kernel/index.ts';
import type { LiveEvent } from '../../protocol/index.ts';
import type { Chunk, Collection } from '../../store/search-index.ts';

/** What keeps secrets out of requests, journals and whatever else leaves Heddle. */
export interface Secrets {
  /**
   * Learns what the workspace's secret files hold now. The first call waits until they have all been found. `paths`
   * are those that a call names, near which a file may be about to appear.
   */
  refresh(paths?: readonly string[]): Promise<void>;
  /** Learns the secrets of another workspace too, such as a stored run's. */
  include(workspace: string | null): Promise<void>;
  /** As `refresh`, but at once, with the folders that have been searched so far. */
  recheck(): void;
  /** Learns the secrets of one file, wherever it is, before a part of it is shown. */
  inspect(realPath: string): void;
  /** For a credential that Heddle has obtained since it started. */
  addKey(key: string): void;

  /** Where the secrets are, in order. `path` is that of the file whose whole text this is. */
  find(text: string, path?: string): readonly { readonly start: number; readonly end: number }[];
  /** The text with a marker for each secret. Its lines keep their numbers. */
  hide(text: string, path?: string): string;
  hideAll<T>(value: T): T;
  /** Hides Heddle's own keys alone, in what must otherwise stay exact. */
  hideKeys<T>(value: T): T;
  /** A slice of a text, in which a secret is hidden even if the slice cuts it. `isOpen` says that the text may go on. */
  slice(text: string, from: number, to: number, isOpen?: boolean): string;
  /** For a text that comes in pieces. Each call gives what can be shown so far. */
  stream(): { push(piece: string): string; flush(): string };
}

export const Secrets = defineContract<Secrets>('Secrets');

/** The secrets, with all that the workspace holds now. */
export async function currentSecrets(ctx: Context, paths?: readonly string[]): Promise<Secrets> {
  const secrets = await ctx.require(Secrets);
  await secrets.refresh(paths);
  return secrets;
}

/** What a tool hides from its caller. A person who calls one gets what is really there. */
export const secretsFrom = async (ctx: Context): Promise<Secrets | undefined> =>
  ctx.caller === 'cli' ? undefined : ctx.require(Secrets);

/** A collection that gives no secret in a chunk, though it may have stored one before that was known. */
export function publicChunks<Facts, Where>(collection: Collection<Facts, Where>, ctx: Context): typeof collection {
  const readers: readonly PropertyKey[] = ['chunks', 'chunksOf', 'unembedded'];
  let secrets: Promise<Secrets> | undefined;
  return new Proxy(collection, {
    get(target, name) {
      const member: unknown = Reflect.get(target, name);
      if (typeof member !== 'function') return member;
      if (!readers.includes(name)) return member.bind(target);
      return async (...args: unknown[]) => {
        const chunks: Chunk<Where>[] = await member.apply(target, args);
        if (chunks.length === 0) return chunks;
        // A run refreshes them before each call, and its first request does not wait for the search.
        secrets ??= ctx.caller === 'model' ? ctx.require(Secrets) : currentSecrets(ctx);
        const known = await secrets;
        return chunks.map((chunk) => ({ ...chunk, ...known.hideAll({ text: chunk.text, context: chunk.context }) }));
      };
    },
  });
}

/** An event as a server's client may see it. */
export function publicEvent<E extends Event>(event: E, secrets: Secrets): E {
  const known = event as Event as LiveEvent;
  if (known.type !== 'file.diff' || !known.texts) return secrets.hideAll(event);
  const [before, after] = [known.texts.before, known.texts.after].map((text) => text && secrets.hide(text, known.path));
  return { ...secrets.hideAll({ ...event, texts: undefined }), texts: { before, after } };
}
