import { followRef, isTable } from '../../kernel/index.ts';
import type { JsonSchema } from '../../protocol/index.ts';
import type { Protocol } from '../providers/built-in-providers.ts';

type Node = Readonly<Record<string, unknown>>;

const SCHEMA_MAPS = ['properties', 'patternProperties'];
const SCHEMA_VALUES = ['items', 'prefixItems', 'additionalProperties', 'anyOf', 'allOf'];

/** Definitions that refer to each other can multiply without end when they are written out. */
const MAX_REFERENCES = 300;

interface Source {
  readonly root: Node;
  followed: number;
}

/** Replaces each reference by its target. Where a schema holds itself, the inner one is left open. */
function simplify(node: unknown, source: Source, within: readonly string[]): unknown {
  if (Array.isArray(node)) return node.map((child) => simplify(child, source, within));
  if (!isTable(node)) return node;
  const { $ref, $defs: _, definitions: __, oneOf, const: only, ...rest } = node;
  if (typeof $ref === 'string') {
    const target = followRef(source.root, $ref);
    if (!isTable(target)) return rest;
    return within.includes($ref) || ++source.followed > MAX_REFERENCES
      ? { type: target.type, ...rest }
      : simplify({ ...target, ...rest }, source, [...within, $ref]);
  }

  const result: Record<string, unknown> = {
    ...rest,
    anyOf: oneOf ?? rest.anyOf,
    enum: only === undefined ? rest.enum : [only],
  };
  for (const key of SCHEMA_VALUES) result[key] = simplify(result[key], source, within);
  for (const key of SCHEMA_MAPS) {
    const map = result[key];
    if (isTable(map))
      result[key] = Object.fromEntries(
        Object.entries(map).map(([name, child]) => [name, simplify(child, source, within)]),
      );
  }
  // Chat templates read `type` and little else, so "X or null" is shown as X.
  const { anyOf, ...others } = result;
  const choices = Array.isArray(anyOf) ? anyOf.filter((choice) => choice?.type !== 'null') : [];
  return choices.length === 1 ? { ...JSON.parse(JSON.stringify(others)), ...choices[0] } : result;
}

const CHOICES = ['anyOf', 'oneOf', 'allOf'];
const NOT_AT_THE_TOP = [...CHOICES, '$ref', 'not', 'enum'];

/** Providers refuse a whole request over a choice at the top of one tool's schema, so its alternatives become one object. */
function flatten(schema: Node): Node {
  const own = Object.fromEntries(Object.entries(schema).filter(([key]) => !NOT_AT_THE_TOP.includes(key)));
  const parts = [schema, ...CHOICES.flatMap((key) => [schema[key]].flat().filter(isTable).map(flatten))];
  const fields = parts.flatMap(({ properties }) => Object.entries(isTable(properties) ? properties : {}));
  const properties = [...Map.groupBy(fields, ([name]) => name)].map(([name, forms]) => {
    const distinct = [...new Map(forms.map(([, form]) => [JSON.stringify(form), form])).values()];
    return [name, distinct.length > 1 ? { anyOf: distinct } : distinct[0]];
  });
  return { ...own, type: 'object', properties: Object.fromEntries(properties) };
}

/**
 * A tool's schema in a form that a protocol's servers take. Anthropic's and OpenAI's take JSON Schema whole, given
 * an object at the top. Arguments are validated against the original, so nothing is lost by loosening it here.
 */
export function adaptSchema(schema: JsonSchema, protocol: Protocol): object {
  const isPlain = schema.type === 'object' && schema.properties && !NOT_AT_THE_TOP.some((key) => key in schema);
  if (isPlain && (protocol === 'anthropic' || protocol === 'openai')) return schema;
  const simple = simplify(schema, { root: schema, followed: 0 }, ['#']) as Node;
  // OpenAI's package refuses an added tool whose schema has a key with no value.
  return JSON.parse(JSON.stringify(isPlain ? simple : flatten(simple)));
}
