import { realpathSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Check, type Context, CopiedFrom, NOWHERE, type Run, Runner, snapshots, Workspace } from 'heddle/pack';
import { messageOf } from '../../lib/errors.ts';

/** Runs a check somewhere. `moved` makes a text that names the workspace name that place. */
export type Attempt = (ctx: Context, moved: (text: string) => string) => Promise<Check>;

/**
 * Runs a check on a throwaway copy of the workspace, in which some files are as they were before the run. Old code may
 * have the very fault that was fixed, so it never runs on the user's own files. Gives the cause if no copy can be made.
 */
export async function onCopy(
  { id, ctx }: Run,
  originals: readonly { path: string }[],
  attempt: Attempt,
): Promise<Check | string> {
  const { workspace, extraDirs } = ctx.place;
  if (workspace === null) return 'there is no workspace';
  // A container sees nothing but the workspace.
  const inContainer = (await ctx.require(Runner)).kind === 'container';
  const prefix = inContainer ? join(workspace, '.heddle-copy-') : join(realpathSync(tmpdir()), 'heddle-copy-');
  let copy: string | undefined;
  try {
    copy = await mkdtemp(prefix);
    const there = copy;
    await (await ctx.require(snapshots)).copy(
      id,
      there,
      originals.map(({ path }) => path),
    );
    await using scope = ctx.scope({
      place: { ...NOWHERE, workspace: there },
      settings: [{ values: { sandbox: { read: [workspace, ...extraDirs] } }, origin: () => 'A trial' }],
    });
    scope.bind(CopiedFrom, await ctx.require(Workspace));
    return await attempt(scope, (text) => text.replaceAll(workspace, () => there));
  } catch (error) {
    ctx.signal.throwIfAborted();
    return messageOf(error);
  } finally {
    if (copy) await rm(copy, { recursive: true, force: true }).catch(() => {});
  }
}
