import { statSync } from 'node:fs';
import { type ResolveHookSync, registerHooks } from 'node:module';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isInside, realPath } from '../../../lib/paths.ts';
import { broken } from './manifest.ts';

/** The code of one pack, as it is imported once. */
export interface Code {
  /** The real path of the folder that holds all of it. */
  readonly root: string;
  readonly since: number;
  /** Added to each URL, when Node holds an earlier state of the same files. */
  readonly query: string;
  readonly files: Set<string>;
  /** Throws if files that have changed since must not run. */
  verify?(): void;
}

// Node's modules and hooks belong to the process, so this does too.
const owners = new Map<string, Code>();

const isChanged = (path: string, { since }: Code) =>
  (statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? Infinity) >= since;

/** A file can also be swapped by moving a folder above it. */
const mayBeNew = (path: string, code: Code): boolean =>
  isChanged(path, code) || (path !== code.root && mayBeNew(dirname(path), code));

export const isStale = (code: Code): boolean => [...code.files].some((file) => isChanged(file, code));

const isOf = (name: string, specifier: string) => specifier === name || specifier.startsWith(`${name}/`);
const heddlesOwn = (specifier: string) => ({ url: import.meta.resolve(specifier), shortCircuit: true });

/** It sees only what a pack's own modules import, so the rest of the process resolves as before. */
const resolveForPacks: ResolveHookSync = (specifier, context, next) => {
  const code = owners.get(context.parentURL ?? '');
  if (!code) return next(specifier, context);
  if (isOf('heddle', specifier)) return heddlesOwn(specifier);

  let found: ReturnType<typeof next>;
  try {
    found = next(specifier, context);
  } catch (error) {
    if (isOf('zod', specifier)) return heddlesOwn(specifier);
    throw error;
  }
  if (!found.url.startsWith('file:')) return found;
  const file = realPath(fileURLToPath(found.url));
  if (!isInside(code.root, file)) {
    if (isOf('zod', specifier)) return heddlesOwn(specifier);
    throw broken(`It imports ${file}, which is outside its folder. A pack must hold all of its code and dependencies.`);
  }
  // A pack may import more long after it was loaded.
  if (!code.files.has(file) && mayBeNew(file, code)) code.verify?.();
  code.files.add(file);
  const isImport = [...context.conditions].includes('import');
  const url = isImport && !found.url.includes('?') ? found.url + code.query : found.url;
  owners.set(url, code).set(found.url, code);
  return { ...found, url };
};

/** Has a pack's imports of Heddle reach the one that is running, and keeps its others inside its folder. */
export function adopt(entryUrl: string, code: Code): void {
  if (owners.size === 0) registerHooks({ resolve: resolveForPacks });
  owners.set(entryUrl, code).set(entryUrl + code.query, code);
}
