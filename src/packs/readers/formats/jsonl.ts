import type { Block, Document, DocumentFile } from '../../../contracts/index.ts';
import { textOf } from '../parts/decode.ts';
import { isBlank } from '../parts/lines.ts';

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

export default async function readJsonLines({ bytes }: DocumentFile): Promise<Document> {
  const blocks = (await textOf(bytes)).split('\n').flatMap((line, index): Block[] => {
    const text = isBlank(line) ? '' : readable(line);
    return text ? [{ text, alone: true, lines: [index + 1, index + 1] }] : [];
  });
  return { blocks };
}
