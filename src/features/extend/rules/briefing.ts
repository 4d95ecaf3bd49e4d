import { existsSync, realpathSync } from 'node:fs';
import { type Context, type RunHooks, renderPrompt, Workspace } from 'heddle/pack';
import { foldersBelow, repositoryOf } from './folders.ts';
import { type Place, projectPlace, userPlace } from './places.ts';
import { joinRules, type Rules, RulesReader } from './reader.ts';

/** From the repository's root down to the workspace, and on to the folder in which the run started. */
async function projectPlaces(cwd: string, ctx: Context): Promise<Place[]> {
  const { workspace: root } = ctx.place;
  if (root === null) return [];
  const workspace = await ctx.require(Workspace);
  const repository = repositoryOf(root);
  const here = existsSync(cwd) ? realpathSync.native(cwd) : root;
  const folders = [repository, ...foldersBelow(repository, root), ...foldersBelow(root, here)];
  return folders.map((folder) => projectPlace(folder, repository, workspace));
}

/** The person's own rules, and then the project's. */
export const briefing: Required<RunHooks>['instructions'] = async (ctx, { cwd }) => {
  const reader = new RulesReader(ctx);
  const home = await userPlace(ctx);
  const own = home ? await reader.read(home) : [];
  const project: Rules[] = [];
  for (const place of await projectPlaces(cwd, ctx)) project.push(...(await reader.read(place)));
  const render = (prompt: string, rules: readonly Rules[]) =>
    rules.length > 0 ? [renderPrompt(ctx, prompt, { rules: joinRules(rules) })] : [];
  const parts = await Promise.all([...render('rules.user', own), ...render('rules.briefing', project)]);
  return parts.join('\n\n') || undefined;
};
