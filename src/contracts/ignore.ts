import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { gitRoot, isInside } from '../kernel/index.ts';

/**
 * The flags that make ripgrep honour the same ignore files for every tool, run from `root` over `target`.
 * In a repository, ripgrep finds the right ignore files itself. Elsewhere it would climb out of the workspace for
 * them, as it would to a repository of dotfiles at home, which often ignores everything.
 */
export function ignoreFlags(root: string, target: string): string[] {
  const repository = gitRoot(target);
  if (repository && (isInside(root, repository) || !isInside(repository, homedir()))) return [];
  const above: string[] = [];
  for (let folder = target; folder !== root; folder = dirname(folder))
    above.unshift(join(dirname(folder), '.gitignore'));
  return ['--no-require-git', '--no-ignore-parent', ...above.filter(existsSync).map((file) => `--ignore-file=${file}`)];
}
