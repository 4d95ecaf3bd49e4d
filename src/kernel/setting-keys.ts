import type * as z from 'zod';
import { isTable, namedTableOf, type Settings, shapeOf } from './settings.ts';

/** A key as `heddle config` and `heddle init` describe it. */
export interface SettingKey {
  readonly path: readonly string[];
  readonly description: string;
  readonly default: unknown;
  readonly variables: readonly string[];
  readonly secret: boolean;
}

function keysIn(settings: Settings, schema: z.ZodType, path: readonly string[]): SettingKey[] {
  const shape = shapeOf(schema);
  if (shape) return Object.entries(shape).flatMap(([name, child]) => keysIn(settings, child, [...path, name]));
  const key = path.join('.');
  return [
    {
      path: [settings.section, ...path],
      description: schema.description ?? '',
      default: schema.safeParse(undefined).data,
      variables: Object.entries(settings.env ?? {}).flatMap(([variable, target]) => (target === key ? [variable] : [])),
      secret: settings.isSecret?.(key) ?? false,
    },
  ];
}

/**
 * Every key of a section, with what a person needs to know to set it. Where its tables have names of the user's
 * choosing, those are the keys that have a variable, and all keys of the tables that are in `values`.
 */
export function keysOfSection(settings: Settings, values?: unknown): SettingKey[] {
  const table = namedTableOf(settings.schema);
  if (!table) return keysIn(settings, settings.schema, []);
  const set = isTable(values) ? Object.keys(values) : [];
  const names = new Set([...Object.values(settings.env ?? {}).map((key) => key.slice(0, key.indexOf('.'))), ...set]);
  return [...names].flatMap((name) =>
    keysIn(settings, table, [name]).filter(({ variables }) => variables.length > 0 || set.includes(name)),
  );
}
