import { type Context, isTable, type Table } from 'heddle/pack';
import { suggest } from '../../../lib/suggest.ts';

// Read by hand, because building and running a Zod schema for this adds milliseconds to every start.

const CLASSES = ['read', 'write', 'network', 'overwrite', 'destroy'] as const;

type Class = (typeof CLASSES)[number];
type Path = readonly string[];
type Refuse = (path: Path, message: string) => never;
type Reader<T> = (value: unknown, path: Path, refuse: Refuse) => T;

const text: Reader<string> = (value, path, refuse) =>
  typeof value === 'string' ? value : refuse(path, 'expected text');

const scalar: Reader<string> = (value, path, refuse) =>
  typeof value === 'number' || typeof value === 'boolean' ? String(value) : text(value, path, refuse);

const scalars: Reader<string[]> = (value, path, refuse) =>
  Array.isArray(value) ? value.map((item) => scalar(item, path, refuse)) : refuse(path, 'expected a list');

const flag: Reader<boolean> = (value, path, refuse) =>
  typeof value === 'boolean' ? value : refuse(path, 'expected true or false');

const seconds: Reader<number> = (value, path, refuse) =>
  typeof value === 'number' && value > 0 && value <= 3600
    ? value
    : refuse(path, 'expected a number above 0, up to 3600');

const port: Reader<number> = (value, path, refuse) =>
  typeof value === 'number' && Number.isInteger(value) && value > 0 && value < 65_536
    ? value
    : refuse(path, 'expected a port, from 1 to 65535');

const isClass = (value: unknown): value is Class => CLASSES.includes(value as Class);

const classes: Reader<Class | Class[]> = (value, path, refuse) =>
  isClass(value) || (Array.isArray(value) && value.length > 0 && value.every(isClass))
    ? value
    : refuse(path, `expected one of ${CLASSES.join(', ')}, or a list of them`);

const tableOf =
  <T>(read: Reader<T>): Reader<Record<string, T>> =>
  (value, path, refuse) =>
    isTable(value)
      ? Object.fromEntries(Object.keys(value).map((key) => [key, read(value[key], [...path, key], refuse)]))
      : refuse(path, 'expected a table');

const FIELDS = {
  type: text,
  command: text,
  args: scalars,
  env: tableOf(scalar),
  cwd: text,
  url: text,
  headers: tableOf(scalar),
  oauth_client_id: scalar,
  oauth_client_secret: text,
  oauth_scopes: scalars,
  oauth_port: port,
  description: text,
  enabled: flag,
  timeout_seconds: seconds,
  class: classes,
  classes: tableOf(classes),
  trust_hints: flag,
  roots: flag,
};

export type Definition = { readonly [Key in keyof typeof FIELDS]?: ReturnType<(typeof FIELDS)[Key]> };

const field: Reader<unknown> = (value, path, refuse) => {
  const key = path.at(-1) as keyof typeof FIELDS;
  return Object.hasOwn(FIELDS, key)
    ? FIELDS[key](value, path, refuse)
    : refuse(path, `unknown key "${key}". ${suggest(key, Object.keys(FIELDS))}`);
};

export const readDefinitions = tableOf(tableOf(field) as Reader<Definition>);

export type Env = Context['env'];

/** `${NAME}` and `${NAME:-default}`. VS Code writes the first as `${env:NAME}`. `$${` stands for a plain `${`. */
const REFERENCE = /\$\$\{|\$\{(?:env:)?([^{}]+?)(?::-([^{}]*))?\}/g;

export const variablesIn = (text: string): string[] =>
  text.includes('${') ? [...text.matchAll(REFERENCE)].flatMap(([, name]) => name ?? []) : [];

export const valueOfVariable = (name: string, env: Env): string | undefined =>
  Object.hasOwn(env, name) ? env[name] : undefined;

/** As in a shell, a default stands for an empty variable too. A value is never expanded in its turn. */
export const expand = (text: string, env: Env, onMissing: (name: string) => string = () => ''): string =>
  !text.includes('${')
    ? text
    : text.replace(REFERENCE, (_, name: string | undefined, fallback: string | undefined) => {
        if (name === undefined) return '${';
        const value = valueOfVariable(name, env);
        return value || (fallback ?? value ?? onMissing(name));
      });

/** Many programs write a null for what is absent. */
export const withoutNulls = (table: Table): Table =>
  Object.fromEntries(Object.entries(table).filter(([, value]) => value !== null));
