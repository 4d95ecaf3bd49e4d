import * as z from 'zod';
import { remember } from '../../contracts/index.ts';
import { defineCommand, failed, produced, suggest, toolName } from '../../kernel/index.ts';

export const groupKey = (group: string): string => `group ${group}`;

export const loadTools = defineCommand({
  name: 'load_tools',
  description: 'Load more tools. The groups:',
  permissions: ['read'],
  surfaces: ['model'],
  input: z.strictObject({ group: z.string() }),
  async run({ group }, ctx) {
    const grouped = (await ctx.catalogue()).filter((command) => command.group);
    const members = grouped.filter((command) => command.group?.name === group);
    if (members.length === 0) {
      const groups = new Set(grouped.flatMap((command) => command.group?.name ?? []));
      return failed('invalid_input', `There is no group "${group}". ${suggest(group, [...groups])}`);
    }
    remember(ctx, groupKey(group), 'loaded');
    return produced(`You can now call: ${members.map(({ name }) => toolName(name)).join(', ')}.`);
  },
});
