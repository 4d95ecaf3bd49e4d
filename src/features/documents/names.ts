import { existsSync } from 'node:fs';
import { isAbsolute, join, normalize, relative, resolve, sep } from 'node:path';
import { type Context, HeddleError } from 'heddle/pack';
import { expandHome, isInside, realPath } from '../../lib/paths.ts';
import { asSpelledOnDisk } from '../../lib/spelling.ts';
import { collectionOf } from './collections.ts';

// A source's name has forward slashes. In a workspace's own index it is the file's real path. In a named collection it
// is the way from the workspace, as in "./docs/a.md", and the workspace itself is ".". This is a storage format.

export const toName = (path: string): string => path.replaceAll(sep, '/');

export const isPortable = (name: string): boolean => name.startsWith('.');

const fromWay = (way: string) => (way === '' || way === '.' ? '.' : `./${toName(way)}`);

/** The name in a named collection for a real path. Undefined if it is outside the workspace. */
export const portableName = (path: string, workspace: string | null): string | undefined =>
  workspace !== null && isInside(workspace, path) ? fromWay(relative(workspace, path)) : undefined;

/** Where a source's file would be on this machine. What someone else has named never leads out of the workspace. */
export function pathOf(name: string, { place: { workspace } }: Context): string | undefined {
  if (!isPortable(name)) return name;
  return workspace !== null && isInside(workspace, join(workspace, name)) ? join(workspace, name) : undefined;
}

/** How a source's name is shown: relative to the workspace, if it is inside. */
export function shownName(name: string, { place }: Context): string {
  return (isPortable(name) ? name : (portableName(name, place.workspace) ?? name)).replace(/^\.\//, '');
}

/** A person's path starts from their folder, or else from the workspace, as the paths in results do. */
export function realNameFor(path: string, ctx: Context): string {
  if (path.includes('\0')) throw new HeddleError('invalid_input', 'A path cannot hold a NUL character.');
  const expanded = expandHome(path);
  const starts = [ctx.caller === 'cli' ? ctx.cwd : [], ctx.place.workspace ?? []].flat();
  const candidates = starts.map((start) => asSpelledOnDisk(resolve(start, expanded)));
  return toName(realPath(candidates.find((candidate) => existsSync(candidate)) ?? candidates.at(-1) ?? expanded));
}

/** The name for a path that a person or a model gives. A reader of a collection need not have the file. */
export async function nameFor(path: string, ctx: Context): Promise<string> {
  const real = realNameFor(path, ctx);
  if (!(await collectionOf(ctx))) return real;
  const asWritten = isAbsolute(expandHome(path)) ? real : fromWay(normalize(path).replace(/[/\\]$/, ''));
  return portableName(real, ctx.place.workspace) ?? asWritten;
}
