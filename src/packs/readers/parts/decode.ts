import { decode, detectEncoding, toLineFeeds } from '../../../text/encoding.ts';
import { fault } from './fault.ts';

export const toBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** A file's text and its encoding, or undefined for a binary file. `declared` is what the file says of itself. */
export async function decodeAny(data: Uint8Array, declared?: string) {
  const bytes = toBuffer(data);
  const plain = detectEncoding(bytes);
  if (!plain) return undefined;
  return { text: toLineFeeds(await decode(bytes, plain)), encoding: declared ?? plain.name };
}

export async function textOf(bytes: Uint8Array, declared?: string): Promise<string> {
  const decoded = await decodeAny(bytes, declared);
  if (decoded) return decoded.text;
  throw fault('binary', 'It is a binary file, not text. If it is a document, give it the extension of its format.');
}
