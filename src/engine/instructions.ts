import { type Context, renderPrompt } from '../kernel/index.ts';
import { formatTime } from '../lib/format.ts';
import type { Instructions, Terms } from '../protocol/index.ts';
import { hooksOf } from './hooks.ts';
import { findMode } from './modes.ts';
import { hasSmallModel } from './small-model.ts';

export const systemPromptOf = (instructions: Instructions): string => Object.values(instructions).join('\n\n');

function describeWorkspace(name: string | undefined, ctx: Context): string {
  const { workspace, extraDirs } = ctx.place;
  if (!workspace) return 'There is no workspace.';
  const others = extraDirs.length > 0 ? ` You may also use ${extraDirs.join(', ')}.` : '';
  const access = ctx.guards.readOnly ? ' You may read but not change anything.' : '';
  return `The workspace is ${name ?? workspace}; give paths relative to it.${others}${access}`;
}

/** What the model should be told as things stand. A section is what is told again when something in it changes. */
export async function currentInstructions(
  start: { readonly mode?: string; readonly cwd?: string; readonly workspaceName?: string },
  terms: Terms,
  ctx: Context,
): Promise<Instructions> {
  const { mode, cwd = ctx.cwd } = start;
  const date = formatTime(Date.now()).slice(0, 10);
  const general = await renderPrompt(ctx, 'agent.system', {
    date,
    workspace: describeWorkspace(start.workspaceName, ctx),
  });
  const fromPacks = (await hooksOf(ctx)).map(async ([name, hooks]) => [
    name,
    await hooks.instructions?.(ctx, { cwd, terms }),
  ]);
  const sections = [
    ...general.split('\n\n').map((paragraph, at) => [`paragraph ${at + 1}`, paragraph]),
    ['replies', (await hasSmallModel(ctx)) ? undefined : await renderPrompt(ctx, 'agent.practice')],
    ...(await Promise.all(fromPacks)),
    ['mode', mode && (await findMode(mode, ctx)).guidance],
  ];
  return Object.fromEntries(sections.filter(([, text]) => text));
}
