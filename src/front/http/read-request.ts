import type { IncomingMessage } from 'node:http';
import { HeddleError, isTable, messageOf, type Table } from '../../kernel/index.ts';
import { decodeText } from '../../lib/decode.ts';
import { formatBytes } from '../../lib/format.ts';
import { suggest } from '../../lib/suggest.ts';
import type { JsonSchema } from '../../protocol/index.ts';

const MAX_BYTES = 8_000_000;

const invalid = (problem: string) => new HeddleError('invalid_input', problem);

async function readBytes(incoming: IncomingMessage): Promise<Buffer> {
  const refuseOver = (size: number) => {
    if (size > MAX_BYTES)
      throw new HeddleError('too_large', `The body is over the limit of ${formatBytes(MAX_BYTES)}.`);
  };
  refuseOver(Number(incoming.headers['content-length']));
  const chunks: Buffer[] = [];
  let size = 0;
  // The connection must outlive the loop, to carry the refusal.
  for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    refuseOver(size);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** No body is an empty object. */
export async function readBody(incoming: IncomingMessage): Promise<Table> {
  const text = await decodeText(await readBytes(incoming));
  if (text === undefined) throw invalid('The body is binary data. Send a JSON object.');
  let body: unknown;
  try {
    body = JSON.parse(text.trim() || '{}');
  } catch (error) {
    throw invalid(`The body is not JSON: ${messageOf(error)}.`);
  }
  if (isTable(body)) return body;
  throw invalid('The body must be a JSON object.');
}

export function wholeNumber(name: string, text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw invalid(`"${name}" must be a whole number.`);
}

function fromText(name: string, text: string, { type }: JsonSchema): unknown {
  if (type === 'integer') return wholeNumber(name, text);
  if (type !== 'boolean') return text;
  if (/^(true|1|false|0|)$/i.test(text)) return !/^(false|0)$/i.test(text);
  throw invalid(`"${name}" must be true or false.`);
}

export function readQuery(
  query: Readonly<Record<string, string | undefined>>,
  schemas: ReadonlyMap<string, JsonSchema>,
): Table {
  const values = Object.entries(query).map(([name, text = '']) => {
    const schema = schemas.get(name);
    if (schema) return [name, fromText(name, text, schema)];
    const advice = schemas.size > 0 ? suggest(name, [...schemas.keys()]) : 'This route takes none.';
    throw invalid(`Unknown query parameter "${name}". ${advice}`);
  });
  return Object.fromEntries(values);
}
