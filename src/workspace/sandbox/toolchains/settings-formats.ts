// Rewrites a tool's settings, entry by entry. Comments are left out, since old passwords are often kept in them.

import { isTable } from '../../../kernel/index.ts';
import { HIDDEN, isSecretName, publicProperty, withoutCredentials } from './credentials.ts';

/** Gives the value that an entry is to have, or nothing to leave it out. */
export type Filter = (key: string, value: string) => string | undefined;

/** An indented line goes on with the entry before, as in pip's lists, unless it is an entry itself. */
function ini(text: string, filter: Filter): string {
  let key = '';
  const lines = text.split(/\r?\n/).flatMap((line) => {
    if (/^\s*([#;]|$)/.test(line)) return [];
    if (/^\s*\[[^\]]*\]\s*$/.test(line)) return [line];
    const [, start = /^\s*/.exec(line)?.[0] ?? '', name] =
      /^(\s*([\w-]+)\s*:(?!\/\/|\S*=)\s*)/.exec(line) ?? /^(\s*((?![\w+]+:\/\/)[^\s=]+)\s*=\s*)/.exec(line) ?? [];
    key = name ?? (start ? key : line);
    const value = filter(key, line.slice(start.length).replace(/\s+[#;].*|\s+$/, ''));
    return value === undefined ? [] : [start + value];
  });
  return lines.join('\n');
}

function properties(text: string, filter: Filter): string {
  const lines = text
    .replace(/^\s*[#!].*/gm, '')
    .replace(/\\\r?\n[ \t]*/g, '')
    .split(/\r?\n/);
  return lines
    .flatMap((line) => {
      const [, key, value = ''] = /^\s*((?:\\.|[^\s=:])+)\s*[=:]?\s*(.*?)\s*$/.exec(line) ?? [];
      return key ? [`${key}=${filter(key, publicProperty(key, value)) ?? HIDDEN}`] : [];
    })
    .join('\n');
}

/** `parent` tells a credential from a registry that only has such a word in its name. */
function tree(value: unknown, filter: Filter, key = '', parent = ''): unknown {
  if (typeof value === 'string') return filter(key, value);
  if (isSecretName(key) && !/^(registries|source)$/.test(parent)) return undefined;
  if (Array.isArray(value)) return value.flatMap((item) => [tree(item, filter, key)]).filter((item) => item != null);
  if (!isTable(value)) return value;
  const entries = Object.entries(value).map(([name, item]) => [name, tree(item, filter, name, key)]);
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}

async function toml(text: string, filter: Filter): Promise<string> {
  const { parse, stringify } = await import('smol-toml');
  return stringify(tree(parse(text), filter));
}

async function yaml(text: string, filter: Filter): Promise<string> {
  const { parse, stringify } = (await import('yaml')).default;
  return stringify(tree(parse(text, { logLevel: 'error' }) ?? {}, filter));
}

/** Maven's settings. A `server` holds nothing but the way to sign in to one. */
async function xml(text: string, filter: Filter): Promise<string> {
  const { DomUtils, parseDocument } = await import('htmlparser2');
  const escaped = (value: string) => value.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  const write = (nodes: ReturnType<typeof parseDocument>['children'], parent: string): string =>
    nodes
      .map((node) => {
        if (!('attribs' in node) || node.name === 'servers') return '';
        const { name, children } = node;
        if (children.some((child) => 'attribs' in child)) return `<${name}>\n${write(children, name)}</${name}>\n`;
        const text = DomUtils.textContent(node).trim();
        const value =
          parent === 'properties' ? (filter(name, publicProperty(name, text)) ?? HIDDEN) : filter(name, text);
        return value === undefined ? '' : `<${name}>${escaped(value)}</${name}>\n`;
      })
      .join('');
  return write(parseDocument(text, { xmlMode: true }).children, '');
}

const INTERPOLATION = String.raw`\$\{[^{}\n]*\}`;
/** A string, a comment, or a character that ends a statement. */
const SCRIPT_TOKEN = new RegExp(
  String.raw`("""|'''|"|')((?:\\[^]|${INTERPOLATION}|(?!${INTERPOLATION})[^\\])*?)\1|(?<!\\)//.*|/\*[^]*?\*/|[{};\n]`,
  'g',
);
/** The names that the next string goes to: `name = … `, `name: Type = … `, `name(`, `name: `, `name ` and `"name", `. */
const RECEIVER = /(?<![\w.-])([\w.-]+)(?:["']?\]?\s*(?::\s*\w+\??\s*)?=(?![=~])|(?:["']\s*(?:,|:|to)|\s*[(:]|\s)\s*$)/g;
/** The next string is the name of a property or a variable, and a build fails if that is not found. */
const LOOKUP = /(getenv|property|environmentVariable)\s*\(\s*$/i;
const MAX_STATEMENT_LENGTH = 500;

/** Groovy or Kotlin. Strings are hidden inside `credentials { }`, and where they are given to a secret's name. */
function script(text: string): string {
  /** For each open block, whether it is that of credentials. */
  const blocks: boolean[] = [];
  let statement = '';
  let end = 0;
  return text.replace(SCRIPT_TOKEN, (token: string, quote: string | undefined, inner: string, at: number) => {
    statement = (statement + text.slice(end, at)).slice(-MAX_STATEMENT_LENGTH);
    end = at + token.length;
    if (quote) {
      const isSecret =
        !LOOKUP.test(statement) &&
        (blocks.includes(true) || [...statement.matchAll(RECEIVER)].some(([, name = '']) => isSecretName(name)));
      statement += /^[\w.-]+$/.test(inner) ? `"${inner}"` : '""';
      return quote + (isSecret ? HIDDEN : withoutCredentials(inner)) + quote;
    }
    if (token.startsWith('/')) return '';
    if (token === '{') blocks.push(/\bcredentials\s*(<.*>)?(\(.*\))?\s*$/.test(statement));
    if (token === '}') blocks.pop();
    if (token !== '\n' || !/([=(,+:]|\bcredentials)\s*$/.test(statement)) statement = '';
    return token;
  });
}

const FORMATS = { ini, properties, toml, yaml, xml, script, text: withoutCredentials };

export type Format = keyof typeof FORMATS;

/** Throws if the text is not in the format. */
export const rewrite = async (text: string, format: Format, filter: Filter): Promise<string> =>
  `${await FORMATS[format](text.replace(/^\uFEFF/, ''), filter)}\n`;
