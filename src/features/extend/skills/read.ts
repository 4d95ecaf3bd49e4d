import { statSync } from 'node:fs';
import { join, normalize } from 'node:path';
import {
  type Context,
  HeddleError,
  nothing,
  type Outcome,
  outputLimitOf,
  produced,
  Runner,
  Workspace,
} from 'heddle/pack';
import { head, oneLine } from '../../../lib/clip.ts';
import { isInside } from '../../../lib/paths.ts';
import { suggest } from '../../../lib/suggest.ts';
import { splitMatter } from './front-matter.ts';
import { isOffered, isUsable, type Skill } from './skill.ts';
import { filesUnder, locate, mainFileOf, readSkillFile } from './skill-folder.ts';

export interface Page {
  readonly text: string;
  /** The offset of the next page, if there is one. */
  readonly next: number | null;
}

const ROOM_FOR_NOTE = 100;
const MAX_LIST_LENGTH = 1000;

function pageOf(whole: string, offset: number, ctx: Context): Outcome<Page> {
  if (whole === '') return nothing('It is empty.');
  if (offset >= whole.length)
    throw new HeddleError('invalid_input', `It has ${whole.length} characters, so offset ${offset} is past its end.`);
  const room = outputLimitOf(ctx) - ROOM_FOR_NOTE;
  const rest = whole.slice(offset);
  if (rest.length <= room) return produced({ text: rest, next: null });
  const lineEnd = rest.lastIndexOf('\n', room - 1) + 1;
  const text = head(rest, lineEnd > room / 2 ? lineEnd : room);
  return produced({ text, next: offset + text.length });
}

const skillsNamed = (name: string, skills: readonly Skill[]) =>
  skills.filter((found) => found.name.toLowerCase() === name.toLowerCase());

export function pathsOf({ name = '', path }: { name?: string; path?: string }, skills: readonly Skill[]): string[] {
  const folder = skillsNamed(name, skills).find(isUsable)?.folder;
  return folder ? [join(folder, path || (mainFileOf(folder) ?? 'SKILL.md'))] : [];
}

function pick(name: string, skills: readonly Skill[]): Skill {
  const named = skillsNamed(name, skills);
  const skill = named.find(isUsable);
  if (skill) return skill;
  if (named[0]) throw new HeddleError('not_found', `The skill "${name}" is broken. ${named[0].problems.join(' ')}`);
  const names = skills.filter(isOffered).map((offered) => offered.name);
  const advice = oneLine(suggest(name, names), MAX_LIST_LENGTH);
  throw new HeddleError('not_found', `There is no skill "${name}". ${advice}`);
}

/** Where the skill's other files are, and what can be done with them. */
async function howToReachFiles({ folder }: Skill, ctx: Context): Promise<string> {
  const { workspace } = ctx.place;
  if (workspace === null) return 'There is no workspace, so its scripts cannot be run.';
  const paths = `Its paths start from ${(await ctx.require(Workspace)).display(folder)}/`;
  if (isInside(workspace, folder)) return `${paths}, so put that before them in a shell command.`;
  return (await ctx.require(Runner)).kind === 'container'
    ? 'Its folder is not in the container, so to run a script, read it and write a copy into the workspace.'
    : `${paths}, so put that before them in a shell command. Change nothing there.`;
}

/** What goes before a skill's text, if it has other files. */
export async function noteOnFiles(skill: Skill, ctx: Context): Promise<string> {
  const main = mainFileOf(skill.folder) ?? 'SKILL.md';
  const others = filesUnder(skill.folder).files.filter((file) => file !== main);
  if (others.length === 0) return '';
  const list = oneLine(others.join(', '), MAX_LIST_LENGTH);
  return `[The skill has more files, which read_skill reads by "path": ${list}\n${await howToReachFiles(skill, ctx)}]\n\n`;
}

async function instructions(skill: Skill, ctx: Context): Promise<string> {
  const text = await readSkillFile(skill.folder, mainFileOf(skill.folder) ?? 'SKILL.md');
  return (await noteOnFiles(skill, ctx)) + (splitMatter(text)?.body ?? text);
}

async function contentOf({ folder }: Skill, path: string): Promise<string> {
  const real = locate(folder, path);
  if (!statSync(real).isDirectory()) return readSkillFile(folder, path);
  const { files, hasMore } = filesUnder(real);
  return [...files, ...(hasMore ? ['[There are more. Name a folder to list it.]'] : [])].join('\n');
}

export async function read(
  { name, path, offset = 0 }: { name?: string; path?: string; offset?: number },
  skills: readonly Skill[],
  ctx: Context,
): Promise<Outcome<Page>> {
  if (!name) {
    const lines = skills.filter(isOffered).map((skill) => `- ${skill.name}: ${skill.description}`);
    return lines.length > 0 ? pageOf(lines.join('\n'), offset, ctx) : nothing('There are no skills.');
  }
  const skill = pick(name, skills);
  const isMain = !path || /^skill\.md$/i.test(normalize(path));
  // Its other files are for a model to read, once the user has given it the instructions that name them.
  if (isMain && !isOffered(skill) && ctx.caller !== 'cli')
    throw new HeddleError('forbidden', `Only the user may bring in the skill "${skill.name}".`);
  return pageOf(await (isMain ? instructions(skill, ctx) : contentOf(skill, path)), offset, ctx);
}
