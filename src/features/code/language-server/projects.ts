import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { type Context, HeddleError, Runner, type Scope, Workspace } from 'heddle/pack';
import { isInTime } from '../../../lib/async.ts';
import { oneLine } from '../../../lib/clip.ts';
import { tryRead } from '../../../lib/file-system.ts';
import { plural } from '../../../lib/format.ts';
import { isInside } from '../../../lib/paths.ts';
import { isInRebuildable } from '../../../lib/rebuildable.ts';
import { firstNames } from '../tool.ts';
import { asText, MAX_FILE_BYTES, Project } from './project.ts';
import { findServer, type Installed, LANGUAGES, languageIdOf, projectOf } from './servers.ts';

const MAX_WAIT_MS = 2000;
const MAX_SERVERS = 4;
const MAX_SHOWN = 10;
const MAX_MESSAGE_LENGTH = 300;

export interface CheckedChange {
  readonly real: string;
  readonly before?: Buffer;
  readonly after?: Buffer;
  readonly hasSyntaxErrors: boolean;
}

/** The language servers of one run. */
export class Projects implements AsyncDisposable {
  readonly #ctx: Context;
  readonly #root: string;
  readonly #projects = new Map<string, Project>();
  /** Those that have missed a wait and not caught up since. To wait for one again would only slow every edit. */
  readonly #behind = new Map<Project, Promise<void>>();
  readonly #stamps = new Map<string, number>();
  #scope: Scope | undefined;
  #hasEnded = false;

  constructor(ctx: Context, root: string) {
    this.#ctx = ctx;
    this.#root = root;
  }

  open(path: string): void {
    this.#projectOf(path)?.open(path);
  }

  /** Tells the servers which of these files of the workspace differ from when they were last given. */
  follow(files: Iterable<string>): void {
    for (const file of this.#projects.size > 0 ? files : []) {
      const path = resolve(this.#root, file);
      const stamp = tryRead(() => statSync(path).ctimeMs) ?? 0;
      if (this.#stamps.get(path) === stamp) continue;
      this.#stamps.set(path, stamp);
      for (const project of this.#projects.values()) project.touch(path);
    }
  }

  /** Has the changes checked, and waits a short while for that. */
  async check(changes: readonly CheckedChange[], signal: AbortSignal): Promise<void> {
    const small = changes.filter(
      ({ before, after }) => Math.max(before?.length ?? 0, after?.length ?? 0) <= MAX_FILE_BYTES,
    );
    const waits = [...Map.groupBy(small, ({ real }) => this.#projectOf(real))].map(async ([project, own]) => {
      if (!project) return;
      const checking = project.check(
        own.map(({ real, before, after, hasSyntaxErrors }) => ({
          path: real,
          before: before && asText(before),
          after: after && asText(after),
          hasSyntaxErrors,
        })),
      );
      if (!this.#behind.has(project) && (await isInTime(checking, MAX_WAIT_MS, signal))) return;
      this.#behind.set(project, checking);
      void checking.then(() => this.#behind.get(project) === checking && this.#behind.delete(project));
    });
    await Promise.all(waits);
  }

  /** The new errors that are known by now, as the model is told of them. */
  async report(): Promise<string | undefined> {
    const errors = [...this.#projects.values()].flatMap((project) => project.take());
    if (errors.length === 0) return undefined;
    const { display } = await this.#ctx.require(Workspace);
    const alike = [...Map.groupBy(errors, ({ path, message }) => `${path}\0${message}`).values()];
    const lines = alike.slice(0, MAX_SHOWN).flatMap(([first, ...others]) => {
      const also =
        others.length > 0
          ? ` (also at ${firstNames(
              others.map(({ line }) => String(line)),
              MAX_SHOWN,
            )})`
          : '';
      return first ? `${display(first.path)}:${first.line}: ${oneLine(first.message, MAX_MESSAGE_LENGTH)}${also}` : [];
    });
    const heading = `After your edits, the language server finds ${plural(errors.length, 'new error')}:`;
    return [heading, ...lines, ...(alike.length > MAX_SHOWN ? ['…'] : [])].join('\n');
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#hasEnded = true;
    await this.#scope?.[Symbol.asyncDispose]();
  }

  #projectOf(path: string): Project | undefined {
    const language = LANGUAGES.find((each) => languageIdOf(each, path));
    if (!language || this.#hasEnded || !isInside(this.#root, path) || isInRebuildable(path)) return undefined;
    const folder = projectOf(language, path, this.#root);
    const installed = folder && findServer(language, dirname(path), this.#ctx);
    if (!folder || !installed) return undefined;
    const key = `${installed.path}\0${folder}`;
    if (!this.#projects.has(key) && this.#projects.size < MAX_SERVERS)
      this.#projects.set(key, new Project(this.#start(installed, folder), language));
    return this.#projects.get(key);
  }

  /**
   * The servers have a sandbox of their own, with the workspace read-only and no network. So nothing that they start
   * can change a file, be taken for a command's background job, or be ended along with those.
   */
  async #start(installed: Installed, folder: string) {
    const ctx = this.#ctx;
    this.#scope ??= ctx.scope({ place: { ...ctx.place, readOnly: true }, guards: { noNetwork: true }, onEvent() {} });
    const runner = await this.#scope.require(Runner);
    const { Client } = await import('./client.ts');
    if (runner.kind !== 'sandbox' || (await runner.problem({ start: false })) || this.#hasEnded)
      throw new HeddleError('not_ready', 'A language server runs only in the sandbox.');
    return Client.start(runner, installed, folder);
  }
}
