import { existsSync, lstatSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Context, HeddleError } from 'heddle/pack';
import { expandHome } from '../../../lib/paths.ts';
import { isPacksOwn } from './describe.ts';
import { quoted } from './entries.ts';
import { filesOf } from './template.ts';

const NAME = /^(?=.{1,40}$)[a-z][a-z\d]*(-[a-z\d]+)*$/;

const folderOf = (name: string) => dirname(fileURLToPath(import.meta.resolve(`${name}/package.json`)));

/** `npm test` finds the Node among these first, so it works where the one on the PATH is too old for Heddle. */
function link(folder: string): string[] {
  const links = { heddle: folderOf('heddle'), zod: folderOf('zod'), '.bin/node': process.execPath };
  return Object.entries(links).flatMap(([name, target]) => {
    const path = join(folder, 'node_modules', name);
    const there = lstatSync(path, { throwIfNoEntry: false });
    const isFile = name.startsWith('.bin');
    if ((there && !there.isSymbolicLink()) || (isFile && process.platform === 'win32')) return [];
    mkdirSync(dirname(path), { recursive: true });
    if (there) rmSync(path);
    symlinkSync(target, path, isFile ? 'file' : 'junction');
    return basename(name);
  });
}

export function relink(given: string, { cwd }: Context) {
  const folder = resolve(cwd, expandHome(given));
  if (!existsSync(join(folder, 'package.json')) || folder === folderOf('heddle'))
    throw new HeddleError('invalid_input', `${folder} is not a pack's folder, with a package.json of its own.`);
  return { folder, linked: link(folder) };
}

export function scaffold(given: string, { cwd }: Context) {
  const folder = resolve(cwd, expandHome(given));
  const name = basename(folder);
  if (!NAME.test(name) || name === 'heddle' || name === 'zod') {
    const rule = 'up to 40 lower-case letters, digits and single hyphens, such as acme-orders';
    throw new HeddleError('invalid_input', `"${name}" cannot be a pack's name. Use ${rule}.`);
  }
  if (existsSync(folder) && (!statSync(folder).isDirectory() || readdirSync(folder).length > 0))
    throw new HeddleError('exists', `${folder} exists already. Choose another name.`);

  const word = isPacksOwn(name) ? name : `${name}-pack`;
  const steps = ['npm test', 'heddle packs add . --yes', `heddle ${word} greet Ada`];
  const files = filesOf(name, word, steps);
  mkdirSync(folder, { recursive: true });
  for (const [file, text] of Object.entries(files)) writeFileSync(join(folder, file), text, { flag: 'wx' });
  link(folder);
  const way = relative(cwd, folder).replace(/^-/, './-');
  return { name, folder, files: Object.keys(files), steps: [...(way ? [`cd ${quoted(way)}`] : []), ...steps] };
}
