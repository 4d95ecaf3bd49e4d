import { isUtf8 } from 'node:buffer';

export interface Encoding {
  readonly name: 'utf-8' | 'utf-16le' | 'utf-16be' | 'windows-1252';
  /** The byte-order mark that the file starts with, or no bytes. */
  readonly mark: Uint8Array;
}

export const UTF8: Encoding = { name: 'utf-8', mark: new Uint8Array() };

const MARKED: readonly Encoding[] = [
  { name: 'utf-8', mark: Uint8Array.of(0xef, 0xbb, 0xbf) },
  { name: 'utf-16le', mark: Uint8Array.of(0xff, 0xfe) },
  { name: 'utf-16be', mark: Uint8Array.of(0xfe, 0xff) },
];

/** How a file's text is stored, or undefined for a binary file. */
export function detectEncoding(bytes: Buffer): Encoding | undefined {
  const marked = MARKED.find(({ mark }) => mark.every((byte, i) => bytes[i] === byte));
  if (marked) return marked;
  if (bytes.subarray(0, 8000).includes(0)) return undefined;
  // UTF-8 with a stray byte in it still has well-formed sequences, which a legacy file rarely does.
  const mostlyUtf8 = () => /[^\p{ASCII}\uFFFD]/u.test(bytes.toString());
  return isUtf8(bytes) || mostlyUtf8() ? UTF8 : { name: 'windows-1252', mark: UTF8.mark };
}

const iconv = async () => (await import('iconv-lite')).default;

/** The text after the mark, with its line ends as they are. */
export async function decode(bytes: Buffer, { name, mark }: Encoding): Promise<string> {
  const body = bytes.subarray(mark.length);
  return name === 'utf-8' ? body.toString() : (await iconv()).decode(body, name, { stripBOM: false });
}

/** The bytes of a text, with no mark. Undefined if the encoding lacks one of its characters. */
export async function encode(text: string, { name }: Encoding): Promise<Buffer | undefined> {
  if (name === 'utf-8') return Buffer.from(text);
  const codec = await iconv();
  const bytes = codec.encode(text, name);
  return codec.decode(bytes, name, { stripBOM: false }) === text ? bytes : undefined;
}

export const toLineFeeds = (text: string): string => text.replace(/\r\n?/g, '\n');

/** The line end that most of a text's lines have, if it has any. */
export function lineEndOf(text: string): string | undefined {
  const counts = new Map<string, number>();
  for (const [end] of text.matchAll(/\r\n?|\n/g)) counts.set(end, (counts.get(end) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0];
}

/** A file's text, whatever its encoding and line ends. Undefined for a binary file. */
export async function decodeText(bytes: Buffer): Promise<string | undefined> {
  const encoding = detectEncoding(bytes);
  return encoding && toLineFeeds(await decode(bytes, encoding));
}
