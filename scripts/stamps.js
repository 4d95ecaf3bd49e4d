// Records what each part of dist/ was built from, so that only a stale part is built again.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

/** What the source needs of dist/ even when it runs unbundled: the programs that it starts, and its data. */
export const SIDE_PARTS = ['sandbox', 'readers', 'catalog'];
export const ALL_PARTS = [...SIDE_PARTS, 'bundle', 'notices', 'types'];

const ALWAYS = ['package.json', 'package-lock.json', 'scripts/build.js'];

/** Of files and folders in the clone. */
export function digestOf(paths) {
  const hash = createHash('sha256');
  const add = (path) => {
    const stats = statSync(join(root, path), { throwIfNoEntry: false });
    if (stats?.isFile()) hash.update(path).update(readFileSync(join(root, path)));
    else if (stats) for (const name of readdirSync(join(root, path)).sort()) add(join(path, name));
  };
  for (const path of paths) add(path);
  return hash.digest('hex');
}

const stampOf = (part) => join(root, 'dist/.stamps', `${part}.json`);

export const readStamp = (part) => (existsSync(stampOf(part)) ? JSON.parse(readFileSync(stampOf(part), 'utf8')) : {});

export const removeStamp = (part) => rmSync(stampOf(part), { force: true });

/** The lock file stands for the inputs that are in node_modules, of which only the packages' folders are noted. */
export function writeStamp(part, inputs) {
  const packages = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  const sources = [...ALWAYS, ...inputs.filter((input) => !input.includes('node_modules/'))];
  mkdirSync(dirname(stampOf(part)), { recursive: true });
  writeFileSync(stampOf(part), JSON.stringify({ digest: digestOf(sources), sources, packages: [...packages] }));
}

export function isStale(part) {
  try {
    const { digest, sources } = readStamp(part);
    return !sources || digest !== digestOf(sources);
  } catch {
    return true; // Another process is writing the stamp.
  }
}
