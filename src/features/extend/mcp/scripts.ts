import { resolve } from 'node:path';
import { isTable, type Table } from 'heddle/pack';
import { scriptsOfProgram } from '../../../lib/named-scripts.ts';
import { expandHome } from '../../../lib/paths.ts';
import { type Env, expand } from './definition.ts';

/** The scripts that the servers of one source would run. Its values may not have been validated yet. */
export function scriptsOfServers({ servers }: Table, root: string, env: Env): string[] {
  const fill = (text: unknown) => expand(String(text), { workspaceFolder: root, ...env });
  return Object.values(isTable(servers) ? servers : {}).flatMap((entry) => {
    if (!isTable(entry) || !entry.command) return [];
    const argv = [expandHome(fill(entry.command)), ...[entry.args ?? []].flat().map(fill)];
    return scriptsOfProgram(argv, resolve(root, expandHome(fill(entry.cwd ?? '.'))));
  });
}
