import { type Context, Models, renderPrompt, warning } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { plural } from '../../../lib/format.ts';
import { isOffered, type Skill } from './skill.ts';

/** About a sixteenth of the window. A window that is not known may well be small. */
const BYTES_A_TOKEN_OF_WINDOW = 0.25;
const ASSUMED_WINDOW = 16_000;
const MAX_BYTES = 16_000;
const ROOM_FOR_THE_REST = 80;
/** The lengths that descriptions are cut to, until the list fits. */
const LENGTHS = [1024, 700, 500, 350, 250, 180, 130, 90, 60, 40, 0];
const MAX_WARNINGS = 3;

const lineOf = ({ name, description }: Skill, length: number) =>
  length > 0 ? `- ${name}: ${oneLine(description, length)}\n` : `- ${name}\n`;

function listWithin(skills: readonly Skill[], bytes: number, more: string): string {
  const lists = LENGTHS.map((length) => skills.map((skill) => lineOf(skill, length)).join(''));
  const whole = lists.find((list) => Buffer.byteLength(list) <= bytes);
  if (whole) return whole.trimEnd();
  let room = bytes - ROOM_FOR_THE_REST;
  const lines = skills
    .map((skill) => lineOf(skill, 0))
    .filter((line) => {
      room -= Buffer.byteLength(line);
      return room >= 0;
    });
  return `${lines.join('')}There are ${skills.length - lines.length} more.${more}`;
}

function warnOfBroken(skills: readonly Skill[], ctx: Context): void {
  const broken = skills.filter(({ status }) => status === 'broken');
  for (const { folder, problems } of broken.slice(0, MAX_WARNINGS))
    ctx.emit(warning(`The skill at ${folder} is left out. ${problems.join(' ')}`));
  const more = broken.length - MAX_WARNINGS;
  if (more > 0) ctx.emit(warning(`So ${more > 1 ? 'are' : 'is'} ${plural(more, 'other')}. "heddle skills" says why.`));
}

/** The list of skills in the system prompt, cut to suit the model's window. */
export async function listForModel(skills: readonly Skill[], ctx: Context): Promise<string | undefined> {
  warnOfBroken(skills, ctx);
  const offered = skills.filter(isOffered);
  if (offered.length === 0) return undefined;
  const list = await listToFit(offered, ctx, ' read_skill with no name lists them all.');
  return renderPrompt(ctx, 'skills.briefing', { skills: list });
}

/** Names and descriptions, a line each. `more` says how to learn of those that do not fit. */
export async function listToFit(offered: readonly Skill[], ctx: Context, more = ''): Promise<string> {
  const { contextTokens = ASSUMED_WINDOW } = await (await ctx.require(Models)).prepare('agent');
  return listWithin(offered, Math.min(MAX_BYTES, contextTokens * BYTES_A_TOKEN_OF_WINDOW), more);
}
