import { statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import {
  type CallHook,
  type Context,
  CurrentRun,
  isProtectedName,
  isRebuildable,
  remember,
  renderPrompt,
  tellModel,
  Workspace,
} from 'heddle/pack';
import { foldersBelow, repositoryOf } from './folders.ts';
import { projectPlace } from './places.ts';
import { joinRules, RulesReader } from './reader.ts';

/** What an installed package says is not the project's word. */
const isForeign = (folder: string) => isRebuildable(folder) || isProtectedName(basename(folder));

/** The project's folders that hold a path, the workspace itself aside, from the top down. */
function foldersOf(path: string, root: string, workspace: Workspace): string[] {
  try {
    const real = workspace.resolve(path, 'read');
    const folders = foldersBelow(root, statSync(real, { throwIfNoEntry: false })?.isDirectory() ? real : dirname(real));
    const foreign = folders.findIndex(isForeign);
    return foreign === -1 ? folders : folders.slice(0, foreign);
  } catch {
    return []; // The command itself will say what is wrong with the path.
  }
}

/** Tells the model a folder's rules with the result of the first call that touches it. */
export function watchFolders(): CallHook {
  // `recall` knows only of finished calls, and calls that read run side by side.
  const visited = new Set<string>();

  async function introduce(folder: string, root: string, run: CurrentRun, ctx: Context): Promise<void> {
    const key = `rules:${folder}`;
    if (run.recall(key)) return;
    const workspace = await ctx.require(Workspace);
    const rules = await new RulesReader(ctx).read(projectPlace(folder, repositoryOf(root), workspace));
    if (rules.length === 0) return;
    remember(ctx, key, 'given');
    const fresh = rules.filter(({ label }) => !run.instructions.rules?.includes(label));
    if (fresh.length === 0) return;
    const values = { folder: workspace.display(folder), rules: joinRules(fresh) };
    tellModel(ctx, await renderPrompt(ctx, 'rules.nested', values));
  }

  return async ({ command, input }, ctx, next) => {
    const run = ctx.bound(CurrentRun);
    const root = ctx.place.workspace;
    const named = command.paths?.(input) ?? command.mentions?.(input);
    if (!run || !root || !named) return next();
    const workspace = await ctx.require(Workspace);
    const touched = new Set(named.flatMap((path) => foldersOf(path, root, workspace)));
    const unvisited = [...touched].filter((folder) => !visited.has(folder));
    for (const folder of unvisited) visited.add(folder);
    // Before the call, so that a rules file that it writes does not come back as the project's word.
    for (const folder of unvisited) await introduce(folder, root, run, ctx);
    return next();
  };
}
