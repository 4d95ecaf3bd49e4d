// Learns a run's secrets from its settings, variables and files. `lib/secrets` recognises and hides them.

import { resolve } from 'node:path';
import * as z from 'zod';
import { type Context, defineService, defineSettings, type Event, type Veto } from '../../kernel/index.ts';
import { expandHome, isInside } from '../../lib/paths.ts';
import { assignedSecrets } from '../../lib/secrets/command-output.ts';
import { isSecretFile, secretsInFile } from '../../lib/secrets/files.ts';
import { findKnownFormats } from '../../lib/secrets/known-formats.ts';
import { hasMarker } from '../../lib/secrets/marker.ts';
import { RedactedStream, Redactor } from '../../lib/secrets/redactor.ts';
import { isSecretName } from '../../lib/secrets/values.ts';
import type { LiveEvent } from '../../protocol/index.ts';
import type { Chunk, Collection } from '../../store/search-index.ts';
import { lentFolders, rootsOf, Workspace } from '../workspace.ts';
import { Finder } from './finder.ts';

export const secretSettings = defineSettings({
  section: 'secrets',
  schema: z.strictObject({
    show: z
      .array(z.string().min(1))
      .max(100)
      .default([])
      .describe('Files or folders, from the top of the workspace, whose secrets the model may see'),
  }),
  joined: ['show'],
  pinned: true,
  needsTrust: () => true,
});

/** By folder, with the latest used last. They outlast a run, so that the next need not walk the tree again. */
const sharedFinders = defineService('host', () => new Map<string, Finder>());

const MAX_FINDERS = 16;
/** By then the first request has left, and the walk takes none of its time. */
const WALK_DELAY_MS = 300;

/** The secrets of one run or command. */
class WorkspaceSecrets extends Redactor implements AsyncDisposable {
  readonly #ctx: Context;
  readonly #shared: Map<string, Finder>;
  readonly #isHidden: (path: string) => boolean;
  readonly #shown: readonly string[];
  /** With how many of its findings have been taken in. */
  readonly #finders = new Map<Finder, number>();
  #lending: Promise<void> | undefined;
  readonly #ended = new AbortController();
  readonly #timer = setTimeout(() => void this.#finish(), WALK_DELAY_MS).unref();

  constructor(ctx: Context, shared: Map<string, Finder>, show: readonly string[], workspace?: Workspace) {
    super();
    this.#ctx = ctx;
    this.#shared = shared;
    this.#isHidden = (path) => workspace?.isHidden(path) ?? false;
    this.#shown = show.map((path) => this.#resolve(path));
    for (const folder of rootsOf(ctx.place)) this.#add(folder);
    this.recheck();
  }

  /**
   * Learns what the workspace's secret files hold now. The first call waits until they have all been found. `paths`
   * are those that a call names, near which a file may be about to appear.
   */
  async refresh(paths: readonly string[] = []): Promise<void> {
    this.#lending ??= this.#addLent();
    await this.#lending;
    for (const finder of this.#finders.keys()) {
      for (const path of paths) finder.watch(this.#resolve(path));
      finder.check();
    }
    await this.#finish();
  }

  /** Learns the secrets of another workspace too, such as a stored run's. */
  async include(workspace: string | null): Promise<void> {
    if (workspace !== null) this.#add(workspace);
    await this.refresh();
  }

  /** As `refresh`, but at once, with the folders that have been searched so far. */
  recheck(): void {
    for (const finder of this.#finders.keys()) finder.check();
    this.#takeIn();
  }

  /** Learns the secrets of one file, wherever it is, before a part of it is shown. */
  inspect(realPath: string): void {
    this.#finders.keys().next().value?.read(realPath);
    this.#takeIn();
  }

  override find(text: string, path?: string) {
    // The text will pass the filter again, with no path to say where it is from.
    if (path !== undefined && this.isAllowed(path))
      for (const { start, end } of [
        ...findKnownFormats(text),
        ...assignedSecrets(text),
        ...(isSecretFile(path) ? secretsInFile(path, text) : []),
      ])
        this.allow(text.slice(start, end));
    return super.find(text, path);
  }

  /** For a text that comes in pieces. */
  stream(): RedactedStream {
    return new RedactedStream(this);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    clearTimeout(this.#timer);
    this.#ended.abort();
  }

  protected override isAllowed(path: string): boolean {
    return this.#shown.some((shown) => isInside(shown, this.#resolve(path)));
  }

  #resolve(path: string): string {
    return resolve(this.#ctx.place.workspace ?? this.#ctx.cwd, expandHome(path));
  }

  /** Commands can read these too, such as a skill's folder, even where they lie in a hidden one. */
  async #addLent(): Promise<void> {
    const ctx = this.#ctx;
    for (const folder of ctx.caller === 'model' ? await lentFolders(ctx) : [])
      if (!ctx.place.workspace || !isInside(ctx.place.workspace, folder)) this.#add(folder, () => false);
  }

  #add(folder: string, isHidden = this.#isHidden): void {
    const finder = this.#shared.get(folder) ?? new Finder(folder, isHidden);
    this.#shared.delete(folder);
    this.#shared.set(folder, finder);
    for (const oldest of this.#shared.keys()) if (this.#shared.size > MAX_FINDERS) this.#shared.delete(oldest);
    if (!this.#finders.has(finder)) this.#finders.set(finder, 0);
  }

  async #finish(): Promise<void> {
    const signal = AbortSignal.any([this.#ended.signal, this.#ctx.signal]);
    for (const finder of this.#finders.keys()) await finder.finish(signal);
    this.#takeIn();
  }

  #takeIn(): void {
    for (const [finder, taken] of this.#finders) {
      const fresh = finder.findings.slice(taken);
      for (const { value, isDefault } of fresh) if (isDefault) this.addDefault(value);
      for (const finding of fresh) {
        if (this.isAllowed(finding.path)) this.allow(finding.value);
        else this.learn(finding);
      }
      this.#finders.set(finder, finder.findings.length);
    }
  }
}

async function openSecrets(ctx: Context): Promise<Secrets> {
  const workspace = ctx.place.workspace === null ? undefined : await ctx.require(Workspace);
  const { show } = await ctx.settings(secretSettings);
  const secrets = new WorkspaceSecrets(ctx, await ctx.require(sharedFinders), show, workspace);
  for (const key of (await ctx.configuration()).secrets) secrets.addKey(key);
  // Commands outside the sandbox get these, and may print them.
  const variables = Object.entries(ctx.env).filter(([name, value]) => isSecretName(name) || value?.includes('@'));
  for (const [name, value] of variables) {
    if (/^(OLD)?PWD$|SESSION_(?!TOKEN|SECRET|KEY)|_SESSION$|_SOCK$|^GIT_CONFIG_KEY/.test(name)) continue;
    for (const found of secretsInFile('.env', `${name}=${value}`)) if (!found.after || found.name) secrets.learn(found);
  }
  return secrets;
}

/** What keeps secrets out of requests, journals and whatever else leaves Heddle. */
export type Secrets = WorkspaceSecrets;

export const runSecrets = defineService('run', openSecrets);

/** The secrets, with all that the workspace holds now. */
export async function currentSecrets(ctx: Context, paths?: readonly string[]): Promise<Secrets> {
  const secrets = await ctx.require(runSecrets);
  await secrets.refresh(paths);
  return secrets;
}

/** What a tool hides from its caller. A person who calls one gets what is really there. */
export const secretsFrom = async (ctx: Context): Promise<Secrets | undefined> =>
  ctx.caller === 'cli' ? undefined : ctx.require(runSecrets);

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
        secrets ??= ctx.caller === 'model' ? ctx.require(runSecrets) : currentSecrets(ctx);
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

/** The file tools put the real value back, and the others only pass words on. */
const TAKE_MARKERS = ['edit_file', 'apply_patch', 'write_file', 'delegate', 'commit'];

export const refuseMarkers: Veto = ({ command, input, permissions }, { caller }) => {
  const acts = caller === 'model' && permissions.some((permission) => permission !== 'read');
  if (!acts || TAKE_MARKERS.includes(command) || !hasMarker(JSON.stringify(input))) return undefined;
  return 'it holds the marker of a hidden secret, which would be used in place of the real value. Nothing was run. To change a file that holds secrets, use edit_file or apply_patch, which keep them, or append to it. To use a secret, have the command read it from its file, as in: set -a; . ./.env';
};
