// What a sandbox is shown of this machine's toolchains. `set-up.ts` fills it in.

import { existsSync, mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import type { Context } from '../../../kernel/index.ts';
import { readBounded } from '../../../lib/bounded-file.ts';
import { tryRead } from '../../../lib/file-system.ts';
import { expandHome, holdsHome, isInside } from '../../../lib/paths.ts';
import { warning } from '../../../protocol/index.ts';
import { rootsOf } from '../../workspace.ts';
import { registriesIn } from '../network/registries.ts';
import { withoutPrivateKeys } from './credentials.ts';
import { passesThrough } from './programs.ts';
import type { Format } from './settings-formats.ts';
import { LOCATIONS } from './table.ts';

type Variables = Record<string, string | undefined>;

export interface Mapping {
  readonly source: string;
  readonly target: string;
}

export interface OwnFolders {
  readonly home: string;
  readonly tmp: string;
  readonly caches: string;
}

/** The sandbox's own folders, as its commands see them. */
export interface Inside extends OwnFolders {
  /** Where the user's caches are mounted. A sandbox without mounts sees them where they are. */
  readonly mounts?: string;
}

export const MAX_SETTINGS_MEGABYTES = 1;

/** Settings and variables whose value is a file or a folder that the tool must read. */
const NAMES_A_PATH =
  /(ca[-_]?(file|info|path|bundle|certs)|(^|[-_])cert([-_](file|dir))?|(excludes|attributes)file|template(dir)?|find[-_]links|(^|_)(directory|local-registry|java_home)|jdkhome|java\.home)$/i;

/** The path that a template from the table stands for, under some variables. */
export function locate(template: string, env: Variables): string {
  return template.replace(/\$(\w+)/g, (_, name: string) => {
    // GOPATH is a list, whose first folder holds the cache.
    const [value = ''] = (env[name] ?? env[name.toUpperCase()] ?? '').split(delimiter);
    return isAbsolute(value) ? resolve(value) : locate(LOCATIONS[name] ?? '', env);
  });
}

/** The user's toolchains, as one run's sandboxes see them. */
export class Toolchains {
  readonly readable: string[] = [];
  readonly hidden: string[] = [];
  /** Read-only, at another path. */
  readonly mapped: Mapping[] = [];
  readonly overlays: Mapping[] = [];
  /** Each real path of a file with credentials, and the copy that is shown in its place. */
  readonly redacted: Mapping[] = [];
  /** The workspace's virtual environments, each with the paths by which it reaches its interpreter. */
  readonly environments = new Map<string, string[]>();
  /** The paths in `sandbox.read`, less those in a cache that is shown anyway, and that its tool must be able to add to. */
  configured: readonly string[];
  /** By toolchain, the hosts of the registries that the user's own settings name. */
  readonly registries = new Map<string, string[]>();
  readonly env: Variables = {};
  readonly offlineEnv: Variables = {};

  readonly ctx: Context;
  readonly own: OwnFolders;
  readonly inside: Inside;
  readonly untrusted: readonly string[];
  readonly writable: readonly string[];
  /** The user's variables, and the locations that their settings name. */
  readonly host: Variables;

  /** `untrusted` are the folders that a model can write to, and `read` is `sandbox.read`. */
  constructor(ctx: Context, own: OwnFolders, inside: Inside, untrusted: readonly string[], read: readonly string[]) {
    this.configured = read.map((path) => resolve(ctx.place.workspace ?? '', expandHome(path)));
    this.writable = ctx.place.readOnly ? [] : rootsOf(ctx.place);
    this.ctx = ctx;
    this.own = own;
    this.inside = inside;
    this.untrusted = untrusted;
    this.host = { ...ctx.env, HOME: homedir() };
  }

  isShowable(path: string): boolean {
    return existsSync(path) && !passesThrough(this.untrusted, path) && !holdsHome(realpathSync(path));
  }

  show(path: string): void {
    if (this.isShowable(path)) this.readable.push(path);
  }

  /** The place in the private home that stands for a path, on the host. Its folder is made. */
  privatePath(template: string): string {
    const path = locate(template, { HOME: this.own.home });
    mkdirSync(dirname(path), { recursive: true });
    return path;
  }

  noteRegistries(toolchain: string, key: string, value: string): void {
    this.registries.set(toolchain, [...(this.registries.get(toolchain) ?? []), ...registriesIn(key, value)]);
  }

  /** Shows the files that a setting names. */
  follow(key: string, value: string): void {
    if (!NAMES_A_PATH.test(key)) return;
    for (const path of new Set([value, ...value.split(/\s+/)])) {
      const named = expandHome(path.replace(/^["']|["']$/g, '').replace(/^file:\/\//, ''));
      if (!isAbsolute(named) || !this.isShowable(resolve(named))) continue;
      this.readable.push(resolve(named));
      // It may be a folder, or else no certificate.
      const text = tryRead(() => readBounded(named, MAX_SETTINGS_MEGABYTES).toString()) ?? '';
      if (withoutPrivateKeys(text) !== text) this.redact(named, withoutPrivateKeys(text));
    }
  }

  goWithout(file: string, format: Format): void {
    // A parser's own message would quote the file.
    const cause = `it cannot be read as ${format}, or is over ${MAX_SETTINGS_MEGABYTES} MB`;
    this.ctx.emit(warning(`The sandbox goes without ${file}, because ${cause}.`));
  }

  /** Shows `text` in place of a file. */
  redact(file: string, text: string): void {
    const source = join(dirname(this.own.home), `settings-${this.redacted.length}`);
    writeFileSync(source, text);
    this.redacted.push({ source, target: realpathSync(file) });
  }

  /** The name by which commands can write to a path, if it is in the workspace or an added folder. */
  writableAs(path: string): string | undefined {
    const names = [path, ...(existsSync(path) ? [realpathSync(path)] : [])];
    return names.find((name) => this.writable.some((folder) => isInside(folder, name)));
  }
}
