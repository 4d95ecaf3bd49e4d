import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Context, HeddleError } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { formatBytes } from '../../lib/format.ts';
import type { Cargo } from '../../store/queue.ts';
import { Repositories } from '../git/types.ts';
import { pack, unpack } from './cargo.ts';
import { isDiverted } from './paths.ts';
import { type Carrier, GIVEN, type Loader } from './types.ts';
import { type Author, type StoredChange, Vault, vaultPath } from './vault.ts';
import { hasContent, isPlain, partsOf } from './version.ts';

/** Of every version of every file that one run has changed. */
const MAX_BYTES = 100_000_000;

function tooLarge(paths: readonly string[]): HeddleError {
  const limits = `A queued run may store ${formatBytes(MAX_BYTES)} in all, and no file over snapshots.max_file_mb`;
  return new HeddleError(
    'too_large',
    `The changes to ${oneLine(paths.join(', '), 500)} could not be stored. ${limits}. Have git ignore what the run builds.`,
  );
}

/** Reads a run's changes from the snapshots of its checkout, as they are made. */
class VaultLoader implements Loader {
  readonly #runId: string;
  readonly #root: string;
  readonly #ctx: Context;
  readonly #storedPaths: Set<string>;
  readonly #storedDigests: Set<string>;
  #storedBytes: number;
  #vault: Vault | undefined;
  #seenId = 0;
  /** The changes to files that git ignores. They are stored if it ever stops ignoring them. */
  #held: readonly StoredChange[] = [];

  constructor(runId: string, root: string, { changes, contents }: Cargo, ctx: Context) {
    this.#runId = runId;
    this.#root = root;
    this.#ctx = ctx;
    this.#storedPaths = new Set(changes.map(({ path }) => path));
    this.#storedDigests = new Set(contents.keys());
    this.#storedBytes = [...contents.values()].reduce((sum, { length }) => sum + length, 0);
  }

  /** Verification reads a run's past from the snapshots, such as what a test was before the run changed it. */
  async remember({ changes, contents }: Cargo): Promise<void> {
    const own = changes.filter(({ step }) => step !== GIVEN);
    if (own.length === 0) return;
    const vault = await this.#open();
    vault.db.transaction(() => {
      for (const [digest, bytes] of contents) vault.contents.keep(digest, bytes);
      for (const change of own) vault.record({ runId: this.#runId, step: change.step }, [change]);
    });
    this.#seenId = vault.changesOf(this.#runId).at(-1)?.id ?? 0;
  }

  async load(store: (cargo: Cargo | undefined) => Promise<void>, how?: 'last' | 'salvage'): Promise<void> {
    const vault = this.#vault ?? (existsSync(vaultPath(this.#ctx.home, this.#root)) ? await this.#open() : undefined);
    const open = how === 'last' && vault?.mark<Author>('step');
    if (open) {
      const why = 'The workspace may be past the limits in [snapshots].';
      throw new HeddleError('too_large', `The changes of step ${open.step} could not be stored. ${why}`);
    }
    const fresh = vault?.changesOf(this.#runId, this.#seenId) ?? [];
    if (!vault || fresh.length === 0) return store(undefined);
    const unstored = [...this.#held, ...fresh.filter((change) => isPlain(change) && change.before !== change.after)];
    const ignored = await this.#ignored(unstored);
    const wanted = unstored.filter(({ path }) => !ignored.has(path));
    const { contents, bytes, unfit } = this.#contentsOf(wanted, vault);
    if (unfit.size > 0 && how !== 'salvage') throw tooLarge([...unfit]);
    const due = wanted.filter(({ path }) => !unfit.has(path));
    const changes = due.map(({ step, path, before, after, certain }) => ({ step, path, before, after, certain }));
    await store(changes.length > 0 ? { changes, contents } : undefined);

    this.#seenId = fresh.at(-1)?.id ?? this.#seenId;
    this.#held = unstored.filter(({ path }) => ignored.has(path));
    this.#storedBytes = bytes;
    for (const { path } of due) this.#storedPaths.add(path);
    for (const digest of contents.keys()) this.#storedDigests.add(digest);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#vault?.db[Symbol.asyncDispose]();
  }

  async #open(): Promise<Vault> {
    this.#vault = await Vault.open(this.#ctx, this.#root, 0);
    return this.#vault;
  }

  /** A checkout begins with tracked files alone, so only a path that the run made can be an ignored one. */
  async #ignored(changes: readonly StoredChange[]): Promise<ReadonlySet<string>> {
    const made = [...Map.groupBy(changes, ({ path }) => path)]
      .filter(([path, [first]]) => !first?.before && !this.#storedPaths.has(path) && !isDiverted(this.#root, path))
      .map(([path]) => path);
    if (made.length === 0 || !existsSync(join(this.#root, '.git'))) return new Set();
    return (await this.#ctx.require(Repositories)).ignored(this.#root, made, this.#ctx);
  }

  #contentsOf(changes: readonly StoredChange[], vault: Vault) {
    const contents = new Map<string, Buffer>();
    const unfit = new Set<string>();
    let bytes = this.#storedBytes;
    for (const [path, own] of Map.groupBy(changes, (change) => change.path)) {
      const versions = own.flatMap(({ before, after }) => [before, after]).filter(hasContent);
      const lacking = [...new Map(versions.map((version) => [partsOf(version).content, version]))]
        .filter(([digest]) => !this.#storedDigests.has(digest) && !contents.has(digest))
        .map(([digest, version]) => ({ digest, content: vault.content(version) }));
      const more = lacking.reduce((sum, { content }) => sum + (content?.length ?? Infinity), 0);
      if (bytes + more > MAX_BYTES) unfit.add(path);
      else {
        bytes += more;
        for (const { digest, content } of lacking) contents.set(digest, content as Buffer);
      }
    }
    return { contents, bytes, unfit };
  }
}

export const carrier: Carrier = {
  pack,
  unpack,
  async follow(runId, root, cargo, ctx) {
    unpack(cargo, root);
    const loader = new VaultLoader(runId, root, cargo, ctx);
    await loader.remember(cargo).catch(async (error) => {
      await loader[Symbol.asyncDispose]();
      throw error;
    });
    return loader;
  },
};
