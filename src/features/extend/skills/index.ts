import { definePack, LentFolders, provide, providePrompts, RunHooks } from 'heddle/pack';
import { listSkills, readSkill } from './commands.ts';
import { prompts } from './prompts.ts';
import { findSkills } from './roots.ts';
import { skillSettings } from './settings.ts';
import { isUsable, Skills } from './skill.ts';

const briefing: Required<RunHooks>['instructions'] = async (ctx) => {
  const skills = await ctx.require(Skills);
  return skills.length > 0 ? (await import('./briefing.ts')).brief(skills, ctx) : undefined;
};

const lend: LentFolders = async (ctx) => (await ctx.require(Skills)).filter(isUsable).map(({ folder }) => folder);

export const skillsPack = definePack({
  name: 'skills',
  settings: [skillSettings],
  commands: [listSkills, readSkill],
  provides: [
    provide(Skills, findSkills, { lifetime: 'run' }),
    provide(RunHooks, () => ({ instructions: briefing }), { name: 'skills' }),
    provide(LentFolders, () => lend, { name: 'skills' }),
    ...providePrompts(prompts),
  ],
});
