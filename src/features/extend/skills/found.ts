import { existsSync } from 'node:fs';
import { defineService } from 'heddle/pack';
import { type Found, type Kind, rootsFor } from './skill.ts';

/** All of a kind that were found, in the order of precedence. A run looks once. */
const finderOf = (kind: Kind) =>
  defineService('run', async (ctx): Promise<readonly Found[]> => {
    const roots = (await rootsFor(kind, ctx)).filter(({ path }) => existsSync(path));
    return roots.length > 0 ? (await import('./discover.ts')).discover(roots, ctx) : [];
  });

export const foundSkills = finderOf('skills');
export const foundCommands = finderOf('commands');
export const foundAgents = finderOf('agents');
