import { defineCommand, produced, Secrets } from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../../lib/clip.ts';
import { indent } from '../../../lib/format.ts';
import type { Page } from './read.ts';
import { rootsOf } from './roots.ts';
import { isOffered, type Skill, Skills } from './skill.ts';

const showPage = ({ text, next }: Page) => (next === null ? text : `${text}\n[Continue with offset ${next}.]`);

export const readSkill = defineCommand({
  name: 'read_skill',
  description: "Read a skill's instructions, or another of its files.",
  permissions: ['read'],
  surfaces: ['model'],
  available: async (ctx) => (await ctx.require(Skills)).some(isOffered),
  input: () =>
    z.strictObject({
      name: z.string().trim().max(200).optional().describe('Leave out to list every skill'),
      path: z.string().max(1000).optional().describe("A file in the skill's folder"),
      offset: z.int().min(0).optional().describe('Where to go on from, as the last page said'),
    }),
  run: async (input, ctx) => (await import('./read.ts')).read(input, ctx),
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
      skills: (await ctx.require(Secrets)).hideAll(await ctx.require(Skills)),
      searched: (await rootsOf(ctx)).map(({ path }) => path),
    }),
  render({ skills, searched }) {
    if (searched.length === 0) return 'Skills are turned off. "heddle config skills" shows where.';
    if (skills.length > 0) return skills.map(showSkill).join('\n\n');
    return `There are no skills. A skill is a folder with a SKILL.md, inside one of:\n${indent(searched.join('\n'))}`;
  },
});
