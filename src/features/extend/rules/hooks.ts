import { statSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import {
  type CallHook,
  type Context,
  CurrentRun,
  isProtectedName,
  type Prompt,
  remember,
  renderPrompt,
  tellModel,
  Workspace,
} from 'heddle/pack';
import { isRebuildable } from '../../../lib/rebuildable.ts';
import { joinRules, type Rules, RulesReader } from './reader.ts';
import { foldersBelow, projectSource, projectSources, repositoryOf, userSource } from './sources.ts';

export const rulesPrompts: Readonly<Record<string, Prompt>> = {
  'rules.user': ({ rules }) =>
    `Follow the user's rules for every project, below. Where a project's rules or the user's own words disagree, those win.\n\n${rules}`,

  'rules.briefing': ({ rules }) =>
    `Follow the project's rules below. Each file covers its folder and those under it, or just the paths in its front matter. One in .claude covers the folder around that, and an import covers what its importer does. Where they disagree, the deeper file wins, and the user's own words win over all.\n\n${rules}`,

  'rules.nested': ({ folder, rules }) =>
    `The project has further rules for ${folder}/ and the folders under it. Follow them there, also in what you have just done.\n\n${rules}`,
};

/** The person's own rules, and then the project's. */
export async function rulesInstructions(ctx: Context, { cwd }: { cwd: string }): Promise<string | undefined> {
  const reader = new RulesReader(ctx);
  const home = await userSource(ctx);
  const own = home ? await reader.read(home) : [];
  const project: Rules[] = [];
  for (const source of await projectSources(cwd, ctx)) project.push(...(await reader.read(source)));
  const render = (prompt: string, rules: readonly Rules[]) =>
    rules.length > 0 ? [renderPrompt(ctx, prompt, { rules: joinRules(rules) })] : [];
  const parts = await Promise.all([...render('rules.user', own), ...render('rules.briefing', project)]);
  return parts.join('\n\n') || undefined;
}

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
export function giveNestedRules(): CallHook {
  // `recall` knows only of finished calls, and calls that read run side by side.
  const visited = new Set<string>();

  async function introduce(folder: string, root: string, run: CurrentRun, ctx: Context): Promise<void> {
    const key = `rules:${folder}`;
    if (run.recall(key)) return;
    const workspace = await ctx.require(Workspace);
    const rules = await new RulesReader(ctx).read(projectSource(folder, repositoryOf(root), workspace));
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
    const named = (await command.paths?.(input, ctx)) ?? command.mentions?.(input);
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
