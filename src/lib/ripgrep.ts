import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { HeddleError } from './errors.ts';
import { gitRoot, isInside } from './paths.ts';

/** ripgrep would wait on it for ever. */
function refusePipe(path: string): void {
  if (existsSync(path) && statSync(path).isFIFO())
    throw new HeddleError('not_a_file', `${path} is a pipe. Remove it, or put a regular file in its place.`);
}

/**
 * The flags that make ripgrep honour the same ignore files for every tool, run from `root` over `target`.
 * In a repository, ripgrep finds the right ignore files itself. Elsewhere it would climb out of the workspace for
 * them, as it would to a repository of dotfiles at home, which often ignores everything.
 */
export function ignoreFlags(root: string, target: string): string[] {
  for (const folder of new Set([root, target])) refusePipe(join(folder, '.gitignore'));
  const repository = gitRoot(target);
  if (repository && (isInside(root, repository) || !isInside(repository, homedir()))) return [];
  const above: string[] = [];
  for (let folder = target; folder !== root; folder = dirname(folder))
    above.unshift(join(dirname(folder), '.gitignore'));
  return ['--no-require-git', '--no-ignore-parent', ...above.filter(existsSync).map((file) => `--ignore-file=${file}`)];
}

/** Runs ripgrep to its end over `target`, with those flags and no configuration. `code` is null if it was killed. */
export async function runRipgrep(
  flags: readonly string[],
  { root, target }: { root: string; target: string },
  { signal }: { signal: AbortSignal },
) {
  const { rgPath } = await import('@vscode/ripgrep');
  const { spawn } = process.getBuiltinModule('node:child_process');
  const { text } = process.getBuiltinModule('node:stream/consumers');
  const args = ['--no-config', '--no-ignore-messages', ...flags, ...ignoreFlags(root, target), '--', target];
  const child = spawn(rgPath, args, { cwd: root, signal, stdio: ['ignore', 'pipe', 'pipe'] });
  const [output, errors, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { output, errors, code: code as number | null };
}
