import { isTable } from 'heddle/pack';
import { suggest } from '../../../lib/suggest.ts';

// Read by hand, because building and running a Zod schema for this adds milliseconds to every start.

const CLASSES = ['read', 'write', 'network', 'overwrite', 'destroy'] as const;

type Class = (typeof CLASSES)[number];
type Path = readonly string[];
type Complain = (path: Path, message: string) => never;
type Reader<T> = (value: unknown, path: Path, complain: Complain) => T;

const text: Reader<string> = (value, path, complain) =>
  typeof value === 'string' ? value : complain(path, 'expected text');

const scalar: Reader<string> = (value, path, complain) =>
  typeof value === 'number' || typeof value === 'boolean' ? String(value) : text(value, path, complain);

const scalars: Reader<string[]> = (value, path, complain) =>
  Array.isArray(value) ? value.map((item) => scalar(item, path, complain)) : complain(path, 'expected a list');

const flag: Reader<boolean> = (value, path, complain) =>
  typeof value === 'boolean' ? value : complain(path, 'expected true or false');

const seconds: Reader<number> = (value, path, complain) =>
  typeof value === 'number' && value > 0 && value <= 3600
    ? value
    : complain(path, 'expected a number above 0, up to 3600');

const isClass = (value: unknown): value is Class => CLASSES.includes(value as Class);

const classes: Reader<Class | Class[]> = (value, path, complain) =>
  isClass(value) || (Array.isArray(value) && value.length > 0 && value.every(isClass))
    ? value
    : complain(path, `expected one of ${CLASSES.join(', ')}, or a list of them`);

const tableOf =
  <T>(read: Reader<T>): Reader<Record<string, T>> =>
  (value, path, complain) =>
    isTable(value)
      ? Object.fromEntries(Object.keys(value).map((key) => [key, read(value[key], [...path, key], complain)]))
      : complain(path, 'expected a table');

const FIELDS = {
  type: text,
  command: text,
  args: scalars,
  env: tableOf(scalar),
  cwd: text,
  url: text,
  headers: tableOf(scalar),
  description: text,
  enabled: flag,
  timeout_seconds: seconds,
  class: classes,
  classes: tableOf(classes),
  trust_hints: flag,
  roots: flag,
};

export type Definition = { readonly [Key in keyof typeof FIELDS]?: ReturnType<(typeof FIELDS)[Key]> };

const field: Reader<unknown> = (value, path, complain) => {
  const key = path.at(-1) as keyof typeof FIELDS;
  return Object.hasOwn(FIELDS, key)
    ? FIELDS[key](value, path, complain)
    : complain(path, `unknown key "${key}". ${suggest(key, Object.keys(FIELDS))}`);
};

export const readDefinitions = tableOf(tableOf(field) as Reader<Definition>);
