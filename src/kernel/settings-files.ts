import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { HeddleError, messageOf } from '../lib/errors.ts';
import { realPath } from '../lib/paths.ts';
import type { Context } from './command.ts';
import { defineContract } from './contract.ts';
import { frontEndOf } from './front-end.ts';
import { defineService } from './services.ts';
import { environmentLayer, type Layer, type Table, valueAt } from './settings.ts';
import type { KeyChanges } from './toml-edit.ts';

/**
 * A file at the top of a workspace that other programs read too. It is a source of settings, weaker than `heddle.toml`,
 * and all of it needs trust. Provided under the file's name.
 */
export interface SharedFile {
  /** The setting that, when false, leaves the file unread, and the variable that sets it. */
  readonly switch: { readonly path: readonly string[]; readonly variable: string };
  /** The settings that the file's text stands for. Throws what is wrong with it. */
  parse(text: string): Table;
  /** What such settings would start or contact, a line each, whichever file they are in. */
  effects(values: Table): string[];
}

export const SharedFile = defineContract<SharedFile>('SharedFile');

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

/** A shared file as settings, unless `others` or the environment turn it off. */
async function readShared(path: string, others: readonly Layer[], ctx: Context): Promise<SettingsFile[]> {
  const name = basename(path);
  const file = await ctx.require(SharedFile, name);
  const said = [...others, environmentLayer(ctx.sections(), ctx.env)].map(({ values }) =>
    valueAt(values, file.switch.path),
  );
  if ((said.findLast((value) => value !== undefined) ?? !frontEndOf(ctx).sharedFilesAreClients) === false) return [];

  const alternative = `To leave ${name} unread, set ${file.switch.variable}=0 or run "heddle config set ${file.switch.path.join('.')} false".`;
  try {
    const text = await (await import('./toml.ts')).readSettingsText(path);
    return [{ path, text, values: file.parse(text), origin: () => name, alternative }];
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

  /** The shared files that the workspace has. */
  shared(): string[] {
    const { workspace } = this.#ctx.place;
    return workspace
      ? this.#ctx
          .names(SharedFile)
          .map((name) => join(workspace, name))
          .filter(existsSync)
      : [];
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
    const shared = await Promise.all(this.shared().map((path) => readShared(path, [...user, ...own], this.#ctx)));
    return [...user, ...[...shared.flat(), ...own].map((file) => ({ ...file, untrusted: !this.#isTrusted(file) }))];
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
