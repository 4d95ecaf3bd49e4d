import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ancestorsOf } from './paths.ts';

export const REBUILDABLE: ReadonlySet<string> = new Set([
  'node_modules',
  '.venv',
  '__pycache__',
  '.pytest_cache',
  '.mypy_cache',
  '.ruff_cache',
  '.tox',
  '.gradle',
  '.next',
  '.nuxt',
  '.turbo',
]);

/** These names are also used for source, so a file beside or inside the folder must confirm them. */
const CONFIRMED_BY = new Map([
  ['target', ['../Cargo.toml', '../pom.xml']],
  ['venv', ['pyvenv.cfg']],
]);

/** Whether a folder holds only what a tool can make again. */
export const isRebuildable = (folder: string): boolean =>
  REBUILDABLE.has(basename(folder)) ||
  (CONFIRMED_BY.get(basename(folder))?.some((file) => existsSync(join(folder, file))) ?? false);

export const isInRebuildable = (realPath: string): boolean => ancestorsOf(realPath).some(isRebuildable);
