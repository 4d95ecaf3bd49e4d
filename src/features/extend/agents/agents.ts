import { type Context, type Prompt, renderPrompt, type SubAgents, warning } from 'heddle/pack';
import { foundAgents } from '../skills/found.ts';
import { isOffered } from '../skills/skill.ts';

export const agentsPrompts: Readonly<Record<string, Prompt>> = {
  'agents.briefing': ({ agents }) =>
    `When a job fits one of these sub-agents, call delegate with its name as "agent".\n${agents}`,

  'agents.direct': ({ name, instructions, task }) =>
    `For this turn, work as the sub-agent "${name}", whose instructions are:\n\n${instructions}\n\nThe task: ${task}`,
};

export const subAgents: SubAgents = async (ctx) => {
  const offered = (await ctx.require(foundAgents)).filter(isOffered);
  if (offered.length === 0) return [];
  const { subAgentOf } = await import('./definition.ts');
  return offered.map((found) => subAgentOf(found, ctx));
};

export async function agentsInstructions(ctx: Context): Promise<string | undefined> {
  const all = await ctx.require(foundAgents);
  const [broken] = all.filter(({ status }) => status === 'broken');
  if (broken) ctx.emit(warning(`The sub-agent at ${broken.file} is left out. ${broken.problems.join(' ')}`));
  const offered = all.filter(isOffered);
  if (offered.length === 0 || !(await ctx.permissionsOf('delegate', { task: 'any' }))) return undefined;
  const { listToFit } = await import('../skills/instructions.ts');
  return renderPrompt(ctx, 'agents.briefing', { agents: await listToFit(offered, ctx) });
}
