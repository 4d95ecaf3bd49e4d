// Gives a sandbox its own package caches, through which it sees the user's and cannot change them.

import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { entriesOf } from '../../../lib/file-system.ts';
import { isInside } from '../../../lib/paths.ts';
import type { Mirror } from '../programs/mirror.ts';
import type { Cache, Toolchain } from './table.ts';
import { locate, type Toolchains } from './toolchains.ts';

/** The caches that are filled with links to the user's, each when a command first may need it. */
export class CacheMirrors {
  readonly #fileNames: string;
  /** One with no pattern is always needed. */
  readonly #all = new Map<Mirror, RegExp | undefined>();
  readonly #taken = new Set<Mirror>();

  constructor(workspaceFileNames: readonly string[]) {
    this.#fileNames = workspaceFileNames.join(' ');
  }

  add(mirror: Mirror, usedIf: RegExp | undefined): void {
    this.#all.set(mirror, usedIf);
  }

  /** Those that a command may need, and that have not been handed out before. */
  takeDue(argv: readonly string[]): Mirror[] {
    const words = `${argv.join(' ')} ${this.#fileNames}`;
    const due = [...this.#all.keys()].filter(
      (mirror) => !this.#taken.has(mirror) && (this.#all.get(mirror)?.test(words) ?? true),
    );
    for (const mirror of due) this.#taken.add(mirror);
    return due;
  }

  /** The user's caches may have changed. */
  markStale(): void {
    this.#taken.clear();
  }
}

export function addCache(
  view: Toolchains,
  { name, usedIf, caches = [] }: Toolchain,
  cache: Cache,
  mirrors: CacheMirrors,
): void {
  const { path, variable, pathVariable, mirror, overlay, readThrough } = cache;
  const { home, mounts } = view.inside;
  const host = locate(path, view.host);
  const usual = locate(path, { HOME: home });
  const isInCache = (shown: string) => isInside(usual, shown);
  const isShownAnyway = host === usual && !pathVariable && (mirror || caches.some((other) => other.readThrough));
  const isAskedFor = isShownAnyway && view.configured.some(isInCache);
  if (isAskedFor) view.configured = view.configured.filter((shown) => !isInCache(shown));
  // Nothing can be mounted through a link, and npx keeps Heddle itself in one of these.
  const canLink = ![...view.readable, ...view.configured, ...view.untrusted, import.meta.filename].some(isInCache);

  const writable = view.writableAs(host);
  if (writable) {
    const named = variable ?? pathVariable;
    if (named) view.env[named] = writable;
    else if (!readThrough && canLink && existsSync(host)) symlinkSync(writable, view.privatePath(path));
    return;
  }

  const exists = view.isShowable(host);
  // A workspace that is only read, or the original of a copy, is seen where it is.
  const isInPlace = existsSync(host) && view.untrusted.some((folder) => isInside(folder, host));
  const seen = mounts && !isInPlace ? join(mounts, name, basename(usual)) : host;
  if (exists && (mirror || readThrough)) view.mapped.push({ source: host, target: seen });
  if (readThrough) {
    if (exists || isInPlace) view.env[readThrough] = dirname(seen);
  } else if (exists && overlay && mounts) {
    // pnpm throws away a node_modules that was installed from a store at another path.
    view.overlays.push({ source: host, target: variable ? host : usual });
    if (variable) view.env[variable] = host;
  } else {
    const folder = `${name}-${basename(usual)}`;
    const kept = join(view.inside.caches, folder);
    // One level deep, and so through no link that an earlier run has left.
    if (!entriesOf(view.own.caches).some((entry) => entry.name === folder))
      mkdirSync(join(view.own.caches, folder), { recursive: true });
    if (variable) view.env[variable] = kept;
    else if (canLink) symlinkSync(kept, view.privatePath(path));
    if (pathVariable) view.env[pathVariable] = canLink ? usual : kept;
    // Around a mount, the cache is a folder of the private home, and lasts for the run.
    const target = variable || pathVariable || canLink ? kept : usual;
    if (mirror && (exists || isInPlace)) mirrors.add({ target, seen, rules: mirror }, isAskedFor ? undefined : usedIf);
  }
}
