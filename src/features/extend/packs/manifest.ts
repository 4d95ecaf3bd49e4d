import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { HeddleError, isTable, type Table } from 'heddle/pack';
import { readText } from '../../../lib/bounded-file.ts';
import { parseJson } from '../../../lib/json.ts';

const MAX_BYTES = 10_000_000;

export const PACKAGE_NAME = /^(?=.{1,214}$)(@[a-z\d][\w.-]*\/)?[a-z\d][\w.-]*$/i;

export interface Manifest {
  readonly name: string;
  readonly version: string | null;
  /** The file whose default export is the pack. */
  readonly entry: string;
}

export const broken = (problem: string): HeddleError => new HeddleError('invalid_pack', problem);

/** Node resolves `exports` only for a package in some `node_modules`, and by the conditions of whoever asks. */
function exported(target: unknown): string | undefined {
  if (typeof target === 'string') return target;
  if (Array.isArray(target)) return target.map(exported).find(Boolean);
  if (!isTable(target)) return undefined;
  const fitting = Object.keys(target).filter((key) => ['.', 'node', 'import', 'module-sync', 'default'].includes(key));
  return exported([...fitting.map((key) => target[key]), target.require]);
}

function entryOf(folder: string, { exports, main }: Table): string {
  const named = exported(exports) ?? (typeof main === 'string' ? main : 'index.js');
  const entry = [named, `${named}.js`, `${named}/index.js`]
    .map((path) => join(folder, path))
    .find((path) => existsSync(path) && statSync(path).isFile());
  if (!entry) throw broken(`Its entry file, ${named}, is missing.`);
  return entry;
}

export async function readManifest(folder: string): Promise<Manifest> {
  const file = join(folder, 'package.json');
  if (!existsSync(folder)) throw broken(`${folder} does not exist.`);
  if (!existsSync(file)) throw broken(`${folder} has no package.json.`);
  const manifest = parseJson(await readText(file, MAX_BYTES));
  if (!isTable(manifest)) throw broken('Its package.json is not valid JSON.');
  const { name, version } = manifest;
  if (typeof name !== 'string' || !PACKAGE_NAME.test(name))
    throw broken('Its package.json needs a "name" that npm would accept.');
  return { name, version: typeof version === 'string' ? version : null, entry: entryOf(folder, manifest) };
}
