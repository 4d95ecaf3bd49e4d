import { followRef, isTable, type JsonSchema } from '../../kernel/index.ts';
import type { Protocol } from './vendors.ts';

type Node = Readonly<Record<string, unknown>>;

const SCHEMA_MAPS = ['properties', 'patternProperties'];
const SCHEMA_VALUES = ['items', 'prefixItems', 'additionalProperties', 'anyOf', 'allOf'];

/** Replaces each reference by its target. Where a schema holds itself, the inner one is left open. */
function simplify(node: unknown, root: Node, within: readonly string[]): unknown {
  if (Array.isArray(node)) return node.map((child) => simplify(child, root, within));
  if (!isTable(node)) return node;
  const { $ref, $defs: _, definitions: __, oneOf, const: only, ...rest } = node;
  if (typeof $ref === 'string') {
    const target = followRef(root, $ref);
    if (!isTable(target)) return rest;
    return within.includes($ref)
      ? { type: target.type, ...rest }
      : simplify({ ...target, ...rest }, root, [...within, $ref]);
  }

  const result: Record<string, unknown> = {
    ...rest,
    anyOf: oneOf ?? rest.anyOf,
    enum: only === undefined ? rest.enum : [only],
  };
  for (const key of SCHEMA_VALUES) result[key] = simplify(result[key], root, within);
  for (const key of SCHEMA_MAPS) {
    const map = result[key];
    if (isTable(map))
      result[key] = Object.fromEntries(
        Object.entries(map).map(([name, child]) => [name, simplify(child, root, within)]),
      );
  }
  // Chat templates read `type` and little else, so "X or null" is shown as X.
  const { anyOf, ...others } = result;
  const choices = Array.isArray(anyOf) ? anyOf.filter((choice) => choice?.type !== 'null') : [];
  return choices.length === 1 ? { ...JSON.parse(JSON.stringify(others)), ...choices[0] } : result;
}

/**
 * A tool's schema in a form that a protocol's servers take. Anthropic's and OpenAI's take JSON Schema whole, given
 * an object at the top. Arguments are validated against the original, so nothing is lost by loosening it here.
 */
export function adaptSchema(schema: JsonSchema, protocol: Protocol): object {
  const takesAll = (protocol === 'anthropic' || protocol === 'openai') && schema.type === 'object';
  return takesAll ? schema : (simplify(schema, schema, ['#']) as object);
}
