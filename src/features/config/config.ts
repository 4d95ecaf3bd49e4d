import { defineCommand, failed, isTable, keysOfSection, leaves, produced, type SettingKey, valueAt } from 'heddle/pack';
import * as z from 'zod';
import { columns } from '../../lib/format.ts';
import { Redactor } from '../../lib/secrets/redactor.ts';
import { closest } from '../../lib/suggest.ts';

export const config = defineCommand({
  name: 'config',
  description: 'Show the settings in force, and where each comes from.',
  permissions: ['read'],
  input: () =>
    z.strictObject({
      key: z.string().optional().describe('Show only this key or section, such as agent.max_steps'),
      all: z.boolean().default(false).describe('Include the keys that are not set'),
    }),
  async run({ key: wanted, all }, ctx) {
    const { sections, values, origins, secrets } = await ctx.configuration();
    const redactor = new Redactor(secrets);
    // A table with names of the user's choosing is shown key by key, since only some of those are secret.
    const spread = (key: SettingKey, section: (typeof sections)[number]): SettingKey[] => {
      const value = valueAt(values, key.path);
      if (!section.secretsIn || !isTable(value)) return [key];
      return leaves(value, key.path).map(([path]) => ({
        ...key,
        path,
        secret: section.isSecret?.(path.slice(1).join('.')) ?? false,
      }));
    };
    const known = sections.flatMap((section) =>
      keysOfSection(section, values[section.section]).flatMap((key) => spread(key, section)),
    );
    const settings = known.map(({ path, secret, description, variables }) => {
      const key = path.join('.');
      const value = valueAt(values, path) ?? null;
      const within = [...origins].findLast(([set]) => set.startsWith(`${key}.`))?.[1];
      const source = origins.get(key) ?? within ?? (value === null ? 'not set' : 'default');
      const shown = redactor.hideAll({ value: secret && value !== null ? '(hidden)' : value });
      return { key, ...shown, source, description, variables };
    });
    if (wanted === undefined) return produced({ settings: settings.filter(({ value }) => all || value !== null) });

    const matching = settings.filter(({ key }) => `${key}.`.startsWith(`${wanted}.`));
    if (matching.length > 0) return produced({ settings: matching });
    const names = settings.map(({ key }) => key);
    const near = names.find((name) => name.endsWith(`.${wanted}`)) ?? closest(wanted, names);
    const advice = near ? `Did you mean "${near}"?` : '"heddle config --all" lists them.';
    return failed('invalid_input', `There is no setting "${wanted}". ${advice}`);
  },
  render: ({ settings }) =>
    columns(settings.map(({ key, value, source }) => [key, value === null ? '-' : JSON.stringify(value), source])),
  cli: { positional: ['key'] },
});
