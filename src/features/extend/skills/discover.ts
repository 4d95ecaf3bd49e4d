import { existsSync, readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, relative } from 'node:path';
import { type Context, rootsOf, Workspace } from 'heddle/pack';
import { readText } from '../../../lib/bounded-file.ts';
import { oneLine } from '../../../lib/clip.ts';
import { messageOf } from '../../../lib/errors.ts';
import { isInside, realPath } from '../../../lib/paths.ts';
import { type Fields, isNo, readMatter, splitMatter } from './front-matter.ts';
import { type Found, isUsable, type Root } from './skill.ts';
import { MAX_BYTES, mainFileOf, readSkillFile } from './skill-folder.ts';

const MAX_IN_A_ROOT = 200;
const MAX_DEPTH = 4;
/** In Claude Code these let a file allow tools, skip prompts or start programs. */
const GRANTS = { 'allowed-tools': 'allowed-tools', permissionmode: 'permissionMode', hooks: 'hooks' };
const MAX_MATTER_LENGTH = 20_000;
const MAX_DESCRIPTION_LENGTH = 1024;
const SPECIFIED_NAME = /^(?=.{1,64}$)[\p{Ll}\p{Lo}\p{N}]+(-[\p{Ll}\p{Lo}\p{N}]+)*$/u;

const slugOf = (text: string) =>
  oneLine(text.normalize('NFC').replace(/[^\p{L}\p{M}\p{N}._-]+/gu, ' '), 64).replaceAll(' ', '-');

const broken = (folder: string, { scope, kind }: Root, problem: string): Found => ({
  kind,
  file: folder,
  fields: new Map(),
  body: '',
  name: slugOf(basename(folder).replace(/\.md$/i, '')),
  description: '',
  status: 'broken',
  scope,
  folder,
  problems: [problem],
});

/** Where a folder really is. Throws if reading it would show what its owner had no right to show. */
async function admit(path: string, { scope, kind }: Root, ctx: Context): Promise<string> {
  const real = realPath(path);
  if (scope === 'workspace' && !rootsOf(ctx.place).some((folder) => isInside(folder, real)))
    throw new Error(`It leads, through a link, outside the workspace. Copy it in, or link it from your own ${kind}.`);
  if (!existsSync(real)) throw new Error('It is a link to nothing.');
  const home = realPath(ctx.home);
  if (scope === 'user' && isInside(join(home, kind), real)) return real;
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
  ].filter((problem): problem is string => Boolean(problem));
}

async function parse(text: string, name: string) {
  const { matter, body = text.trim() } = splitMatter(text) ?? {};
  if (matter && matter.length > MAX_MATTER_LENGTH)
    throw new Error(`The front matter of ${name} is over 20,000 characters.`);
  const fields: Fields = matter ? await readMatter(matter) : new Map();
  const described = fields.get('description') ?? '';
  const problems = [
    ...(described.length > MAX_DESCRIPTION_LENGTH ? ['Its description is cut to 1,024 characters.'] : []),
    ...Object.entries(GRANTS).flatMap(([key, spelled]) =>
      fields.has(key) ? `${spelled} grants nothing here. Use ${key === 'hooks' ? '[hooks]' : '--allow'} for that.` : [],
    ),
  ];
  const status = isNo(fields.get('disable-model-invocation') ?? '') ? 'offered' : 'manual';
  const description = oneLine(described, MAX_DESCRIPTION_LENGTH);
  return { hasMatter: matter !== undefined, fields, body, description, status, problems } as const;
}

/** Undefined for what does not claim to be a skill. */
async function examineSkill(path: string, root: Root, ctx: Context): Promise<Found | undefined> {
  const folder = await admit(path, root, ctx);
  const file = statSync(folder).isDirectory() && mainFileOf(folder);
  if (!file) return undefined;
  const { hasMatter, ...read } = await parse(await readSkillFile(folder, file), file);
  if (!hasMatter)
    throw new Error(`${file} has no front matter. Start it with a name and a description between two lines of "---".`);
  if (!read.description) throw new Error(`${file} has no description. Add one that says when to use the skill.`);
  const name = slugOf(read.fields.get('name') ?? '') || slugOf(basename(path)) || 'skill';
  const problems = [...problemsOf(read.fields, name, basename(path)), ...read.problems];
  return { ...read, name, kind: root.kind, scope: root.scope, folder, file: join(folder, file), problems };
}

/** A command or a sub-agent. Among sub-agents, a file with no front matter is a note, such as a README. */
async function examineFile(path: string, root: Root, ctx: Context): Promise<Found | undefined> {
  const { kind, scope } = root;
  const file = await admit(path, root, ctx);
  const { hasMatter, ...read } = await parse(await readText(file, MAX_BYTES, basename(path)), basename(path));
  const parts = relative(root.path, path).replace(/\.md$/i, '').split('/').map(slugOf);
  const place = { kind, scope, file, folder: dirname(file) };
  if (kind === 'commands') {
    if (!read.body) throw new Error('It is empty. Write in it what the model should do.');
    const description = read.description || oneLine(read.body.replace(/^#+\s*|\n.*/gs, ''), 100);
    return { ...read, ...place, name: parts.join(':'), description };
  }
  if (!hasMatter) return undefined;
  if (!read.description) throw new Error('It has no description. Add one that says when to use the sub-agent.');
  return { ...read, ...place, name: slugOf(read.fields.get('name') ?? '') || (parts.at(-1) as string) };
}

/** The folders of skills, or else the Markdown files at any depth. */
async function candidatesIn(folder: string, root: Root, ctx: Context, depth = 0): Promise<string[]> {
  const paths: string[] = [];
  for (const entry of readdirSync(await admit(folder, root, ctx), { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.name.startsWith('.') || paths.length > MAX_IN_A_ROOT * MAX_DEPTH) continue;
    if (root.kind === 'skills' ? !entry.isFile() : /\.md$/i.test(entry.name)) paths.push(path);
    else if (!entry.isFile() && depth < MAX_DEPTH)
      paths.push(...(await candidatesIn(path, root, ctx, depth + 1).catch(() => [path])));
  }
  return paths.sort();
}

async function foundIn(root: Root, ctx: Context): Promise<Found[]> {
  const paths = await candidatesIn(root.path, root, ctx);
  const [examine, what] = root.kind === 'skills' ? [examineSkill, 'folders'] : [examineFile, 'files'];
  const examined = paths
    .slice(0, MAX_IN_A_ROOT)
    .map((path) => examine(path, root, ctx).catch((error) => broken(path, root, messageOf(error))));
  const found = (await Promise.all(examined)).filter((one) => one !== undefined);
  const unread = paths[MAX_IN_A_ROOT];
  if (!unread) return found;
  const over = `It holds over ${MAX_IN_A_ROOT} ${what}. Those from ${relative(root.path, unread)} on were not read.`;
  return [...found, broken(root.path, root, over)];
}

/** It never throws: what cannot be read is `broken`. */
export async function discover(roots: readonly Root[], ctx: Context): Promise<Found[]> {
  const all: Found[] = [];
  for (const root of roots) {
    for (const found of await foundIn(root, ctx).catch((error) => [broken(root.path, root, messageOf(error))])) {
      // Installers link one folder into each agent's place.
      if (all.some(({ file }) => file === found.file)) continue;
      const winner = all.find((other) => isUsable(other) && other.name.toLowerCase() === found.name.toLowerCase());
      const problems = [
        `${root.kind === 'skills' ? winner?.folder : winner?.file} has the same name, and comes first.`,
      ];
      all.push(winner && isUsable(found) ? { ...found, status: 'shadowed', problems } : found);
    }
  }
  return all;
}
