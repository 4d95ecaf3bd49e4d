import { statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { type Context, HeddleError, isRebuildable, Workspace, warning } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { isInside } from '../../../lib/paths.ts';
import { runRipgrep } from '../../../lib/ripgrep.ts';
import { toName } from '../names.ts';

/** Office keeps a lock file beside each open document. */
const FLAGS = ['--files', '--null', '--glob=!~$*', '--glob=!node_modules'];

async function filesIn(folder: string, ctx: Context): Promise<string[]> {
  const root = ctx.place.workspace && isInside(ctx.place.workspace, folder) ? ctx.place.workspace : folder;
  const { output: paths, errors, code } = await runRipgrep(FLAGS, { root, target: folder }, ctx);
  // A list that is cut short would have the rest of the files dropped from the index.
  if (code === null) throw new HeddleError('search_failed', `ripgrep was killed while it listed ${folder}. Try again.`);
  if (errors) ctx.emit(warning(`Some folders could not be listed: ${oneLine(errors.replaceAll('rg: ', ''), 300)}`));

  const rebuildable = new Map([[folder, false]]);
  const isLeftOut = (dir: string): boolean => {
    if (!rebuildable.has(dir)) rebuildable.set(dir, isRebuildable(dir) || isLeftOut(dirname(dir)));
    return rebuildable.get(dir) === true;
  };
  return paths
    .split('\0')
    .slice(0, -1)
    .filter((path) => !isLeftOut(dirname(path)));
}

/**
 * The real paths of the files at some roots. Inside a folder, ignored and hidden files, links and rebuildable folders
 * are left out. A file that is itself a root is taken whatever its name, unless it holds credentials.
 */
export async function listFiles(roots: readonly string[], ctx: Context): Promise<string[]> {
  if (roots.length === 0) return [];
  const { isHidden } = await ctx.require(Workspace);
  const found: string[][] = [];
  for (const root of roots.map((name) => resolve(name))) {
    const stats = statSync(root, { throwIfNoEntry: false });
    found.push(stats?.isDirectory() ? await filesIn(root, ctx) : stats?.isFile() ? [root] : []);
  }
  return [...new Set(found.flat())]
    .filter((path) => !isHidden(path))
    .map(toName)
    .sort();
}
