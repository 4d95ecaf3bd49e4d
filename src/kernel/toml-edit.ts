import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { parse, stringify } from 'smol-toml';
import { decode } from '../lib/decode.ts';
import { HeddleError } from '../lib/errors.ts';
import { lineEndOf } from '../lib/line-ends.ts';
import { replaceFile } from '../lib/write-file.ts';
import { isTable, leaves, type Table, withValue } from './settings.ts';
import { readToml } from './toml.ts';

/** The most lines that a value to be replaced may take. */
const MAX_LINES = 50;

function parseOr(text: string): Table | undefined {
  try {
    // Its tables have no prototype, and would not equal ours.
    return structuredClone(parse(text));
  } catch {
    return undefined;
  }
}

/** What a file sets. An empty table sets nothing. */
const meaningOf = (table: Table) =>
  new Map(leaves(table).flatMap(([path, value]) => (isTable(value) ? [] : [[JSON.stringify(path), value] as const])));

const spell = (path: readonly string[]) =>
  path.map((key) => (/^[\w-]+$/.test(key) ? key : JSON.stringify(key))).join('.');

/** Each run of lines that may be the setting of this key, with the comment at its end. */
function* spansOf(lines: readonly string[], key: string) {
  for (const [at, line] of lines.entries()) {
    if (!/^[^#=]+(?==)/.exec(line)?.[0].includes(key)) continue;
    const rest = lines.slice(at, at + MAX_LINES);
    const count = rest.findIndex((_, last) => parseOr(rest.slice(0, last + 1).join('\n'))) + 1;
    const whole = rest.slice(0, count).join('\n');
    const end = [...whole.matchAll(/(?<![ \t])[ \t]*#/g)].find(({ index }) => parseOr(whole.slice(0, index)))?.index;
    if (count > 0) yield { at, count, left: line.slice(0, line.indexOf('=')), comment: whole.slice(end ?? Infinity) };
  }
}

function* editsOf(lines: readonly string[], path: readonly string[], value: unknown) {
  const written =
    value === undefined
      ? undefined
      : stringify({ value })
          .trim()
          .replace(/^value = /, '');
  yield lines;
  for (const { at, count, left, comment } of spansOf(lines, path.at(-1) ?? '')) {
    const line = written === undefined ? comment.trim() : `${left}= ${written}${comment}`;
    yield line ? lines.toSpliced(at, count, line) : lines.toSpliced(at, count);
  }
  if (written === undefined) return;

  const header = (depth: number) => `[${spell(path.slice(0, depth))}]`;
  const under = (depth: number) => {
    const at = lines.findIndex((line) => line.trim().startsWith(header(depth)));
    return at < 0 ? [] : [lines.toSpliced(at + 1, 0, `${spell(path.slice(depth))} = ${written}`)];
  };
  const filled = lines.slice(0, lines.findLastIndex((line) => line.trim()) + 1);
  yield* under(path.length - 1);
  yield [
    ...filled,
    ...(filled.length > 0 ? [''] : []),
    header(path.length - 1),
    `${spell(path.slice(-1))} = ${written}`,
    '',
  ];
  // A table that dotted keys have made can have no header.
  yield* under(path.length - 2);
}

/** Sets one key, or deletes it, so that comments stay. Undefined if no edit of whole lines gives the right settings. */
export function edited(text: string, path: readonly string[], value: unknown): string | undefined {
  const wanted = meaningOf(withValue(parseOr(text) ?? {}, path, value));
  for (const lines of editsOf(text.split('\n'), path, value)) {
    const next = parseOr(lines.join('\n'));
    if (next && isDeepStrictEqual(meaningOf(next), wanted)) return lines.join('\n');
  }
  return undefined;
}

/** Keys with their new values. One that is given `undefined` is deleted. */
export type KeyChanges = readonly (readonly [path: readonly string[], value: unknown])[];

/** Makes all of the changes or none. Only its owner can read the file afterwards, since it may hold keys. */
export async function editToml(file: string, changes: KeyChanges): Promise<void> {
  let text = existsSync(file) ? (await readToml(file, file)).text : '';
  const lineEnd = (text && lineEndOf((await decode(readFileSync(file)))?.text ?? '')) || '\n';
  for (const [path, value] of changes) {
    const next = edited(text, path, value);
    if (next === undefined) {
      const problem = `${path.join('.')} is not on a line of its own in ${file}. Edit the file itself.`;
      throw new HeddleError('invalid_config', problem);
    }
    text = next;
  }
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  replaceFile(file, Buffer.from(text.replaceAll('\n', lineEnd)), { mode: 0o600, keepLinks: false });
}
