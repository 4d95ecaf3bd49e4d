import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { HeddleError, messageOf } from '../lib/errors.ts';
import { tryRead } from '../lib/file-system.ts';
import { displayPath, realPath } from '../lib/paths.ts';
import type { Context } from './command.ts';
import { frontEndOf } from './front-end.ts';
import { digestOfScript, digestScripts, type ScriptDigests, sha256 } from './script-digests.ts';
import { defineService } from './services.ts';
import { environmentLayer, type Layer, type Settings, valueAt } from './settings.ts';
import type { KeyChanges } from './toml-edit.ts';

interface SettingsFile extends Layer {
  readonly path: string;
  /** What trust is given to. */
  readonly text: string;
  readonly isOptional?: boolean;
}

const MAX_GLANCE_BYTES = 100_000;

/** For the sources that have no record of trust: the user's own, and any under --trust. A run's edit must not pass in the next turn. */
const scriptsFirstSeen = defineService('host', () => new Map<string, ScriptDigests>());

async function readIfPresent(path: string | undefined, label: string): Promise<SettingsFile[]> {
  return path && existsSync(path) ? [{ path, ...(await (await import('./toml.ts')).readToml(path, label)) }] : [];
}

/** A section's shared file, unless the workspace has none, or `others` or the environment turn it off. */
async function readShared(
  settings: Settings,
  others: readonly Layer[],
  wasTrusted: (path: string) => boolean,
  ctx: Context,
): Promise<SettingsFile[]> {
  const { section, sharedFile, env = {} } = settings;
  const path = sharedFile && ctx.place.workspace && join(ctx.place.workspace, sharedFile.name);
  if (!path || !existsSync(sharedFile.isOptional ? dirname(path) : path)) return [];
  const { name, enabledBy: key, isOptional } = sharedFile;
  const said = [...others, environmentLayer([settings], ctx.env)].map(({ values }) => valueAt(values, [section, key]));
  if (
    (said.findLast((value) => value !== undefined) ?? (isOptional || !frontEndOf(ctx).sharedFilesAreClients)) === false
  )
    return [];

  const variable = Object.keys(env).find((other) => env[other] === key);
  const alternative = `To leave ${name} unread, set ${variable}=0 or run "heddle config set ${section}.${key} false".`;
  try {
    const text = existsSync(path) ? await (await import('./toml.ts')).readSettingsText(path) : '';
    const own = await sharedFile.parse(text);
    const file = { path, text, values: { [section]: own }, origin: () => name, alternative };
    if (!isOptional) return [file];
    // Trust outlasts a change to the rest of such a file. That its part has gone is a change like any other.
    return Object.keys(own).length > 0 || wasTrusted(path) ? [{ ...file, text: JSON.stringify(own), isOptional }] : [];
  } catch (error) {
    if (isOptional && !wasTrusted(path)) return [];
    throw new HeddleError('invalid_config', `Cannot read ${name}: ${messageOf(error)}. ${alternative}`);
  }
}

/** The files that hold settings, and the record of those that a person has trusted. */
class SettingsFiles {
  /** The user's `config.toml`, which may not exist. */
  readonly user: string;
  /** The workspace's `heddle.toml`, which may not exist. */
  readonly workspace: string | undefined;
  readonly #ctx: Context;

  constructor(ctx: Context) {
    this.user = join(ctx.home, 'config.toml');
    this.workspace = ctx.place.workspace === null ? undefined : join(ctx.place.workspace, 'heddle.toml');
    this.#ctx = ctx;
  }

  /** The names of the files from which a workspace's settings can come, weakest first. */
  get names(): string[] {
    return [...this.#ctx.sections().flatMap(({ sharedFile }) => sharedFile?.name ?? []), 'heddle.toml'];
  }

  /** False only if neither TOML file has a key of this name, in any table. It parses nothing, and so is fast. */
  maySet(key: string): boolean {
    return [this.user, this.workspace].some((path) => {
      if (!path || !existsSync(path)) return false;
      const stats = statSync(path);
      if (!stats.isFile() || stats.size > MAX_GLANCE_BYTES) return true;
      const text = readFileSync(path, 'latin1').replace(/^[ \t]*#[^\0\r\n]*/gm, '');
      // UTF-16 or an escape could hide the key.
      return text.includes('\0') || /\\[uUx]/.test(text) || text.split(/\W+/).includes(key);
    });
  }

  /** The files as they are now, weakest first. Those of the workspace say whether they are `untrusted`. */
  async read(): Promise<SettingsFile[]> {
    const user = await readIfPresent(this.user, this.user);
    const own = await readIfPresent(this.workspace, 'heddle.toml');
    const shared = await Promise.all(
      this.#ctx
        .sections()
        .map((settings) => readShared(settings, [...user, ...own], (path) => this.#hasRecord(path), this.#ctx)),
    );
    const judged = [...shared.flat(), ...own].map((file) => {
      const untrusted = !this.#isTrusted(file);
      const isLeftOut = untrusted && file.isOptional && (!this.#hasRecord(file.path) || file.text === '{}');
      return { ...file, untrusted, isLeftOut };
    });
    const all: SettingsFile[] = [...user, ...judged];
    return Promise.all(
      all.map(async (file) => (file.untrusted ? file : { ...file, scripts: await this.#scriptsOf(file) })),
    );
  }

  /** Throws if one of these scripts, which are about to run, is no longer what a person trusted. */
  async checkScripts(paths: readonly string[]): Promise<void> {
    const layers: readonly Partial<SettingsFile>[] = await this.#ctx.layers();
    for (const path of paths) {
      const naming = layers.filter(({ scripts }) => scripts?.[path] !== undefined);
      const now = naming.length > 0 && digestOfScript(path);
      // A person may have trusted it again since the run began.
      const accepts = (layer: Partial<SettingsFile>) =>
        layer.scripts?.[path] === now || this.#recordedScripts(layer as SettingsFile)?.[path] === now;
      if (naming.every(accepts)) continue;
      const shown = displayPath(this.#ctx.place.workspace ?? '', path);
      const remedy = 'Read it, then run "heddle trust", or /trust in a conversation.';
      throw new HeddleError('untrusted_config', `${shown} has changed since it was trusted. ${remedy}`);
    }
  }

  /** Takes the scripts that no record covers as they are now. */
  async acceptScripts(): Promise<void> {
    (await this.#ctx.require(scriptsFirstSeen)).clear();
  }

  /**
   * The same files, but with another text for the workspace's, such as a commit's. Unless a person has trusted that
   * text, only one section of it is read, as if they had.
   */
  withWorkspaceText(text: string | undefined, section: string): SettingsFiles {
    const read = async () => {
      const { user, workspace: path } = this;
      const files = await readIfPresent(user, user);
      if (!path || text === undefined) return files;
      const file = { path, ...(await (await import('./toml.ts')).readToml(path, "the base's heddle.toml", text)) };
      return [...files, this.#isTrusted(file) ? file : { ...file, values: { [section]: file.values[section] ?? {} } }];
    };
    return Object.assign(new SettingsFiles(this.#ctx), { read });
  }

  /** Edits the user's file, all or nothing, and keeps its comments. */
  async change(
    changes: KeyChanges,
    locks: { acquire(name: string, options: { signal: AbortSignal }): Promise<Disposable> },
  ): Promise<void> {
    using _lock = await locks.acquire('config.toml', { signal: this.#ctx.signal });
    await (await import('./toml-edit.ts')).editToml(realPath(this.user), changes);
  }

  /** Trusts a file for as long as it has this text, and its scripts for as long as each is as now. It gives their paths. */
  trust(file: SettingsFile): string[] {
    const record = this.#trustRecord(file.path);
    const scripts = digestScripts(file.values, this.#ctx);
    mkdirSync(dirname(record), { recursive: true, mode: 0o700 });
    this.#recordScripts(file, scripts);
    writeFileSync(record, sha256(file.text), { mode: 0o600 });
    return Object.keys(scripts);
  }

  distrust(path: string): void {
    for (const suffix of ['', '.scripts']) rmSync(this.#trustRecord(path) + suffix, { force: true });
  }

  async #scriptsOf(file: SettingsFile): Promise<ScriptDigests> {
    const isOnRecord = file.path !== this.user && !this.#ctx.trust;
    const recorded = isOnRecord && this.#recordedScripts(file);
    if (recorded) return recorded;
    const scripts = digestScripts(file.values, this.#ctx);
    if (Object.keys(scripts).length === 0) return scripts;
    // A record that names no scripts takes them as they are when it is next used.
    if (isOnRecord) tryRead(() => this.#recordScripts(file, scripts));
    const seen = await this.#ctx.require(scriptsFirstSeen);
    const key = JSON.stringify([this.#ctx.place.workspace, file.path, file.text]);
    if (!seen.has(key)) seen.set(key, scripts);
    return seen.get(key) as ScriptDigests;
  }

  #recordedScripts({ path, text }: SettingsFile): ScriptDigests | undefined {
    return tryRead(() => JSON.parse(readFileSync(`${this.#trustRecord(path)}.scripts`, 'utf8'))[sha256(text)]);
  }

  #recordScripts({ path, text }: SettingsFile, scripts: ScriptDigests): void {
    writeFileSync(`${this.#trustRecord(path)}.scripts`, JSON.stringify({ [sha256(text)]: scripts }), { mode: 0o600 });
  }

  #hasRecord(path: string): boolean {
    return existsSync(join(this.#ctx.home, 'trust')) && existsSync(this.#trustRecord(path));
  }

  #isTrusted({ path, text }: SettingsFile): boolean {
    if (this.#ctx.trust) return true;
    const record = this.#trustRecord(path);
    return existsSync(record) && readFileSync(record, 'utf8') === sha256(text);
  }

  #trustRecord(path: string): string {
    return join(this.#ctx.home, 'trust', sha256(path));
  }
}

/** Finds, reads, edits and trusts the files that hold settings. */
export const settingsFiles = defineService('run', (ctx) => new SettingsFiles(ctx));
