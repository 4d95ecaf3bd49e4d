import { type Context, outputLimitOf } from 'heddle/pack';
import { fitting } from '../tool.ts';

export interface Entry {
  readonly path: string;
  readonly line: number;
  /** The source line, or for an import the module that it names. */
  readonly text: string;
  /** This and the fields below are for definitions only. */
  readonly name?: string;
  readonly kind?: string;
  readonly endLine?: number;
  /** The class, type or function that holds it. */
  readonly owner?: string;
  /** How many definitions enclose it. */
  readonly depth?: number;
}

export interface Report {
  readonly find: 'definitions' | 'uses' | 'imports' | 'outline';
  readonly entries: readonly Entry[];
  /** What the entries leave out. */
  readonly notes: readonly string[];
  /** How many files had to be parsed, because the cache could not answer for them. */
  readonly parsed: number;
}

const ROOM_FOR_NOTES = 500;

function asLine(find: Report['find'], { path, line, endLine = line, text, owner, depth = 0 }: Entry): string {
  const lines = endLine > line ? `${line}-${endLine}` : line;
  if (find === 'imports' || find === 'outline') return `${'  '.repeat(depth)}${lines}: ${text}`;
  return `${path}:${lines}: ${owner ? `(in ${owner}) ` : ''}${text}`;
}

export const show = ({ find, entries, notes }: Report): string =>
  [...entries.map((entry) => asLine(find, entry)), ...notes.map((note) => `[${note}]`)].join('\n');

/** The first entries, as many as the caller has room for. */
export function fittingEntries(ctx: Context, find: Report['find'], entries: readonly Entry[]): readonly Entry[] {
  const lines = entries.map((entry) => asLine(find, entry));
  return entries.slice(0, fitting(lines, outputLimitOf(ctx) - ROOM_FOR_NOTES));
}
