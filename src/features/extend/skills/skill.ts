import { homedir } from 'node:os';
import { join } from 'node:path';
import { type Context, defineSettings } from 'heddle/pack';
import * as z from 'zod';
import type { Fields } from './front-matter.ts';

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

/** Each is also the name of the folder that holds them. */
export type Kind = 'skills' | 'commands' | 'agents';

/** A Markdown file of any of the three kinds. */
export interface Found extends Skill {
  readonly kind: Kind;
  readonly file: string;
  readonly fields: Fields;
  readonly body: string;
}

/** As it is typed. A dot would make it the name of a file. */
export const slashNameOf = ({ name }: { name: string }): string => name.toLowerCase().replaceAll('.', '-');

export const isOffered = ({ status }: Skill): boolean => status === 'offered';
export const isUsable = ({ status }: Skill): boolean => status === 'offered' || status === 'manual';

export const skillSettings = defineSettings({
  section: 'skills',
  schema: z.strictObject({
    enabled: z.boolean().default(true).describe('Read skills, Markdown commands and sub-agents'),
    user: z.boolean().optional().describe("Read your own as well as the workspace's; on by default"),
  }),
  env: { HEDDLE_SKILLS: 'enabled' },
  needsTrust: (_key, value, usersOwn) => value === true && usersOwn === false,
});

/** A folder that holds files of one kind. */
export interface Root {
  readonly kind: Kind;
  readonly path: string;
  readonly scope: Skill['scope'];
}

const SHARED = ['.agents', '.claude'];

/** Where a kind is looked for, in the order of precedence. None if they are turned off. */
export async function rootsFor(kind: Kind, ctx: Context): Promise<Root[]> {
  const { enabled, user } = await ctx.settings(skillSettings);
  if (!enabled) return [];
  const { workspace } = ctx.place;
  const own = join(ctx.home, kind);
  const shared = SHARED.map((name) => join(homedir(), name, kind));
  const users = user === false ? [] : user || ctx.ambient ? [own, ...shared] : [own];
  const projects = workspace === null ? [] : ['.heddle', ...SHARED].map((name) => join(workspace, name, kind));
  return [
    // In a workspace that is the home folder, they are still the user's.
    ...projects
      .filter((path) => ![own, ...shared].includes(path))
      .map((path): Root => ({ kind, path, scope: 'workspace' })),
    ...users.map((path): Root => ({ kind, path, scope: 'user' })),
  ];
}
