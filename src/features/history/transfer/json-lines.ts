import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import { addAbortSignal } from 'node:stream';
import { type Context, HeddleError, isTable } from 'heddle/pack';
import { decodeText } from '../../../lib/decode.ts';
import { messageOf, systemCode } from '../../../lib/errors.ts';
import { formatBytes, formatCount } from '../../../lib/format.ts';
import { MAX_JSON_DEPTH, parseJson } from '../../../lib/json.ts';
import { expandHome } from '../../../lib/paths.ts';

export const MAX_BYTES = 200_000_000;

const MAX_LINES = 2_000_000;

const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

export interface Line {
  readonly value: Readonly<Record<string, unknown>>;
  readonly number: number;
  /** Refuses the whole file for a fault in this line. */
  refuse(problem: string): never;
}

export function refuse(where: string, problem: string): never {
  throw new HeddleError('invalid_input', `${where}: ${problem} Nothing was imported.`);
}

export const nameOf = (file: string): string => (file === '-' ? 'stdin' : file);

async function readBytes(file: string, ctx: Context): Promise<Buffer> {
  const stream = file === '-' ? process.stdin : createReadStream(resolve(ctx.cwd, expandHome(file)));
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of addAbortSignal(ctx.signal, stream)) {
      size += chunk.length;
      if (size > MAX_BYTES) throw new Error(`it is over the limit of ${formatBytes(MAX_BYTES)}`);
      chunks.push(chunk);
    }
  } catch (error) {
    refuse(nameOf(file), `${CAUSES[systemCode(error) ?? ''] ?? messageOf(error)}.`);
  }
  return Buffer.concat(chunks);
}

/** The objects of a JSON Lines file, of which there is at least one. "-" is stdin. */
export async function readLines(file: string, ctx: Context): Promise<[Line, ...Line[]]> {
  const text = (await decodeText(await readBytes(file, ctx))) ?? refuse(nameOf(file), 'it is binary, not JSON Lines.');
  const sources = text.trimEnd().split('\n', MAX_LINES + 1);
  if (sources.length > MAX_LINES) refuse(nameOf(file), `it has over ${formatCount(MAX_LINES)} lines. Split it.`);
  const [first, ...rest] = sources.flatMap((source, index): Line[] => {
    if (!source.trim()) return [];
    const refuseLine = (problem: string) => refuse(`${nameOf(file)} line ${index + 1}`, problem);
    const value = parseJson(source.trim());
    if (source.trimStart().startsWith('['))
      refuseLine(`it begins an array, and JSON Lines has one object on each line. jq -c '.[]' converts it.`);
    return isTable(value)
      ? [{ value, number: index + 1, refuse: refuseLine }]
      : refuseLine(
          `it is not a JSON object, or is nested over ${MAX_JSON_DEPTH} deep. Mend or remove it, or check whether the file was cut off.`,
        );
  });
  return first ? [first, ...rest] : refuse(nameOf(file), 'it is empty.');
}
