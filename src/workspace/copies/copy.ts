// A private copy of the workspace, in which commands and tools work while people go on editing the real one.

import { realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Context, HeddleError, NOWHERE, settingsFiles } from '../../kernel/index.ts';
import { makeScratchIn, removeScratch } from '../../lib/scratch.ts';
import { Runner } from '../runner.ts';
import { runSecrets } from '../secrets/secrets.ts';
import { runRecorder } from '../snapshots/index.ts';
import { isBehindLink } from '../snapshots/relative-paths.ts';
import type { Author } from '../snapshots/store/records.ts';
import type { FileVersion } from '../snapshots/store/version.ts';
import { CopiedFrom, MountedCopy, requireRoot, Workspace } from '../workspace.ts';
import { CopiedTree, type Files, writeVersion } from './copied-tree.ts';

export interface WorkspaceCopy extends AsyncDisposable {
  /** Its commands and tools work on the copy, with the settings of the workspace. */
  readonly ctx: Context;
  /** Whether commands see it at the workspace's own path, which editable installs and builds hold. It takes bubblewrap. */
  readonly isInPlace: boolean;
  /** A digest of each file as it was copied, by its path from the workspace. */
  readonly digests: ReadonlyMap<string, string>;
  /** The real paths of the installed packages and builds, which it shows without copying them. */
  readonly installed: readonly string[];
  /** A digest of all of its files, were some of them replaced. */
  digestWith(overrides: Files): string;
  /** A file as it was copied. */
  read(path: string): FileVersion | undefined;
  /** Makes it what was copied, but for some files, such as those of a snapshot. No command may be running. */
  reset(overrides: Files): void;
  /** Makes its changes in the workspace, as one step of a run. If a file has changed in both, it throws and changes nothing. */
  apply(author: Author): Promise<string[]>;
}

async function apply(tree: CopiedTree, author: Author, ctx: Context): Promise<string[]> {
  const [root, workspace] = [requireRoot(ctx.place), await ctx.require(Workspace)];
  const changes = tree.changes();
  const paths = [...changes.keys()];
  return (await ctx.require(runRecorder)).step(author, ctx, async () => {
    for (const path of paths) workspace.resolve(path, 'write');
    const conflicts = paths.filter((path) => !tree.isAsCopied(path) || isBehindLink(root, path));
    if (conflicts.length > 0)
      throw new HeddleError(
        'conflict',
        `Nothing was applied, because the workspace has changed ${conflicts.join(', ')} too.`,
      );
    for (const [path, version] of changes) writeVersion(join(root, path), version);
    return paths;
  });
}

/** Copies the workspace as it is now. The paths in `own` are copied even where they lie among installed packages. */
export async function copyWorkspace(outer: Context, own: readonly string[] = []): Promise<WorkspaceCopy> {
  const root = requireRoot(outer.place);
  const [workspace, runner] = [await outer.require(Workspace), await outer.require(Runner)];
  const isInPlace =
    runner.kind === 'sandbox' && process.platform === 'linux' && !(await runner.problem({ start: false }));
  await using stack = new AsyncDisposableStack();
  // A container sees nothing but the workspace.
  const folder =
    runner.kind === 'container'
      ? makeScratchIn(root, '.heddle-copy-')
      : makeScratchIn(realpathSync(tmpdir()), 'heddle-copy-');
  stack.defer(() => removeScratch(folder));
  const options = { isMounted: isInPlace, own, isHidden: workspace.isHidden, signal: outer.signal };
  const tree = await CopiedTree.of(root, folder, options);

  const same = stack.use(outer.scope());
  same.bind(settingsFiles, await outer.require(settingsFiles));
  same.bind(runSecrets, await outer.require(runSecrets));
  const shown = { sandbox: { read: [root, ...outer.place.extraDirs] } };
  const ctx = stack.use(
    same.scope({ place: { ...NOWHERE, workspace: folder }, settings: [{ values: shown, origin: () => 'A copy' }] }),
  );
  ctx.bind(CopiedFrom, { root, workspace, isInPlace });
  if (isInPlace) {
    same.bind(MountedCopy, { folder, shared: tree.shared });
    ctx.bind(Runner, await same.require(Runner));
  }

  const kept = stack.move();
  return {
    ctx,
    isInPlace,
    digests: tree.digests,
    installed: tree.shared.flatMap(({ path, as }) => (as === 'overlay' ? join(root, path) : [])),
    digestWith: (overrides) => tree.digestWith(overrides),
    read: (path) => tree.read(path),
    reset: (overrides) => tree.reset(overrides),
    apply: (author) => apply(tree, author, outer),
    [Symbol.asyncDispose]: () => kept.disposeAsync(),
  };
}
