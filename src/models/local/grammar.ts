import { followRef, isTable } from '../../kernel/index.ts';
import type { JsonSchema } from '../../protocol/index.ts';

type Node = Readonly<Record<string, unknown>>;

const MAX_DEPTH = 8;
const MAX_OPTIONAL_FOR_ALL_SUBSETS = 4;
// The runtime spells a length bound out rule by rule, so a long one is left to validation.
const MAX_BOUND = 200;

const ANYTHING = {
  oneOf: [
    { type: ['string', 'number', 'boolean', 'null'] },
    { type: 'array' },
    { type: 'object', additionalProperties: true },
  ],
};

/** The sets of optional keys that may be present: all sets if there are few, else each key alone and each prefix. */
function subsets(keys: readonly string[]): string[][] {
  if (keys.length > MAX_OPTIONAL_FOR_ALL_SUBSETS)
    return [[], ...keys.flatMap((key, i) => (i ? [[key], keys.slice(0, i + 1)] : [[key]]))];
  return Array.from({ length: 2 ** keys.length }, (_, bits) => keys.filter((_key, i) => bits & (1 << i)));
}

function bounds(node: Node, names: readonly string[]): Node {
  return Object.fromEntries(names.flatMap((name) => (Number(node[name]) <= MAX_BOUND ? [[name, node[name]]] : [])));
}

function adapt(node: unknown, root: Node, depth: number): object {
  if (!isTable(node) || depth > MAX_DEPTH) return ANYTHING;
  const inner = (child: unknown) => adapt(child, root, depth + 1);
  if (typeof node.$ref === 'string') return inner(followRef(root, node.$ref));
  if ('const' in node) return { const: node.const };
  if (Array.isArray(node.enum)) return { enum: node.enum };
  const choices =
    node.anyOf ?? node.oneOf ?? (Array.isArray(node.type) && node.type.map((type) => ({ ...node, type })));
  if (Array.isArray(choices)) return { oneOf: choices.map(inner) };

  if (node.type === 'array')
    return { type: 'array', items: inner(node.items), ...bounds(node, ['minItems', 'maxItems']) };
  if (node.type === 'string') return { type: 'string', ...bounds(node, ['maxLength']) };
  if (node.type !== 'object') return typeof node.type === 'string' ? { type: node.type } : ANYTHING;
  if (!isTable(node.properties)) return { type: 'object', additionalProperties: inner(node.additionalProperties) };

  const required = Array.isArray(node.required) ? node.required : [];
  const properties = Object.entries(node.properties).map(([key, child]) => [key, inner(child)] as const);
  const forms = subsets(Object.keys(node.properties).filter((key) => !required.includes(key))).map((present) => ({
    type: 'object',
    properties: Object.fromEntries(properties.filter(([key]) => required.includes(key) || present.includes(key))),
  }));
  return { oneOf: forms };
}

/**
 * A JSON Schema in the dialect that node-llama-cpp makes grammars from. That dialect has no `anyOf`, and takes
 * every property as required, which would make a model invent a value for each optional argument.
 */
export const toGrammarSchema = (schema: JsonSchema): object => adapt(schema, schema, 0);
