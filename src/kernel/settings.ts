import type * as z from 'zod';

export type Table = Readonly<Record<string, unknown>>;

/** One section of the configuration. Keys inside it are dotted paths, such as `openai.api_key`. */
export interface Settings<Schema extends z.ZodObject = z.ZodObject> {
  readonly section: string;
  readonly schema: Schema;
  /** The key that each environment variable sets. Of two variables for one key, the first wins. */
  readonly env?: Readonly<Record<string, string>>;
  /** Keys that set other keys too, unless the same source sets those. */
  readonly implies?: Readonly<Record<string, readonly string[]>>;
  /** Set on a section that holds guards. A run keeps the values that it started with, whatever changes before a resume. */
  readonly pinned?: boolean;
  /** Keys whose lists are joined across sources, where others would be replaced. */
  readonly joined?: readonly string[];
  /** The paths of the weaker sources' values that no longer apply, given a stronger source's own. All are within the section. */
  supersedes?(own: Table, weaker: Table): readonly (readonly string[])[];
  /** For a section whose tables have names of the user's choosing: what is wrong with a name, given the keys set under it so far. */
  mistakeInName?(name: string, keys: readonly string[]): string | undefined;
  /** True if this value starts a program, loads code, moves an endpoint or loosens a guard. `usersOwn` is the value that it would replace. */
  needsTrust?(key: string, value: unknown, usersOwn?: unknown): boolean;
  /** What one source's values for this section would start or contact, a line each. `heddle trust` shows them. */
  effects?(values: Table): Promise<readonly string[]>;
  /** The absolute paths of the scripts that one source's values would run. Trust covers the content of those in the workspace. */
  scripts?(values: Table, workspace: string, env: Readonly<Record<string, string | undefined>>): readonly string[];
  /** A file at the top of a workspace that other programs read too. It is weaker than `heddle.toml`, and needs trust. */
  readonly sharedFile?: {
    readonly name: string;
    /** The key that, when false, leaves the file unread. It must have a variable in `env`. */
    readonly enabledBy: string;
    /** Set on a file that is mostly about other things. Until it is first trusted it is left out, and stops nothing. */
    readonly isOptional?: boolean;
    /** The section's values that the file's text stands for. Throws what is wrong with it. */
    parse(text: string): Promise<Table>;
  };
  /** True for a key whose value is never shown or stored. */
  isSecret?(key: string): boolean;
  /** The texts to keep out of journals and errors, where those are not simply `marked`, the values of the secret keys in every source. */
  secretsIn?(
    values: z.output<Schema>,
    env: Readonly<Record<string, string | undefined>>,
    marked: readonly string[],
  ): readonly string[];
}

export const defineSettings = <Schema extends z.ZodObject>(settings: Settings<Schema>): Settings<Schema> => settings;

/** One source of settings. */
export interface Layer {
  readonly values: Table;
  /** Where a person would find this key, such as `heddle.toml line 7`. */
  origin(path: readonly string[]): string;
  /** Set on a source that nobody has vouched for. */
  readonly untrusted?: boolean;
  /** Set on an untrusted source that is passed over, where another would be refused. */
  readonly isLeftOut?: boolean;
  /** The digests, by path, that the scripts which it names must still have to be run. */
  readonly scripts?: Readonly<Record<string, string>>;
  /** A way past that other than trust, as a sentence. */
  readonly alternative?: string;
  /** Set on a source whose lists are never joined to a weaker one's. */
  readonly exact?: boolean;
  /** Set on a source that counts only where no other says anything. */
  readonly fallback?: boolean;
  /** What is no setting, but must be kept from commands and journals as a key is. */
  readonly secrets?: readonly string[];
}

export const isTable = (value: unknown): value is Table =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Date);

function unwrap(schema: z.ZodType): z.ZodType {
  return 'innerType' in schema.def ? unwrap(schema.def.innerType as z.ZodType) : schema;
}

/** The keys of a schema that describes a table of known keys. */
export function shapeOf(schema: z.ZodType | undefined): Readonly<Record<string, z.ZodType>> | undefined {
  const inner = schema && unwrap(schema);
  return inner && 'shape' in inner ? (inner.shape as Record<string, z.ZodType>) : undefined;
}

/** The schema of each table in a section whose tables have names of the user's choosing. */
export function namedTableOf(schema: z.ZodType | undefined): z.ZodType | undefined {
  const { catchall } = (schema?.def ?? {}) as { catchall?: z.ZodType };
  return shapeOf(catchall) && catchall;
}

const schemaAt = (schema: z.ZodType, path: readonly string[]): z.ZodType | undefined =>
  path.reduce<z.ZodType | undefined>((parent, key) => shapeOf(parent)?.[key] ?? namedTableOf(parent), schema);

/** Every value in a tree of tables, with its path. */
export function leaves(table: Table, prefix: readonly string[] = []): [path: string[], value: unknown][] {
  const found: [string[], unknown][] = [];
  function walk(parent: Table, path: readonly string[]): void {
    for (const key of Object.keys(parent)) {
      const value = parent[key];
      if (isTable(value) && Object.keys(value).length > 0) walk(value, path.concat(key));
      else if (value !== undefined) found.push([path.concat(key), value]);
    }
  }
  walk(table, prefix);
  return found;
}

export const valueAt = (table: Table, path: readonly string[]): unknown =>
  path.reduce<unknown>((parent, key) => (isTable(parent) ? parent[key] : undefined), table);

/** A copy of `table` with `value` at `path`. */
export const withValue = (table: Table, path: readonly string[], value: unknown): Table =>
  withValues(table, [{ path, value }]);

/** As `withValue` for each change in turn, but each table is copied only once. */
export function withValues(table: Table, changes: readonly { path: readonly string[]; value: unknown }[]): Table {
  const copies = new Set<unknown>();
  function writable(original: unknown): Record<string, unknown> {
    if (copies.has(original)) return original as Record<string, unknown>;
    const copy = isTable(original) ? { ...original } : {};
    copies.add(copy);
    return copy;
  }
  const root = writable(table);
  for (const { path, value } of changes) {
    let parent = root;
    path.forEach((key, depth) => {
      const child = Object.hasOwn(parent, key) ? parent[key] : undefined;
      const next = depth < path.length - 1 ? writable(child) : isTable(value) && isTable(child) ? child : value;
      // Assignment would take a key named __proto__ for the prototype.
      if (next !== child)
        Object.defineProperty(parent, key, { value: next, enumerable: true, writable: true, configurable: true });
      parent = next as Record<string, unknown>;
    });
  }
  return root;
}

/** A copy of `table` with nothing at `path`. */
export function withoutValue(table: Table, [key, ...rest]: readonly string[]): Table {
  if (key === undefined || !Object.hasOwn(table, key)) return table;
  const { [key]: child, ...others } = table;
  if (rest.length === 0) return others;
  return isTable(child) ? { ...table, [key]: withoutValue(child, rest) } : table;
}

function fromText(text: string, schema: z.ZodType | undefined): unknown {
  if (!schema || schema.safeParse(text).success) return text;
  if (unwrap(schema).def.type === 'boolean') {
    if (/^(1|true|yes|on)$/i.test(text)) return true;
    if (/^(0|false|no|off)$/i.test(text)) return false;
  }
  return Number.isNaN(Number(text)) ? text : Number(text);
}

export function environmentLayer(all: readonly Settings[], env: Readonly<Record<string, string | undefined>>): Layer {
  let values: Table = {};
  const variables = new Map<string, string>();
  for (const { section, schema, env: names = {} } of all) {
    for (const [variable, key] of Object.entries(names)) {
      const text = env[variable]?.trim();
      if (!text || variables.has(`${section}.${key}`)) continue;
      variables.set(`${section}.${key}`, variable);
      values = withValue(values, [section, ...key.split('.')], fromText(text, schemaAt(schema, key.split('.'))));
    }
  }
  return { values, origin: (path) => variables.get(path.join('.')) ?? 'the environment' };
}
