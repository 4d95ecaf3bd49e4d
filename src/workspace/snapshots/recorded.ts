import { join, relative } from 'node:path';
import type { Context } from '../../kernel/index.ts';
import { isInside } from '../../lib/paths.ts';
import { copyTree, revert } from './copy.ts';
import type { Folder } from './folder.ts';
import { lockFolders } from './lock.ts';
import { netChanges, originalsOf, withoutOutput } from './net.ts';
import type { ChangedFile, FileChange } from './types.ts';
import { hasContent } from './version.ts';

export function changesOf(folders: readonly Folder[], runId: string): FileChange[] {
  return folders.flatMap(({ vault }) =>
    withoutOutput(vault.changesOf(runId)).flatMap((change) => (change.undone ? [] : netChanges(vault, [change]))),
  );
}

export async function filesOf(folders: readonly Folder[], runId: string, ctx: Context): Promise<ChangedFile[]> {
  const files: ChangedFile[][] = [];
  for (const folder of folders) {
    const { vault } = folder;
    using _lock = await lockFolders(ctx, [vault.root], ctx.signal);
    await folder.settle({ thorough: true });
    files.push(
      originalsOf(vault, runId).map(({ path, own, original, latest }) => ({
        path: join(vault.root, path),
        existed: hasContent(original),
        exists: hasContent(latest),
        ignored: own.every(({ ignored }) => ignored),
        stands: vault.look(path, { keep: false }) === latest,
        lastChange: own.at(-1)?.id ?? 0,
        uncertainSince: own.findLast(({ certain }) => !certain)?.step,
      })),
    );
  }
  return files.flat();
}

/** Copies the workspace, with `originals` as they were before the run. */
export async function copyAsBefore(
  folders: readonly Folder[],
  runId: string,
  target: string,
  originals: readonly string[],
  ctx: Context,
): Promise<void> {
  const workspace = ctx.place.workspace ?? '';
  const outside = originals.find((path) => !isInside(workspace, path));
  if (outside) throw new Error(`${outside} is outside the workspace`);
  await copyTree(workspace, target, ctx);
  for (const { vault } of folders) {
    const files = originalsOf(vault, runId).filter(({ path }) => originals.includes(join(vault.root, path)));
    await revert(
      vault,
      target,
      files.map(({ path, original }) => ({ path: relative(workspace, join(vault.root, path)), original })),
    );
  }
}
