import { parse, TomlError } from 'smol-toml';
import { readText } from '../lib/bounded-file.ts';
import { HeddleError, messageOf, systemCode } from '../lib/errors.ts';
import { isDeeper } from '../lib/json.ts';
import type { Layer } from './settings.ts';

const MAX_BYTES = 1_000_000;
const MAX_DEPTH = 100;

const keysOf = (dotted: string) =>
  (dotted.match(/"[^"]*"|'[^']*'|[^.\s]+/g) ?? []).map((key) => key.replace(/^["']|["']$/g, ''));

/** The line that sets a key, or else the nearest table around it. The parser keeps no positions. */
function lineOf(text: string, path: readonly string[]): number | undefined {
  let table: string[] = [];
  let best: { depth: number; line: number } | undefined;
  for (const [index, line] of text.split('\n').entries()) {
    const header = /^\s*\[\[?([^\]]+)\]/.exec(line)?.[1];
    const key = /^([^#=]+)=/.exec(line)?.[1];
    if (header) table = keysOf(header);
    else if (!key) continue;
    const here = header || !key ? table : [...table, ...keysOf(key)];
    const depth = Math.min(here.length, path.length);
    const agrees = here.slice(0, depth).every((name, i) => name === path[i]);
    if (agrees && depth > (best?.depth ?? 0)) best = { depth, line: index + 1 };
  }
  return best?.line;
}

/** The text of a settings file. What it throws is a clause, to follow "Cannot read FILE:". */
export async function readSettingsText(path: string): Promise<string> {
  return readText(path, MAX_BYTES, 'it').catch((error: unknown) => {
    throw new Error(messageOf(error).replace(/\.$/, systemCode(error) === 'binary' ? '. Save it as UTF-8' : ''));
  });
}

/** What web pages and word processors put in place of a space or a quote looks right in an editor. */
function adviceOn(character = ''): string {
  const code = `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}`;
  if (/[^\P{Z} ]|\p{Cf}/u.test(character)) return `It has an invisible character (${code}). Type the line again.`;
  if (/[‘’“”„]/.test(character)) return `It has a curly quote (${character}). Use straight ones.`;
  return 'A setting looks like: name = "text in double quotes"';
}

/** `given` is the text, where it does not come from the file itself. */
export async function readToml(path: string, label: string, given?: string): Promise<Layer & { text: string }> {
  let text = '';
  try {
    text = given ?? (await readSettingsText(path));
    const origin = (key: readonly string[]) => {
      const line = lineOf(text, key);
      return line ? `${label} line ${line}` : label;
    };
    const values = parse(text);
    // The parser limits brackets, but not the parts of a dotted key.
    if (isDeeper(values, MAX_DEPTH)) throw new Error(`it is nested over ${MAX_DEPTH} deep`);
    return { text, origin, values };
  } catch (error) {
    if (!(error instanceof TomlError))
      throw new HeddleError('invalid_config', `Cannot read ${label}: ${messageOf(error)}.`);
    // The parser's message goes on to quote the line, which may hold a key.
    const [problem] = error.message.replace('Invalid TOML document: ', '').split('\n');
    const advice = adviceOn(text.split('\n')[error.line - 1]?.charAt(error.column - 1));
    throw new HeddleError('invalid_config', `${label} line ${error.line}: not valid TOML (${problem}). ${advice}`);
  }
}
