import { existsSync, readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { type Context, rootsOf, Workspace } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { messageOf } from '../../../lib/errors.ts';
import { isInside, realPath } from '../../../lib/paths.ts';
import { type Fields, readMatter, splitMatter } from './front-matter.ts';
import { isUsable, type Root, type Skill } from './skill.ts';
import { mainFileOf, readSkillFile } from './skill-folder.ts';

const MAX_IN_A_ROOT = 200;
const MAX_MATTER_LENGTH = 20_000;
const MAX_DESCRIPTION_LENGTH = 1024;
const SPECIFIED_NAME = /^(?=.{1,64}$)[\p{Ll}\p{Lo}\p{N}]+(-[\p{Ll}\p{Lo}\p{N}]+)*$/u;

const slugOf = (text: string) =>
  oneLine(text.normalize('NFC').replace(/[^\p{L}\p{M}\p{N}._-]+/gu, ' '), 64).replaceAll(' ', '-');

const broken = (folder: string, { scope }: Root, problem: string): Skill => ({
  name: slugOf(basename(folder)),
  description: '',
  status: 'broken',
  scope,
  folder,
  problems: [problem],
});

/** Where a folder really is. Throws if reading it would show what its owner had no right to show. */
async function admit(path: string, { scope }: Root, ctx: Context): Promise<string> {
  const real = realPath(path);
  if (scope === 'workspace' && !rootsOf(ctx.place).some((folder) => isInside(folder, real)))
    throw new Error('It leads, through a link, outside the workspace. Copy it in, or link it from your own skills.');
  if (!existsSync(real)) throw new Error('It is a link to nothing.');
  const home = realPath(ctx.home);
  if (scope === 'user' && isInside(join(home, 'skills'), real)) return real;
  const hidden = ctx.place.workspace === null ? [home] : (await ctx.require(Workspace)).hidden;
  if (isInside(real, realPath(homedir())) || hidden.some((folder) => isInside(folder, real) || isInside(real, folder)))
    throw new Error("It leads to credentials or Heddle's own data, which no tool may touch.");
  return real;
}

function problemsOf(fields: Fields, name: string, folderName: string): string[] {
  const given = fields.get('name');
  return [
    !given && "It has no name, so its folder's is used.",
    given &&
      !SPECIFIED_NAME.test(given) &&
      'Its name should be up to 64 lower-case letters, digits and single hyphens.',
    given && name !== slugOf(folderName) && `Its name differs from its folder's, ${folderName}.`,
    (fields.get('description') ?? '').length > MAX_DESCRIPTION_LENGTH && 'Its description is cut to 1,024 characters.',
    fields.has('allowed-tools') && 'allowed-tools grants nothing here. Use --allow for that.',
  ].filter((problem): problem is string => Boolean(problem));
}

/** Undefined for what does not claim to be a skill. */
async function examine(path: string, root: Root, ctx: Context): Promise<Skill | undefined> {
  const folder = await admit(path, root, ctx);
  const file = statSync(folder).isDirectory() && mainFileOf(folder);
  if (!file) return undefined;
  const { matter } = splitMatter(await readSkillFile(folder, file)) ?? {};
  if (matter === undefined)
    throw new Error(`${file} has no front matter. Start it with a name and a description between two lines of "---".`);
  if (matter.length > MAX_MATTER_LENGTH) throw new Error(`The front matter of ${file} is over 20,000 characters.`);
  const fields = await readMatter(matter);
  const description = oneLine(fields.get('description') ?? '', MAX_DESCRIPTION_LENGTH);
  if (!description) throw new Error(`${file} has no description. Add one that says when to use the skill.`);
  const name = slugOf(fields.get('name') ?? '') || slugOf(basename(path)) || 'skill';
  // Whatever is not plainly "no" is taken for "yes", since the key is there to hold something back.
  const isManual = !/^(false|no|off|0|null|~|)$/i.test(fields.get('disable-model-invocation') ?? '');
  const problems = problemsOf(fields, name, basename(path));
  return { name, description, status: isManual ? 'manual' : 'offered', scope: root.scope, folder, problems };
}

async function skillsIn(root: Root, ctx: Context): Promise<Skill[]> {
  const names = readdirSync(await admit(root.path, root, ctx), { withFileTypes: true })
    .filter((entry) => !entry.isFile() && !entry.name.startsWith('.'))
    .map(({ name }) => name)
    .sort();
  const found = names.slice(0, MAX_IN_A_ROOT).map((name) => {
    const path = join(root.path, name);
    return examine(path, root, ctx).catch((error) => broken(path, root, messageOf(error)));
  });
  const over = `It holds over ${MAX_IN_A_ROOT} folders. Those from ${names[MAX_IN_A_ROOT]} on were not read.`;
  const skills = (await Promise.all(found)).filter((skill) => skill !== undefined);
  return names.length > MAX_IN_A_ROOT ? [...skills, broken(root.path, root, over)] : skills;
}

/** It never throws: what cannot be read is a broken skill. */
export async function discover(roots: readonly Root[], ctx: Context): Promise<Skill[]> {
  const skills: Skill[] = [];
  for (const root of roots) {
    for (const skill of await skillsIn(root, ctx).catch((error) => [broken(root.path, root, messageOf(error))])) {
      // Installers link one folder into each agent's place.
      if (skills.some(({ folder }) => folder === skill.folder)) continue;
      const winner = skills.find((other) => isUsable(other) && other.name.toLowerCase() === skill.name.toLowerCase());
      const problems = [`${winner?.folder} has the same name, and comes first.`];
      skills.push(winner && isUsable(skill) ? { ...skill, status: 'shadowed', problems } : skill);
    }
  }
  return skills;
}
