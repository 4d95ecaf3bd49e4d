import type { Context } from '../../kernel/index.ts';
import { type Reach, Runner } from '../runner.ts';
import { Workspace } from '../workspace.ts';

/** What programs say of a read-only mount, of removing or renaming one, and of a link or a rename across one. */
const TRIPPED =
  /read-?only (file ?system|database)|EROFS|resource busy|EBUSY|cross-device link|EXDEV|Operation not permitted/i;
const MAX_NAMED = 5;

/** Explains an error that may come from a path that the sandbox holds read-only for the sake of undo. */
export async function explainHeld(command: string, output: string, reach: Reach, ctx: Context) {
  const { held = [] } = await ctx.require(Runner);
  if (held.length === 0 || reach.unconfined || reach.overwrite || !TRIPPED.test(output)) return undefined;
  const paths = held.map((await ctx.require(Workspace)).display);
  const said = `${command}\n${output}`;
  const named = paths.filter((path) => path === '.' || said.includes(path.replace(/.*\//, '')));
  const near = named.length > 0 ? named : paths.filter((path) => path.split('/').some((part) => said.includes(part)));
  // An error that names some other path is not about these.
  if (near.length === 0 && /\/\w|\.git\b/.test(output)) return undefined;
  const all = near.length > 0 ? near : paths;
  const names =
    all.slice(0, MAX_NAMED).join(', ') + (all.length > MAX_NAMED ? ` and ${all.length - MAX_NAMED} more` : '');
  return `Read-only to commands, because undo cannot keep what is too large or unreadable: ${names}. A folder above cannot be renamed or removed either. If the task needs that change, call shell with overwrite: true, which asks the user. They can also list build output in snapshots.exclude.`;
}
