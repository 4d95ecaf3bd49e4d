import { isUtf8 } from 'node:buffer';
import { toLineFeeds } from './line-ends.ts';

export const BOM = '\uFEFF';

/** As git has it, zeros this near the start of a file make it binary. */
const BINARY_WITHIN = 8000;
/** chardet takes 0.4 s for each megabyte. */
const SAMPLE_BYTES = 32_000;

export interface Decoded {
  /** Without the byte-order mark, and with its line ends as they are. */
  readonly text: string;
  /** In lower case. */
  readonly encoding: string;
  readonly hasBom: boolean;
  /** Neither the bytes nor the caller settled the encoding. */
  readonly isGuessed: boolean;
}

const iconv = async () => (await import('iconv-lite')).default;

export const toBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

const zerosIn = (text: string) => text.slice(0, BINARY_WITHIN).split('\0').length - 1;

const withoutBom = (text: string) => (text.startsWith(BOM) ? text.slice(1) : text);

/**
 * The one place where bytes become text. Valid UTF-8 and a byte-order mark speak for themselves. Anything else is in
 * the `stated` encoding, or else in chardet's best guess. Undefined for binary data, which has over `maxZeros` zeros.
 */
export async function decode(data: Uint8Array, stated?: string, maxZeros = 0): Promise<Decoded | undefined> {
  const bytes = toBuffer(data);
  const hasZeros = zerosIn(bytes.toString('latin1', 0, BINARY_WITHIN)) > maxZeros;
  if (!hasZeros && isUtf8(bytes)) {
    const text = bytes.toString();
    return { text: withoutBom(text), encoding: 'utf-8', hasBom: text.startsWith(BOM), isGuessed: false };
  }
  const [{ default: chardet }, codec] = await Promise.all([import('chardet'), iconv()]);
  // ASCII reads the same in every encoding, so the sample is taken where it ends.
  const start = Math.max(0, bytes.findIndex((byte) => byte > 127) - 1000);
  const guesses = chardet.analyse(bytes.subarray(start, start + SAMPLE_BYTES)).map(({ name }) => name);
  const isMarked = (name: string) => codec.decode(bytes.subarray(0, 4), name, { stripBOM: false }).startsWith(BOM);
  // Of a few bytes, chardet says "ASCII" or "UTF-32", which they cannot be.
  const guess =
    guesses.find((name) => codec.encodingExists(name) && (!/^(ASCII|UTF-32)/.test(name) || isMarked(name))) ??
    'windows-1252';
  const hasBom = isMarked(guess);
  const encoding = ((!hasBom && stated) || guess).toLowerCase();
  const isGuessed = !hasBom && !stated;
  if (hasZeros && isGuessed) return undefined;
  const text = codec.decode(bytes, encoding);
  return zerosIn(text) > maxZeros ? undefined : { text, encoding, hasBom, isGuessed };
}

/** A file's text, with "\n" for every line end. Undefined for binary data. */
export async function decodeText(bytes: Uint8Array, stated?: string): Promise<string | undefined> {
  const decoded = await decode(bytes, stated);
  return decoded && toLineFeeds(decoded.text);
}

/** The bytes of a text. Undefined if the encoding lacks one of its characters. */
export async function encode(text: string, encoding: string): Promise<Buffer | undefined> {
  if (encoding === 'utf-8') return Buffer.from(text);
  const codec = await iconv();
  const bytes = codec.encode(text, encoding);
  return withoutBom(codec.decode(bytes, encoding, { stripBOM: false })) === withoutBom(text) ? bytes : undefined;
}

/** iconv-lite also has names such as "base64", which cannot hold text. */
export async function isEncoding(name: string): Promise<boolean> {
  return (await iconv()).encodingExists(name) && (await encode('a b', name)) !== undefined;
}

/** The encoding that a label of the web stands for, where "latin1" means Windows-1252. Undefined for an unknown one. */
export async function encodingOfLabel(label: string | undefined): Promise<string | undefined> {
  if (!label) return undefined;
  try {
    const { encoding } = new TextDecoder(label);
    return encoding === 'utf-8' || (await isEncoding(encoding)) ? encoding : undefined;
  } catch {
    return undefined;
  }
}

/** The encoding that HTML names in a meta tag, or XML in its declaration. */
export function declaredEncoding(markup: Uint8Array): Promise<string | undefined> {
  const start = toBuffer(markup).toString('latin1', 0, 4000);
  return encodingOfLabel(/<(?:meta[^<>]*charset|\?xml[^<>]*encoding)\s*=\s*["']?([\w-]+)/i.exec(start)?.[1]);
}
