import { resolve } from 'node:path';
import { type Context, defineContract } from '../../kernel/index.ts';
import { expandHome, isInside } from '../../lib/paths.ts';
import { isSecretFile, secretsInFile } from '../../lib/secrets/files.ts';
import { assignedSecrets } from '../../lib/secrets/printed.ts';
import { RedactedStream, Redactor } from '../../lib/secrets/redactor.ts';
import { findShapes } from '../../lib/secrets/shapes.ts';
import { isSecretName } from '../../lib/secrets/values.ts';
import { LentFolders, Workspace } from '../workspace.ts';
import type { Secrets } from './contract.ts';
import { Finder } from './finder.ts';
import { secretSettings } from './settings.ts';

/** By folder, with the latest used last. They outlast a run, so that the next need not walk the tree again. */
export const Finders = defineContract<Map<string, Finder>>('Finders');

const MAX_FINDERS = 16;
/** By then the first request has left, and the walk takes none of its time. */
const WALK_DELAY_MS = 300;

/** The secrets of one run or command. */
class WorkspaceSecrets extends Redactor implements Secrets, AsyncDisposable {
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
    for (const folder of [ctx.place.workspace ?? [], ctx.place.extraDirs].flat()) this.#add(folder);
    this.recheck();
  }

  async refresh(paths: readonly string[] = []): Promise<void> {
    this.#lending ??= this.#addLent();
    await this.#lending;
    for (const finder of this.#finders.keys()) {
      for (const path of paths) finder.watch(this.#resolve(path));
      finder.check();
    }
    await this.#finish();
  }

  async include(workspace: string | null): Promise<void> {
    if (workspace !== null) this.#add(workspace);
    await this.refresh();
  }

  recheck(): void {
    for (const finder of this.#finders.keys()) finder.check();
    this.#takeIn();
  }

  inspect(realPath: string): void {
    this.#finders.keys().next().value?.read(realPath);
    this.#takeIn();
  }

  override find(text: string, path?: string) {
    // The text will pass the filter again, with no path to say where it is from.
    if (path !== undefined && this.isAllowed(path))
      for (const { start, end } of [
        ...findShapes(text),
        ...assignedSecrets(text),
        ...(isSecretFile(path) ? secretsInFile(path, text) : []),
      ])
        this.allow(text.slice(start, end));
    return super.find(text, path);
  }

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
    for (const name of ctx.caller === 'model' ? ctx.names(LentFolders) : [])
      for (const folder of await (await ctx.require(LentFolders, name))(ctx))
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

export async function openSecrets(ctx: Context): Promise<Secrets> {
  const workspace = ctx.place.workspace === null ? undefined : await ctx.require(Workspace);
  const { show } = await ctx.settings(secretSettings);
  const secrets = new WorkspaceSecrets(ctx, await ctx.require(Finders), show, workspace);
  for (const key of (await ctx.configuration()).secrets) secrets.addKey(key);
  // Commands outside the sandbox get these, and may print them.
  const variables = Object.entries(ctx.env).filter(([name, value]) => isSecretName(name) || value?.includes('@'));
  for (const [name, value] of variables) {
    if (/^(OLD)?PWD$|SESSION_(?!TOKEN|SECRET|KEY)|_SESSION$|_SOCK$|^GIT_CONFIG_KEY/.test(name)) continue;
    for (const found of secretsInFile('.env', `${name}=${value}`)) if (!found.after || found.name) secrets.learn(found);
  }
  return secrets;
}
