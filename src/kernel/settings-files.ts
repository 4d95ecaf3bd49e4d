import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { HeddleError, messageOf } from '../lib/errors.ts';
import { realPath } from '../lib/paths.ts';
import type { Context } from './command.ts';
import { frontEndOf } from './front-end.ts';
import { defineService } from './services.ts';
import { environmentLayer, type Layer, type Settings, valueAt } from './settings.ts';
import type { KeyChanges } from './toml-edit.ts';

interface SettingsFile extends Layer {
  readonly path: string;
  readonly text: string;
}

const MAX_GLANCE_BYTES = 100_000;

// `node:crypto` is slow to load, and most workspaces have no file to trust.
const sha256 = (text: string) => process.getBuiltinModule('node:crypto').hash('sha256', text);

async function readIfPresent(path: string | undefined, label: string): Promise<SettingsFile[]> {
  return path && existsSync(path) ? [{ path, ...(await (await import('./toml.ts')).readToml(path, label)) }] : [];
}

/** A section's shared file, unless the workspace has none, or `others` or the environment turn it off. */
async function readShared(settings: Settings, others: readonly Layer[], ctx: Context): Promise<SettingsFile[]> {
  const { section, sharedFile, env = {} } = settings;
  const path = sharedFile && ctx.place.workspace && join(ctx.place.workspace, sharedFile.name);
  if (!path || !existsSync(path)) return [];
  const { name, enabledBy: key } = sharedFile;
  const said = [...others, environmentLayer([settings], ctx.env)].map(({ values }) => valueAt(values, [section, key]));
  if ((said.findLast((value) => value !== undefined) ?? !frontEndOf(ctx).sharedFilesAreClients) === false) return [];

  const variable = Object.keys(env).find((other) => env[other] === key);
  const alternative = `To leave ${name} unread, set ${variable}=0 or run "heddle config set ${section}.${key} false".`;
  try {
    const text = await (await import('./toml.ts')).readSettingsText(path);
    return [{ path, text, values: { [section]: await sharedFile.parse(text) }, origin: () => name, alternative }];
  } catch (error) {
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
      this.#ctx.sections().map((settings) => readShared(settings, [...user, ...own], this.#ctx)),
    );
    return [...user, ...[...shared.flat(), ...own].map((file) => ({ ...file, untrusted: !this.#isTrusted(file) }))];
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

  /** Trusts a file for as long as it has this text. */
  trust({ path, text }: SettingsFile): void {
    mkdirSync(dirname(this.#trustRecord(path)), { recursive: true, mode: 0o700 });
    writeFileSync(this.#trustRecord(path), sha256(text), { mode: 0o600 });
  }

  distrust(path: string): void {
    rmSync(this.#trustRecord(path), { force: true });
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
