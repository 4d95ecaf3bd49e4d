import { readFileSync, statSync } from 'node:fs';
import { tryRead } from '../lib/file-system.ts';
import { isInside } from '../lib/paths.ts';
import type { Context } from './command.ts';
import { isTable, type Table } from './settings.ts';

/** The content of scripts, by their absolute paths. */
export type ScriptDigests = Readonly<Record<string, string>>;

const MAX_HASHED_BYTES = 50_000_000;

// `node:crypto` is slow to load, and most workspaces have no file to trust.
export const sha256 = (data: string | Buffer): string => process.getBuiltinModule('node:crypto').hash('sha256', data);

/** A script that is missing has a digest too, so that a run cannot supply it. */
export const digestOfScript = (path: string): string =>
  tryRead(() => {
    const stats = statSync(path);
    if (!stats.isFile()) return undefined;
    // No program can set a file's ctime back.
    return stats.size > MAX_HASHED_BYTES ? `${stats.size} ${stats.ctimeMs}` : sha256(readFileSync(path));
  }) ?? 'none';

/** The scripts in the workspace that one source's values would run, as they are now. */
export function digestScripts(values: Table, ctx: Context): ScriptDigests {
  const root = ctx.place.workspace;
  if (root === null) return {};
  const paths = ctx.sections().flatMap(({ section, scripts }) => {
    const own = values[section];
    return (isTable(own) && scripts?.(own, root, ctx.env)) || [];
  });
  return Object.fromEntries(paths.filter((path) => isInside(root, path)).map((path) => [path, digestOfScript(path)]));
}
