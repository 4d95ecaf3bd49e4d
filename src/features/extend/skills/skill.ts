import { homedir } from 'node:os';
import { join } from 'node:path';
import { type Context, defineSettings } from 'heddle/pack';
import * as z from 'zod';

export interface Skill {
  readonly name: string;
  /** On one line. */
  readonly description: string;
  /** `manual` is for a person alone. A `shadowed` one has the name of one that comes before it. */
  readonly status: 'offered' | 'manual' | 'shadowed' | 'broken';
  readonly scope: 'workspace' | 'user';
  /** The real path, unless it is broken. */
  readonly folder: string;
  readonly problems: readonly string[];
}

export const isOffered = ({ status }: Skill): boolean => status === 'offered';
export const isUsable = ({ status }: Skill): boolean => status === 'offered' || status === 'manual';

export const skillSettings = defineSettings({
  section: 'skills',
  schema: z.strictObject({
    enabled: z.boolean().default(true).describe('Offer skills to the model'),
    user: z.boolean().optional().describe("Offer your own skills as well as the workspace's; on by default"),
  }),
  env: { HEDDLE_SKILLS: 'enabled' },
  needsTrust: (_key, value, usersOwn) => value === true && usersOwn === false,
});

/** A folder that holds skills. */
export interface Root {
  readonly path: string;
  readonly scope: Skill['scope'];
}

const SHARED = ['.agents', '.claude'];

/** Where skills are looked for, in the order of precedence. None if they are turned off. */
export async function skillRoots(ctx: Context): Promise<Root[]> {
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
