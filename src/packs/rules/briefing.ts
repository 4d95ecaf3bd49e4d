import { existsSync, realpathSync } from 'node:fs';
import { type Briefing, renderPrompt } from '../../contracts/index.ts';
import { foldersBelow, repositoryOf } from './folders.ts';
import { candidatesIn, readRules } from './rules-file.ts';

/** The rules from the repository's root down to the workspace, and on to the current folder. */
export const briefing: Briefing = async (ctx) => {
  const { workspace } = ctx.place;
  if (workspace === null) return undefined;
  const repository = repositoryOf(workspace);
  const here = existsSync(ctx.cwd) ? realpathSync.native(ctx.cwd) : workspace;
  const texts: string[] = [];
  for (const folder of [repository, ...foldersBelow(repository, workspace), ...foldersBelow(workspace, here)]) {
    const rules = await readRules(candidatesIn(folder), repository, ctx);
    if (rules) texts.push(rules.text);
  }
  return texts.length > 0 ? renderPrompt(ctx, 'rules.briefing', { rules: texts.join('\n\n') }) : undefined;
};
