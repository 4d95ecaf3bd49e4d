import {
  access,
  constants,
  copyFile,
  lstat,
  mkdir,
  readdir,
  readlink,
  rm,
  symlink,
  utimes,
  writeFile,
} from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import type { Context } from '../../kernel/index.ts';
import { formatBytes, formatCount } from '../../lib/format.ts';
import { isInside } from '../../lib/paths.ts';
import { isRebuildable } from '../../lib/rebuildable.ts';
import { gitFolderOf } from '../git/gitdir-pointer.ts';
import { Workspace } from '../workspace.ts';
import { appliedChanges, netChanges } from './changes.ts';
import { isBehindLink } from './relative-paths.ts';
import type { SnapshotStore } from './store/snapshot-store.ts';
import { type Change, hasContent, partsOf } from './store/version.ts';

const MAX_FILES = 200_000;
const MAX_BYTES = 2e9;
const MAX_FILE_BYTES = 50e6;
/** Installed, not built from the workspace's own files, so a copy can share them. */
const SHARED = new Set(['.git', '.venv', 'venv']);
const TOOLS_CACHE = /^\.(cache|vite)/;

/** Copies a folder for a trial. What is shared, large or unreadable becomes a link to the real thing, and build output is left out. */
async function copyTree(root: string, target: string, ctx: Context): Promise<void> {
  const { isHidden } = await ctx.require(Workspace);
  const used = { files: 0, bytes: 0 };
  // Relative, so that it holds in a container too.
  const link = (from: string, to: string) => symlink(relative(dirname(to), from), to);

  async function copy(from: string, to: string): Promise<void> {
    ctx.signal.throwIfAborted();
    const stats = from === target || isHidden(from) ? undefined : await lstat(from).catch(() => undefined);
    if (!stats) return;
    const name = from === root ? '' : basename(from);
    // Git reads a pointer's path from where the pointer is found, so a link to it would lead nowhere.
    const gitFolder = name === '.git' && stats.isFile() && gitFolderOf(dirname(from));
    if (gitFolder) return writeFile(to, `gitdir: ${relative(dirname(to), gitFolder)}\n`);
    if (
      (SHARED.has(name) && (name !== 'venv' || isRebuildable(from))) ||
      (stats.isFile() && stats.size > MAX_FILE_BYTES)
    )
      return link(from, to);
    if (stats.isSymbolicLink()) return name === 'node_modules' ? link(from, to) : symlink(await readlink(from), to);
    const needed = stats.isDirectory() ? constants.R_OK | constants.X_OK : constants.R_OK;
    if (await access(from, needed).catch(() => true)) return link(from, to);
    if (stats.isDirectory()) {
      if (name && name !== 'node_modules' && isRebuildable(from)) return;
      await mkdir(to, { recursive: true });
      // Tools keep their caches in node_modules, so that is a folder of links.
      const entries = (await readdir(from)).filter((entry) => name !== 'node_modules' || !TOOLS_CACHE.test(entry));
      for (const entry of entries) await (name === 'node_modules' ? link : copy)(join(from, entry), join(to, entry));
    } else if (stats.isFile()) {
      used.bytes += stats.size;
      if (++used.files > MAX_FILES || used.bytes > MAX_BYTES)
        throw new Error(`the workspace has over ${formatCount(MAX_FILES)} files or ${formatBytes(MAX_BYTES)}`);
      await copyFile(from, to, constants.COPYFILE_FICLONE);
      await utimes(to, stats.atime, stats.mtime);
    }
  }
  await copy(root, target);
}

/** Makes some files of a copy what they once were. Nothing is written through a link, which may lead to the real tree. */
async function revert(store: SnapshotStore, copy: string, files: readonly Change[]) {
  for (const { path } of files) {
    if (isBehindLink(copy, path)) throw new Error(`${path} is in a folder that the copy shares with the workspace`);
    await rm(join(copy, path), { recursive: true, force: true }).catch(() => {});
  }
  for (const { path, before: original } of files.filter(({ before }) => hasContent(before))) {
    const content = store.content(original);
    if (!content || isBehindLink(copy, path)) throw new Error(`the original of ${path} was not kept`);
    const { kind, mode } = partsOf(original);
    await mkdir(dirname(join(copy, path)), { recursive: true });
    await (kind === 'link'
      ? symlink(content, join(copy, path))
      : writeFile(join(copy, path), content, { mode, flag: 'wx' }));
  }
}

/** Copies the workspace, with the real paths in `originals` as they were before a run. */
export async function copyWorkspace(
  stores: readonly SnapshotStore[],
  runId: string,
  target: string,
  originals: readonly string[],
  ctx: Context,
) {
  const workspace = ctx.place.workspace ?? '';
  const outside = originals.find((path) => !isInside(workspace, path));
  if (outside) throw new Error(`${outside} is outside the workspace`);
  await copyTree(workspace, target, ctx);
  for (const store of stores) {
    const changes = netChanges(appliedChanges(store, runId)).filter(({ path }) =>
      originals.includes(join(store.root, path)),
    );
    const inCopy = changes.map((change) => ({ ...change, path: relative(workspace, join(store.root, change.path)) }));
    await revert(store, target, inCopy);
  }
}
