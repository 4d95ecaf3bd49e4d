import { spawn } from 'node:child_process';
import { sep } from 'node:path';
import { rgPath } from '@vscode/ripgrep';
import type { Context } from '../kernel/index.ts';
import { REBUILDABLE } from '../lib/rebuildable.ts';
import { ignoreFlags } from '../lib/ripgrep.ts';
import { requireRoot, Workspace } from './workspace.ts';

/** Every run waits for this list before its first request. */
const [MAX_FILES, MAX_MS] = [20_000, 1000];

export interface ProjectFiles {
  /** From the workspace, with forward slashes, and sorted. */
  readonly paths: readonly string[];
  /** False if there were too many to list quickly. `paths` then has the top two levels alone. */
  readonly isWhole: boolean;
}

async function list(flags: readonly string[], ctx: Context): Promise<ProjectFiles> {
  const root = requireRoot(ctx.place);
  const { isHidden } = await ctx.require(Workspace);
  const skipped = ['.git', ...REBUILDABLE].map((name) => `--glob=!${name}`);
  const args = ['--no-config', '--files', '--null', '--hidden', ...flags, ...skipped, ...ignoreFlags(root, root)];
  const child = spawn(rgPath, args, { cwd: root, stdio: ['ignore', 'pipe', 'ignore'], timeout: MAX_MS });
  const closed = new Promise((resolve, reject) => child.on('close', resolve).on('error', reject));
  const found: string[] = [];
  let rest = '';
  child.stdout.setEncoding('utf8').on('data', (chunk: string) => {
    const records = (rest + chunk).split('\0');
    rest = records.pop() ?? '';
    if (found.push(...records) > MAX_FILES) child.kill();
  });
  await closed;
  const paths = found.filter((path) => !isHidden(root + sep + path)).map((path) => path.replaceAll(sep, '/'));
  return { paths: paths.sort(), isWhole: !child.killed };
}

/** The workspace's files, less what git ignores and what a tool can make again. */
export async function listProjectFiles(ctx: Context): Promise<ProjectFiles> {
  const all = await list([], ctx);
  return all.isWhole ? all : { ...(await list(['--max-depth=2'], ctx)), isWhole: false };
}
