import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Context } from 'heddle/pack';
import { skillSettings } from './settings.ts';
import type { Skill } from './skill.ts';

/** A folder that holds skills. */
export interface Root {
  readonly path: string;
  readonly scope: Skill['scope'];
}

const SHARED = ['.agents', '.claude'];

/** Where skills are looked for, in the order of precedence. None if they are turned off. */
export async function rootsOf(ctx: Context): Promise<Root[]> {
  const { enabled, user } = await ctx.settings(skillSettings);
  if (!enabled) return [];
  const { workspace } = ctx.place;
  const own = join(ctx.home, 'skills');
  const shared = SHARED.map((name) => join(homedir(), name, 'skills'));
  const users = user === false ? [] : user || ctx.ambient ? [own, ...shared] : [own];
  const projects = workspace === null ? [] : ['.heddle', ...SHARED].map((name) => join(workspace, name, 'skills'));
  return [
    // In a workspace that is the home folder, they are still the user's.
    ...projects.filter((path) => ![own, ...shared].includes(path)).map((path): Root => ({ path, scope: 'workspace' })),
    ...users.map((path): Root => ({ path, scope: 'user' })),
  ];
}

export async function findSkills(ctx: Context): Promise<Skill[]> {
  const roots = (await rootsOf(ctx)).filter(({ path }) => existsSync(path));
  return roots.length > 0 ? (await import('./discover.ts')).discover(roots, ctx) : [];
}
