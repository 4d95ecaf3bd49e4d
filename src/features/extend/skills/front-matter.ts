import { isTable } from 'heddle/pack';

/** Each value is on one line. Keys are in lower case, with hyphens. */
export type Fields = ReadonlyMap<string, string>;

const OPENING = /^\s*---[ \t]*\n/;
const CLOSING = /^(---|\.\.\.)[ \t]*$/m;
const KEY = /^(["']?)([\w-]+)\1[ \t]*:(?!\/\/)(.*)$/;
const BLOCK_HEADER = /^\s*[|>][+\d-]{0,2}\s*(#.*)?$/;
/** A value that YAML reads as something other than its own words. */
const NOT_PLAIN = /^["'&*!]/;

const keyOf = (key: string) => key.toLowerCase().replaceAll('_', '-');
const flat = (text: string) => text.replace(/[\s\p{Cc}]+/gu, ' ').trim();

/** Undefined if the text has no front matter, or it never ends. */
export function splitMatter(text: string): { matter: string; body: string } | undefined {
  const opening = OPENING.exec(text);
  const rest = opening && text.slice(opening[0].length);
  const closing = rest && CLOSING.exec(rest);
  if (!rest || !closing) return undefined;
  return { matter: rest.slice(0, closing.index), body: rest.slice(closing.index + closing[0].length).trim() };
}

/** Takes each value as the words up to the next key. So a colon or a "#" in a description is just a character. */
function readLoosely(matter: string): Map<string, string> {
  const fields = new Map<string, string>();
  let key = '';
  for (const line of matter.split('\n').filter((line) => !line.startsWith('#'))) {
    const [, , name, value = line] = KEY.exec(line) ?? [];
    if (name) key = keyOf(name);
    if (name) fields.set(key, BLOCK_HEADER.test(value) ? '' : value);
    else fields.set(key, `${fields.get(key) ?? ''} ${line}`);
  }
  return new Map(
    Array.from(fields, ([name, value]) => [name, flat(name === 'description' ? value : value.replace(/\s#.*/s, ''))]),
  );
}

async function readStrictly(matter: string): Promise<Fields | undefined> {
  // The package is CommonJS, so a bundle's dynamic import of it has only a default export.
  const { parse } = (await import('yaml')).default;
  try {
    const table: unknown = parse(matter, { schema: 'failsafe', logLevel: 'error', uniqueKeys: false });
    if (!isTable(table)) return undefined;
    return new Map(Object.entries(table).map(([key, value]) => [keyOf(key), flat(String(value ?? ''))]));
  } catch {
    return undefined;
  }
}

export async function readMatter(matter: string): Promise<Fields> {
  const loose = readLoosely(matter);
  const wanted = ['name', 'description', 'disable-model-invocation'].map((key) => loose.get(key) ?? '');
  const unquoted = new Map(Array.from(loose, ([key, value]) => [key, value.replace(/^(["'])([^"']*)\1$/, '$2')]));
  if (loose.has('description') && !wanted.some((value) => NOT_PLAIN.test(value))) return unquoted;
  const strict = await readStrictly(matter);
  // YAML takes the brackets of "[file]" for a list, and an empty list of tools must not pass for no list.
  const literal = [...unquoted].filter(([key]) => key === 'argument-hint' || key === 'tools');
  if (strict) return new Map([...strict, ...literal]);
  return new Map(Array.from(loose, ([key, value]) => [key, value.replace(/^(["'])(.*)\1$/, '$2')]));
}

/** Whatever is not plainly "no" is taken for "yes". */
export const isNo = (value: string): boolean => /^(false|no|off|0|null|~|)$/i.test(value);
