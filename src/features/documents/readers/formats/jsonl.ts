import type { Block, Document, DocumentFile } from 'heddle/pack';
import { bracketedSpans, parseJson } from '../../../../lib/json.ts';
import { isBlank, textOf } from '../parsing/text.ts';

const isPlain = (value: unknown) => typeof value !== 'object' || value === null;

function fields(value: unknown, path: string): string[] {
  if (value === null || value === '') return [];
  if (isPlain(value)) return [path ? `${path}: ${value}` : String(value)];
  if (Array.isArray(value) && value.every(isPlain)) return fields(value.join(', '), path);
  return Object.entries(value as object).flatMap(([key, inner]) => fields(inner, path ? `${path}.${key}` : key));
}

/** A long identifier would be rounded if it were read as a number. */
const keepDigits = (_key: string, value: unknown, context?: { source?: string }) =>
  typeof value === 'number' ? (context?.source ?? value) : value;

function readable(line: string): string {
  try {
    return fields(JSON.parse(line, keepDigits), '').join('\n').replace(/\r\n?/g, '\n');
  } catch {
    return line;
  }
}

/** The records of a file that is one array, or that has each record over several lines, as `jq` prints them. */
function spreadRecords(text: string): Block[] | undefined {
  if (!/^\s*(\{ *\n|\[\s*\{)/.test(text)) return undefined;
  const isArray = text.trimStart().startsWith('[');
  if (isArray && !Array.isArray(parseJson(text))) return undefined;
  const body = isArray ? text.replace('[', ' ').trimEnd().slice(0, -1) : text;
  const blocks: Block[] = [];
  let [at, line] = [0, 1];
  for (const { start, text: record } of bracketedSpans(body)) {
    const gap = body.slice(at, start);
    if (/[^\s,]/.test(gap) || parseJson(record) === undefined) return undefined;
    const first = line + gap.split('\n').length - 1;
    [at, line] = [start + record.length, first + record.split('\n').length - 1];
    blocks.push({ text: readable(record), alone: true, lines: [first, line] });
  }
  return body.slice(at).trim() === '' ? blocks.filter((block) => block.text) : undefined;
}

export default async function readJsonLines({ bytes }: DocumentFile): Promise<Document> {
  const whole = await textOf(bytes);
  const spread = spreadRecords(whole);
  if (spread) return { blocks: spread };
  const blocks = whole.split('\n').flatMap((line, index): Block[] => {
    const text = isBlank(line) ? '' : readable(line);
    return text ? [{ text, alone: true, lines: [index + 1, index + 1] }] : [];
  });
  return { blocks };
}
