import * as z from 'zod';
import {
  type Command,
  type Context,
  defineCommand,
  type Group,
  remember,
  sourcesOf,
  toolName,
} from '../kernel/index.ts';
import { suggest } from '../lib/suggest.ts';
import { failed, produced } from '../protocol/index.ts';

export const groupKey = (group: string): string => `group ${group}`;

/** The groups of these commands, and then those that sources offer, each once. Loading one changes neither it nor the order. */
export async function groupsOf(commands: readonly Command[], ctx: Context): Promise<Group[]> {
  const offered = (await sourcesOf(ctx)).flatMap((source) => source.groups(ctx));
  const own = commands.flatMap(({ group }) => (group && !offered.some(({ name }) => name === group.name) ? group : []));
  return [...new Map([...own, ...offered].map((group) => [group.name, group])).values()];
}

export const loadTools = defineCommand({
  name: 'load_tools',
  description: 'Load more tools. The groups:',
  permissions: ['read'],
  paths: () => [],
  surfaces: ['model'],
  input: () => z.strictObject({ group: z.string() }),
  async run({ group }, ctx) {
    await ctx.load(group);
    const commands = await ctx.catalogue();
    const members = commands.filter((command) => command.group?.name === group);
    if (members.length === 0) {
      const groups = (await groupsOf(commands, ctx)).map(({ name }) => name);
      if (!groups.includes(group))
        return failed('invalid_input', `There is no group "${group}". ${suggest(group, groups)}`);
      const why = "they need a person's consent and nobody is here to give it, or the run's guards rule them out";
      return failed('forbidden', `This run may use none of the tools of "${group}": ${why}.`);
    }
    remember(ctx, groupKey(group), 'loaded');
    return produced(`You can now call: ${members.map(({ name }) => toolName(name)).join(', ')}.`);
  },
});
