// Works out, from the table of toolchains, what a sandbox needs of this machine.
import { appendFileSync, existsSync, mkdirSync, realpathSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path';
import type { Context } from '../../../kernel/index.ts';
import { readBounded } from '../../../lib/bounded-file.ts';
import { expandHome, holdsHome, isInside } from '../../../lib/paths.ts';
import { warning } from '../../../protocol/index.ts';
import type { Mirror } from '../mirror.ts';
import { isSecretName, mayHoldCredentials, withoutCredentials, withoutPrivateKeys } from './credentials.ts';
import { isGitCredential, readGitSettings, writeGitSettings } from './git-settings.ts';
import { entriesOf, passesThrough, prefixesOf, programsOn, pythonOf, survey, targetsOf } from './programs.ts';
import { type Filter, type Format, rewrite } from './settings-files.ts';
import { type Cache, LOCATIONS, TOOLCHAINS, type Toolchain } from './table.ts';

type Env = Record<string, string | undefined>;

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

interface Folders {
  /** Those that a model can write to. */
  readonly untrusted: readonly string[];
  /** As `sandbox.read` gives them. */
  readonly read: readonly string[];
}

const MAX_SETTINGS_MEGABYTES = 1;

/** Settings and variables whose value is a file or a folder that the tool must read. */
const NAMES_A_PATH =
  /(ca[-_]?(file|info|path|bundle|certs)|(^|[-_])cert([-_](file|dir))?|(excludes|attributes)file|template(dir)?|find[-_]links|(^|_)(directory|local-registry|java_home)|jdkhome|java\.home)$/i;

function locate(template: string, env: Env): string {
  return template.replace(/\$(\w+)/g, (_, name: string) => {
    // GOPATH is a list, whose first folder holds the cache.
    const [value = ''] = (env[name] ?? env[name.toUpperCase()] ?? '').split(delimiter);
    return isAbsolute(value) ? resolve(value) : locate(LOCATIONS[name] ?? '', env);
  });
}

const LOCATION_NAMES = new Set(Object.keys(LOCATIONS).map((name) => name.toUpperCase()));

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
  /** One with no `usedIf` is always needed. */
  readonly #mirrors: (Mirror & { readonly usedIf?: RegExp })[] = [];
  readonly env: Env = {};
  readonly offlineEnv: Env = {};

  readonly #ctx: Context;
  readonly #own: OwnFolders;
  readonly #inside: Inside;
  readonly #untrusted: readonly string[];
  readonly #writable: readonly string[];
  readonly #host: Env;
  readonly #mirrored = new Set<Mirror>();
  #fileNames = '';

  private constructor(ctx: Context, own: OwnFolders, inside: Inside, { untrusted, read }: Folders) {
    const { workspace, extraDirs, readOnly } = ctx.place;
    this.configured = read.map((path) => resolve(workspace ?? '', expandHome(path)));
    this.#writable = readOnly ? [] : [workspace ?? [], extraDirs].flat();
    this.#ctx = ctx;
    this.#own = own;
    this.#inside = inside;
    this.#untrusted = untrusted;
    this.#host = { ...ctx.env, HOME: homedir() };
  }

  /**
   * Also fills the private home. That must happen before any command has run, and could have put a
   * link there.
   */
  static async find(ctx: Context, own: OwnFolders, inside: Inside, folders: Folders): Promise<Toolchains> {
    const found = new Toolchains(ctx, own, inside, folders);
    const path = (ctx.env.PATH ?? '').split(delimiter).filter(isAbsolute);
    const installed = programsOn(
      path.map((folder) => resolve(folder)),
      folders.untrusted,
    );
    for (const folder of installed) found.#show(folder);
    found.#surveyWorkspace();
    found.#copyGitSettings();
    for (const toolchain of TOOLCHAINS) {
      found.#passVariables(toolchain);
      await found.#copySettings(toolchain, prefixesOf(installed));
    }
    for (const toolchain of TOOLCHAINS) {
      found.#addFolders(toolchain);
      found.#addOwnSettings(toolchain);
    }
    found.#passWorkspaceLocations();
    return found;
  }

  /** The caches that a command may need, and that have not been handed out before. */
  takeMirrors(argv: readonly string[]): Mirror[] {
    const words = `${argv.join(' ')} ${this.#fileNames}`;
    const due = this.#mirrors.filter((mirror) => !this.#mirrored.has(mirror) && (mirror.usedIf?.test(words) ?? true));
    for (const mirror of due) this.#mirrored.add(mirror);
    return due;
  }

  /** The user's caches may have changed. */
  mirrorAgain(): void {
    this.#mirrored.clear();
  }

  #surveyWorkspace(): void {
    for (const { environments, names } of this.#writable.map(survey)) {
      this.#fileNames += ` ${[...names].join(' ')}`;
      for (const environment of environments) {
        for (const part of pythonOf(environment, this.#untrusted)) this.#show(part);
        this.environments.set(environment, targetsOf(join(environment, 'bin/python')));
      }
    }
  }

  #isShowable(path: string): boolean {
    return existsSync(path) && !passesThrough(this.#untrusted, path) && !holdsHome(realpathSync(path));
  }

  #show(path: string): void {
    if (this.#isShowable(path)) this.readable.push(path);
  }

  /** The place in the private home that stands for a path, on the host. Its folder is made. */
  #private(template: string): string {
    const path = locate(template, { HOME: this.#own.home });
    mkdirSync(dirname(path), { recursive: true });
    return path;
  }

  /** Shows the files that a setting names. */
  #follow(key: string, value: string): void {
    if (!NAMES_A_PATH.test(key)) return;
    for (const path of new Set([value, ...value.split(/\s+/)])) {
      const named = expandHome(path.replace(/^["']|["']$/g, '').replace(/^file:\/\//, ''));
      if (!isAbsolute(named) || !this.#isShowable(resolve(named))) continue;
      this.readable.push(resolve(named));
      try {
        const text = readBounded(named, MAX_SETTINGS_MEGABYTES).toString();
        if (withoutPrivateKeys(text) !== text) this.#redact(named, withoutPrivateKeys(text));
      } catch {
        // It is a folder, or else no certificate.
      }
    }
  }

  #goWithout(file: string, format: Format): void {
    // A parser's own message would quote the file.
    const cause = `it cannot be read as ${format}, or is over ${MAX_SETTINGS_MEGABYTES} MB`;
    this.#ctx.emit(warning(`The sandbox goes without ${file}, because ${cause}.`));
  }

  #passVariables({ variables }: Toolchain): void {
    for (const [name, value = ''] of Object.entries(this.#ctx.env)) {
      if (!variables?.test(name) || isSecretName(name) || LOCATION_NAMES.has(name.toUpperCase())) continue;
      this.env[name] = withoutCredentials(value);
      this.#follow(name, value);
    }
  }

  #redact(file: string, text: string): void {
    const source = join(dirname(this.#own.home), `settings-${this.redacted.length}`);
    writeFileSync(source, text);
    this.redacted.push({ source, target: realpathSync(file) });
  }

  /** A settings file less its credentials. If it has any, the file itself is replaced wherever it could be seen. */
  async #withoutCredentials(file: string, format: Format, { locationKeys = {} }: Toolchain): Promise<string> {
    // A model may have written a file that is in the workspace, so that opens no folders. Nor may it lead out again.
    const isTrusted = !passesThrough(this.#untrusted, file);
    if (!isTrusted && !this.#untrusted.some((folder) => isInside(folder, realpathSync(file)))) return '';
    const filter: Filter = (key, value) => {
      if (isSecretName(key)) return undefined;
      if (Object.hasOwn(locationKeys, key)) {
        const path = expandHome(value.replace(/^\$\{(user\.home|HOME)\}/, '~'));
        if (isTrusted) this.#host[String(locationKeys[key])] ??= path;
        return undefined;
      }
      if (isTrusted) this.#follow(key, value);
      return withoutCredentials(value);
    };
    try {
      const text = readBounded(file, MAX_SETTINGS_MEGABYTES).toString();
      const clean = await rewrite(text, format, filter);
      if (mayHoldCredentials(text) || format === 'properties') this.#redact(file, clean);
      return clean;
    } catch {
      this.#goWithout(file, format);
      this.#redact(file, '');
      return '';
    }
  }

  async #copySettings(toolchain: Toolchain, prefixes: readonly string[]): Promise<void> {
    const isFile = (path: string) => existsSync(path) && statSync(path).isFile();
    for (const [template, format] of Object.entries(toolchain.settings ?? {})) {
      const path = locate(template, this.#host);
      for (const name of ['', ...entriesOf(path).map((entry) => `/${entry.name}`)]) {
        if (!isFile(path + name)) continue;
        const copy = this.#private(template) + name;
        mkdirSync(dirname(copy), { recursive: true });
        writeFileSync(copy, await this.#withoutCredentials(path + name, format, toolchain));
      }
    }
    for (const [name, format] of Object.entries(toolchain.systemSettings ?? {})) {
      const files = new Set(['/', ...prefixes].map((folder) => resolve(folder, name)));
      for (const file of [...files].filter(isFile)) await this.#withoutCredentials(file, format, toolchain);
    }
  }

  #copyGitSettings(): void {
    const settings = readGitSettings(this.#ctx, this.#ctx.place.workspace ?? '/');
    writeFileSync(this.#private('$HOME/.gitconfig'), writeGitSettings(settings));
    for (const file of new Set(settings.filter(isGitCredential).map(({ origin }) => origin)))
      if (existsSync(file)) this.#redact(file, writeGitSettings(settings.filter(({ origin }) => origin === file)));
    // Any file could have been included by one that a model wrote.
    if (settings.every(({ origin }) => !passesThrough(this.#untrusted, origin)))
      for (const { key, value } of settings) this.#follow(key, value);
    for (const template of ['$XDG_CONFIG_HOME/git/ignore', '$XDG_CONFIG_HOME/git/attributes']) {
      const file = locate(template, this.#host);
      try {
        if (this.#isShowable(file)) writeFileSync(this.#private(template), readBounded(file, MAX_SETTINGS_MEGABYTES));
      } catch {
        this.#goWithout(file, 'text');
      }
    }
  }

  #addFolders(toolchain: Toolchain): void {
    const { installs = [], hidden = [], caches = [] } = toolchain;
    for (const variable of installs) {
      const folder = locate(`$${variable}`, this.#host);
      if (!existsSync(folder)) continue;
      this.#show(folder);
      this.env[variable] = folder;
    }
    const secrets = hidden.map((template) => locate(template, this.#host)).filter(existsSync);
    this.hidden.push(...secrets.map((path) => realpathSync(path)));
    for (const cache of caches) this.#addCache(toolchain, cache);
  }

  /** The name by which commands can write to a path, if it is in the workspace or an added folder. */
  #writableAs(path: string): string | undefined {
    const names = [path, ...(existsSync(path) ? [realpathSync(path)] : [])];
    return names.find((name) => this.#writable.some((folder) => isInside(folder, name)));
  }

  #addCache({ name, usedIf, caches = [] }: Toolchain, cache: Cache): void {
    const { path, variable, pathVariable, mirror, overlay, readThrough } = cache;
    const { home, mounts } = this.#inside;
    const host = locate(path, this.#host);
    const usual = locate(path, { HOME: home });
    const isInCache = (shown: string) => isInside(usual, shown);
    const isShownAnyway = host === usual && !pathVariable && (mirror || caches.some((other) => other.readThrough));
    const isAskedFor = isShownAnyway && this.configured.some(isInCache);
    if (isAskedFor) this.configured = this.configured.filter((shown) => !isInCache(shown));
    // Nothing can be mounted through a link, and npx keeps Heddle itself in one of these.
    const canLink = ![...this.readable, ...this.configured, ...this.#untrusted, import.meta.filename].some(isInCache);

    const writable = this.#writableAs(host);
    if (writable) {
      const named = variable ?? pathVariable;
      if (named) this.env[named] = writable;
      else if (!readThrough && canLink && existsSync(host)) symlinkSync(writable, this.#private(path));
      return;
    }

    const exists = this.#isShowable(host);
    // A workspace that is only read, or the original of a copy, is seen where it is.
    const isInPlace = existsSync(host) && this.#untrusted.some((folder) => isInside(folder, host));
    const seen = mounts && !isInPlace ? join(mounts, name, basename(usual)) : host;
    if (exists && (mirror || readThrough)) this.mapped.push({ source: host, target: seen });
    if (readThrough) {
      if (exists || isInPlace) this.env[readThrough] = dirname(seen);
    } else if (exists && overlay && mounts) {
      // pnpm throws away a node_modules that was installed from a store at another path.
      this.overlays.push({ source: host, target: variable ? host : usual });
      if (variable) this.env[variable] = host;
    } else {
      const folder = `${name}-${basename(usual)}`;
      const kept = join(this.#inside.caches, folder);
      // One level deep, and so through no link that an earlier run has left.
      if (!entriesOf(this.#own.caches).some((entry) => entry.name === folder))
        mkdirSync(join(this.#own.caches, folder), { recursive: true });
      if (variable) this.env[variable] = kept;
      else if (canLink) symlinkSync(kept, this.#private(path));
      if (pathVariable) this.env[pathVariable] = canLink ? usual : kept;
      // Around a mount, the cache is a folder of the private home, and lasts for the run.
      const target = variable || pathVariable || canLink ? kept : usual;
      if (mirror && (exists || isInPlace))
        this.#mirrors.push({ target, seen, rules: mirror, usedIf: isAskedFor ? undefined : usedIf });
    }
  }

  /** What the user keeps in the workspace stays there. */
  #passWorkspaceLocations(): void {
    for (const [name, value] of Object.entries(this.#host)) {
      if (!value || !LOCATION_NAMES.has(name.toUpperCase())) continue;
      const writable = this.#writableAs(resolve(this.#writable[0] ?? '/', expandHome(value)));
      if (writable) this.env[name] = isAbsolute(value) ? writable : value;
    }
  }

  #addOwnSettings({ env = {}, offlineEnv, appended = {} }: Toolchain): void {
    const known: Env = { ...this.env, HOME: this.#inside.home, CACHES: this.#inside.caches };
    const expand = (text: string) => text.replace(/\$(\w+)/g, (_, name: string) => known[name] ?? '').trim();
    for (const [name, value] of Object.entries(env)) {
      // A list of options is split at spaces, and cannot be quoted.
      if (!(value.includes('=$HOME') && /\s/.test(this.#inside.home))) this.env[name] = expand(value);
    }
    Object.assign(this.offlineEnv, offlineEnv);
    for (const [template, text] of Object.entries(appended))
      appendFileSync(this.#private(template), `${expand(text)}\n`);
  }
}
