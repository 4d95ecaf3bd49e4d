import { join } from 'node:path';
import type { Context } from '../../kernel/index.ts';
import type { Workspace } from '../workspace.ts';
import type { Folder } from './folder.ts';
import { fileOf } from './net.ts';
import type { Change } from './version.ts';

const MAX_DIFFS = 12;

export async function showDiffs({ vault }: Folder, changes: readonly Change[], workspace: Workspace, ctx: Context) {
  const { textsOf, toPatch } = await import('./patch.ts');
  for (const change of changes.slice(0, MAX_DIFFS)) {
    const path = workspace.display(join(vault.root, change.path));
    const versions = { before: fileOf(vault, change.before), after: fileOf(vault, change.after) };
    ctx.emit({ type: 'file.diff', path, patch: toPatch(versions, path), texts: textsOf(versions) });
  }
}
