import type * as z from 'zod';
import { type Settings, shapeOf } from '../../kernel/index.ts';

export interface Key {
  readonly path: readonly string[];
  readonly description: string;
  readonly default: unknown;
  readonly variables: readonly string[];
  readonly secret: boolean;
}

/** Every key of a section, with what a person needs to know to set it. */
export function keysOf(settings: Settings, schema: z.ZodType = settings.schema, path: readonly string[] = []): Key[] {
  const shape = shapeOf(schema);
  if (shape) return Object.entries(shape).flatMap(([name, child]) => keysOf(settings, child, [...path, name]));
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
