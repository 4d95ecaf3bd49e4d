import { declaredEncoding, decode, encodingOfLabel } from '../../../../lib/decode.ts';
import { toLineFeeds } from '../../../../lib/line-ends.ts';
import { fault } from './fault.ts';

/** `label` is the encoding that a server or the file itself names. */
export async function textOf(bytes: Uint8Array, label?: string): Promise<string> {
  // A stray zero, as a crash leaves in a log, is no reason to lose a document.
  const decoded = await decode(bytes, await encodingOfLabel(label), 1);
  if (decoded) return toLineFeeds(decoded.text.replaceAll('\0', ''));
  throw fault('binary', 'It is a binary file, not text. If it is a document, give it the extension of its format.');
}

/** HTML or XML. What its server says of its encoding counts before what it says itself. */
export async function markupOf(bytes: Uint8Array, served?: string): Promise<string> {
  return textOf(bytes, (await encodingOfLabel(served)) ?? (await declaredEncoding(bytes)));
}
