import { type Context, defineCommand, type LentFolders, type Prompt, produced, runOf, runSecrets } from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../../lib/clip.ts';
import { indent } from '../../../lib/format.ts';
import { slashIn } from '../../../lib/slash.ts';
import { foundSkills } from './found.ts';
import type { Page } from './read.ts';
import { isOffered, isUsable, rootsFor, type Skill, slashNameOf } from './skill.ts';

export const skillFolders: LentFolders = async (ctx) =>
  (await ctx.require(foundSkills)).filter(isUsable).map(({ folder }) => folder);

export async function skillsInstructions(ctx: Context): Promise<string | undefined> {
  const skills = await ctx.require(foundSkills);
  // An embedder's list of tools may leave out read_skill.
  if (skills.length === 0 || !(await ctx.permissionsOf(readSkill.name, {}))) return undefined;
  return (await import('./instructions.ts')).listForModel(skills, ctx);
}

export const skillsPrompts: Readonly<Record<string, Prompt>> = {
  'skills.briefing': ({ skills }) =>
    `Skills are instructions for certain kinds of task. When one below fits the task, call read_skill with its name before you start, and follow it. Read it again if its text is no longer in view.\n${skills}`,
};

const showPage = ({ text, next }: Page) => (next === null ? text : `${text}\n[Continue with offset ${next}.]`);

/** One that only a person may start has files for the model to read, once they have started it. */
async function hasSkillToRead(ctx: Context): Promise<boolean> {
  const [typed] = slashIn(runOf(ctx)?.state.start.goal ?? '') ?? [];
  return (await ctx.require(foundSkills)).some(
    (skill) => isOffered(skill) || slashNameOf(skill) === typed?.toLowerCase(),
  );
}

export const readSkill = defineCommand({
  name: 'read_skill',
  description: "Read a skill's instructions, or another of its files.",
  permissions: ['read'],
  surfaces: ['model'],
  available: hasSkillToRead,
  input: () =>
    z.strictObject({
      name: z.string().trim().max(200).optional().describe('Leave out to list every skill'),
      path: z.string().max(1000).optional().describe("A file in the skill's folder"),
      offset: z.int().min(0).optional().describe('Where to go on from, as the last page said'),
    }),
  paths: async (input, ctx) => (await import('./read.ts')).pathsOf(input, await ctx.require(foundSkills)),
  run: async (input, ctx) => (await import('./read.ts')).read(input, await ctx.require(foundSkills), ctx),
  observe: showPage,
  render: showPage,
  cli: { positional: ['name', 'path'] },
});

const STATUSES: Readonly<Record<Skill['status'], string>> = {
  offered: '',
  manual: ', not offered to the model',
  shadowed: ', not used',
  broken: ', left out',
};

function showSkill({ name, description, status, scope, folder, problems }: Skill): string {
  const lines = [oneLine(description, 200), folder, ...problems.map((problem) => `! ${problem}`)];
  return `${name} (${scope}${STATUSES[status]})\n${indent(lines.filter(Boolean).join('\n'))}`;
}

export const listSkills = defineCommand({
  name: 'skills',
  description: 'List the skills that a run here would find, and their problems.',
  permissions: ['read'],
  input: () => z.strictObject({}),
  run: async (_input, ctx) =>
    produced({
      skills: (await ctx.require(runSecrets)).hideAll(
        (await ctx.require(foundSkills)).map(({ kind, file, fields, body, ...skill }): Skill => skill),
      ),
      searched: (await rootsFor('skills', ctx)).map(({ path }) => path),
    }),
  render({ skills, searched }) {
    if (searched.length === 0) return 'Skills are turned off. "heddle config skills" shows where.';
    if (skills.length > 0) return skills.map(showSkill).join('\n\n');
    return `There are no skills. A skill is a folder with a SKILL.md, inside one of:\n${indent(searched.join('\n'))}`;
  },
});
