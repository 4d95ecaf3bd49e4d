import { isTable } from '../../kernel/index.ts';
import type { JsonSchema } from '../../protocol/index.ts';

type Node = Readonly<Record<string, unknown>>;

const SCHEMA_MAPS = ['properties', '$defs'];
const SCHEMA_VALUES = ['items', 'anyOf'];

/** What OpenAI's strict mode takes. It refuses a whole request over any other keyword or format. */
const STRICT_KEYWORDS = new Set([
  ...SCHEMA_MAPS,
  ...SCHEMA_VALUES,
  ...'type title description enum const $ref required additionalProperties pattern format multipleOf'.split(' '),
  ...'minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems'.split(' '),
]);
const STRICT_FORMATS = /^(date-time|time|date|duration|email|hostname|ipv4|ipv6|uuid)$/;

const childrenOf = (node: Node): unknown[] => [
  ...SCHEMA_MAPS.flatMap((key) => (isTable(node[key]) ? Object.values(node[key]) : [])),
  ...SCHEMA_VALUES.flatMap((key) => node[key] ?? []),
];

function close(node: unknown): void {
  if (!isTable(node)) return;
  if (node.properties && node.additionalProperties === undefined) Object.assign(node, { additionalProperties: false });
  childrenOf(node).forEach(close);
}

/** Allows no key that the schema does not name, unless it says what such keys hold. The parser would drop them anyway. */
export function closeSchema(schema: JsonSchema): JsonSchema {
  const copy = structuredClone(schema);
  close(copy);
  return copy;
}

function fits(node: unknown): boolean {
  if (!isTable(node) || !Object.keys(node).every((key) => STRICT_KEYWORDS.has(key))) return false;
  const { type, anyOf, $ref, format, properties = {}, required, additionalProperties, items } = node;
  if (!(type ?? anyOf ?? $ref) || (format !== undefined && !STRICT_FORMATS.test(String(format)))) return false;
  const types = [type].flat();
  const isClosed =
    additionalProperties === false &&
    Object.keys(Object(properties)).every((key) => Array.isArray(required) && required.includes(key));
  return (
    (isClosed || !types.includes('object')) &&
    (isTable(items) || !types.includes('array')) &&
    childrenOf(node).every(fits)
  );
}

/** Whether a schema can be sent as `strict`. One that cannot, such as one with an optional key, is sent as a guide. */
export const isStrict = (schema: JsonSchema): boolean => schema.type === 'object' && !schema.anyOf && fits(schema);
