import { addAbortSignal } from 'node:stream';
import { HeddleError } from '../../kernel/index.ts';
import { decodeText } from '../../text/encoding.ts';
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
  const text = await decodeText(Buffer.concat(chunks));
  if (text === undefined) throw new HeddleError('invalid_input', 'The input is binary data, and text is needed.');
  return text;
}
