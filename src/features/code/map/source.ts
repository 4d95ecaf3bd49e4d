import { readFileSync, type Stats, statSync } from 'node:fs';
import { type Context, HeddleError, secretsFrom } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { decodeText } from '../../../lib/decode.ts';
import { messageOf, systemCode } from '../../../lib/errors.ts';

export const MAX_SOURCE_BYTES = 2_000_000;
const EXCERPT_LENGTH = 200;

/** Why one file has no map. A search goes on without it. */
export class Unmappable extends HeddleError {}

function unreadable(error: unknown, { shown }: Source): Unmappable {
  return ['ENOENT', 'ENOTDIR'].includes(systemCode(error) ?? '')
    ? new Unmappable('not_found', `${shown} does not exist. list_files shows what does.`)
    : new Unmappable(
        'unreadable',
        `${shown} cannot be read (${systemCode(error) ?? messageOf(error)}). Check its permissions.`,
      );
}

export interface Source {
  readonly real: string;
  readonly shown: string;
}

export function statOf(source: Source): Stats {
  try {
    return statSync(source.real);
  } catch (error) {
    throw unreadable(error, source);
  }
}

export async function textOf(source: Source): Promise<string> {
  let bytes: Buffer;
  try {
    bytes = readFileSync(source.real);
  } catch (error) {
    throw unreadable(error, source);
  }
  const text = await decodeText(bytes);
  if (text === undefined) throw new Unmappable('binary', `${source.shown} is a binary file. Name a source file.`);
  return text;
}

/** A file's lines, to be quoted. */
export async function linesOf(source: Source, ctx: Context): Promise<string[]> {
  const text = await textOf(source);
  return ((await secretsFrom(ctx))?.hide(text) ?? text).split('\n');
}

/** A long line is cut to the part around the name. */
export function excerpt(lines: readonly string[], line: number, name: string): string {
  const text = lines[line - 1]?.trim() ?? '';
  const start = text.length > EXCERPT_LENGTH ? text.indexOf(name) - EXCERPT_LENGTH / 2 : 0;
  return oneLine(start > 0 ? `…${text.slice(start).toWellFormed()}` : text, EXCERPT_LENGTH);
}
