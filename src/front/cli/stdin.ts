import { addAbortSignal } from 'node:stream';
import { HeddleError } from '../../kernel/index.ts';
import { decode, detectEncoding } from '../../text/encoding.ts';
import { formatBytes } from '../../text/format.ts';

const MOST_BYTES = 20_000_000;

export async function readStdin(signal: AbortSignal): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of addAbortSignal(signal, process.stdin)) {
    size += chunk.length;
    if (size > MOST_BYTES)
      throw new HeddleError('invalid_input', `The input is over the limit of ${formatBytes(MOST_BYTES)}.`);
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  const encoding = detectEncoding(bytes);
  if (!encoding) throw new HeddleError('invalid_input', 'The input is binary data, and text is needed.');
  return decode(bytes, encoding);
}
