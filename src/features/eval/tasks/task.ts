import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isInside, realFolder } from '../../../lib/paths.ts';
import { digestOf, keyOf } from './contents.ts';
import { type Manifest, readManifest } from './manifest.ts';

export const MANIFEST = 'task.toml';
/** A folder beside the tasks, whose files every checker gets. */
const SHARED = '_shared';

const INTERPRETERS: Readonly<Record<string, string>> = { 'check.mjs': 'node', 'check.py': 'python3', 'check.sh': 'sh' };

export interface Task extends Manifest {
  readonly name: string;
  /** Changes with any of its content. */
  readonly key: string;
  readonly folder: string;
  readonly files: string;
  readonly checker: { readonly folders: readonly string[]; readonly script: string; readonly interpreter: string };
  readonly solution: { readonly files?: string; readonly answer?: string };
}

export const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
const isFile = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;

function checkerOf(folder: string, shared: readonly string[]): Task['checker'] {
  const own = join(folder, 'checker');
  const [found, another] = Object.entries(INTERPRETERS).filter(([name]) => isFolder(own) && isFile(join(own, name)));
  if (!found || another) throw new Error(`checker/ must hold exactly one of ${Object.keys(INTERPRETERS).join(', ')}.`);
  return { folders: [...shared, own], script: found[0], interpreter: found[1] };
}

function solutionOf(folder: string): Task['solution'] {
  const [files, answer] = [join(folder, 'solution/files'), join(folder, 'solution/answer.txt')];
  if (!existsSync(files) && !existsSync(answer))
    throw new Error('there is no reference solution. Add solution/files/, solution/answer.txt or both.');
  return { files: isFolder(files) ? files : undefined, answer: isFile(answer) ? answer : undefined };
}

function checkStart(files: string, { index }: Manifest): void {
  if (existsSync(files) && !isFolder(files)) throw new Error('files must be a folder, which holds the starting files.');
  const settings = ['heddle.toml', '.mcp.json'].find((name) => existsSync(join(files, name)));
  if (settings) throw new Error(`files/${settings} would change the settings that are being measured. Remove it.`);
  const stray = index.find((path) => !isInside(files, resolve(files, path)) || !existsSync(join(files, path)));
  if (stray) throw new Error(`"index" names ${stray}, which is not in files/. Give a path relative to that folder.`);
}

/** Throws the first thing that is wrong with a task's folder. */
export async function readTask(path: string): Promise<Task> {
  const folder = realFolder(path);
  if (!isFile(join(folder, MANIFEST)))
    throw new Error(`there is no ${MANIFEST}. Add one, or start the folder's name with "_" to have it passed over.`);
  const name = basename(path);
  const shared = [join(dirname(path), SHARED)].filter(isFolder).map(realFolder);
  const key = keyOf([name, ...[folder, ...shared].map(digestOf)]);
  const manifest = await readManifest(join(folder, MANIFEST));
  const files = join(folder, 'files');
  checkStart(files, manifest);
  return { ...manifest, name, key, folder, files, checker: checkerOf(folder, shared), solution: solutionOf(folder) };
}
