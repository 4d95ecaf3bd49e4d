import type * as z from 'zod';
import { isRemote, type JsonSchema, type Surface } from '../protocol/index.ts';
import type { Command } from './command.ts';
import { isTable } from './settings.ts';

/** A strict validator refuses a schema with these. */
const OWN_KEYS = ['valueName', 'negated', 'flag', 'bare', 'model', 'cliOnly'];

/** What a caller must send, as JSON Schema, without the parts that only spend a model's tokens. */
export function toJsonSchema(schema: z.ZodType): JsonSchema {
  const { $schema: _, ...rest } = schema.toJSONSchema({
    io: 'input',
    unrepresentable: 'any',
    override({ jsonSchema }) {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
  return rest;
}

function wordedFor(surface: Surface, property: JsonSchema | boolean): JsonSchema | boolean {
  if (typeof property === 'boolean') return property;
  const { forClients, ...rest } = property;
  const plain = Object.fromEntries(Object.entries(rest).filter(([key]) => !OWN_KEYS.includes(key)));
  return isRemote(surface) && typeof forClients === 'string' ? { ...plain, description: forClients } : plain;
}

/** A command's input, without what is not for this surface. */
export function inputSchema({ input }: Command, surface: Exclude<Surface, 'cli'>): JsonSchema {
  const schema = toJsonSchema(input);
  const isShown = (value: unknown) =>
    !isTable(value) || !(value.cliOnly || (surface === 'model' && value.model === false));
  const shown = Object.entries(schema.properties ?? {}).filter(([, value]) => isShown(value));
  return { ...schema, properties: Object.fromEntries(shown.map(([name, value]) => [name, wordedFor(surface, value)])) };
}

/** What a `$ref` inside a schema points at. */
export const followRef = (root: unknown, ref: string): unknown =>
  ref
    .split('/')
    .slice(1)
    .reduce<unknown>((node, key) => (node as Record<string, unknown> | undefined)?.[key], root);
