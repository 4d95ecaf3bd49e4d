import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Context, HeddleError } from 'heddle/pack';
import { expandHome, realPath } from '../../../lib/paths.ts';
import { isPath, MAX_TARBALL_MEGABYTES, TARBALL } from './entries.ts';
import { PACKAGE_NAME } from './manifest.ts';

export type Spec =
  { readonly name: string; readonly range: string } | { readonly tarball: string } | { readonly folder: string };

/** A version, a range or a tag. Nothing here can be an address, a repository or a path. */
const RANGE = /^[\w^~<>=*][\w.+^~<>=*| -]*$/;

const invalid = (problem: string) => new HeddleError('invalid_input', problem);

function parsePath(path: string): Spec {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw invalid(`${path} does not exist.`);
  if (stats.isDirectory()) return { folder: realPath(path) };
  if (!stats.isFile() || !TARBALL.test(path))
    throw invalid(`${path} is neither a folder nor a tarball. Name the pack's folder, or what "npm pack" makes of it.`);
  if (stats.size > MAX_TARBALL_MEGABYTES * 1e6)
    throw invalid(`${path} is over the limit of ${MAX_TARBALL_MEGABYTES} MB.`);
  return { tarball: realPath(path) };
}

export function parseSpec(text: string, { cwd }: Context): Spec {
  if (/\p{Cc}/u.test(text)) throw invalid(`${JSON.stringify(text)} has a control character in it. Type it again.`);
  const path = resolve(cwd, expandHome(text));
  const isAddress = /^[a-z+]{2,}:/i.test(text);
  if (!isAddress && (isPath(text) || TARBALL.test(text) || /^[^@].*[/\\]/.test(text))) return parsePath(path);

  const [, name = '', range = 'latest'] = /^(@?[^@]*)(?:@(.+))?$/.exec(text) ?? [];
  if (!PACKAGE_NAME.test(name) || !RANGE.test(range)) {
    throw invalid(
      `"${text}" is not an npm name (such as name or name@1.2.0), a tarball, or a folder (such as ./name).`,
    );
  }
  if (name.toLowerCase() === 'heddle') throw invalid('"heddle" is not a pack.');
  // With --yes, a forgotten "./" would otherwise run whatever a stranger has published under the folder's name.
  if (text === name && statSync(resolve(path, 'package.json'), { throwIfNoEntry: false }))
    throw invalid(`There is a folder "${name}" here. Write ./${name} for that, or ${name}@latest for the npm package.`);
  return { name, range };
}
