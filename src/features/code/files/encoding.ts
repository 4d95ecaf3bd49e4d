import { isAscii } from 'node:buffer';
import { HeddleError } from 'heddle/pack';
import * as z from 'zod';
import { type Decoded, declaredEncoding, decode, encode, isEncoding } from '../../../lib/decode.ts';

const MARKUP = /\.(x?html?|xml|xsd|xslt?|svg)$/i;

export const encodingInput = () => z.string().max(40).optional().describe('Only to settle a guessed one');

/** The `encoding` argument as a name that can be used. Some models send "" for an argument that they do not need. */
export async function checkedEncoding(given: string | undefined): Promise<string | undefined> {
  const name = given?.trim().toLowerCase();
  if (!name) return undefined;
  if (/^utf[-_]?8$/.test(name)) return 'utf-8';
  if (await isEncoding(name)) return name;
  const advice = 'Use a name such as utf-8, utf-16le, windows-1252, windows-1251, shift_jis or gbk.';
  throw new HeddleError('invalid_input', `"${given}" is not a known encoding. ${advice}`);
}

/** A file's text. What markup declares is used, but only `given` settles it, since a declaration is often left stale. */
export async function decodeFile(bytes: Buffer, path: string, given?: string): Promise<Decoded | undefined> {
  const stated = given ?? (MARKUP.test(path) ? await declaredEncoding(bytes) : undefined);
  const decoded = await decode(bytes, stated);
  if (!decoded || !stated || decoded.hasBom) return decoded;
  // ASCII reads as UTF-8, but what is added to it must be in the encoding that the file is meant to have.
  if (stated !== 'utf-8' && isAscii(bytes) && (await encode(decoded.text, stated))?.equals(bytes))
    return { ...decoded, encoding: stated, isGuessed: !given };
  const isUtf8Text = decoded.encoding === 'utf-8' && Buffer.from(decoded.text).equals(bytes);
  return { ...decoded, isGuessed: !given && !isUtf8Text };
}

/** The bytes for the text of an argument. A wrong guess would store other letters, and only ASCII is safe from that. */
export async function encodeArgument(
  argument: string,
  text: string,
  { shown, encoding, isGuessed }: { shown: string; encoding: string; isGuessed?: boolean },
): Promise<Buffer> {
  if (isGuessed && /\P{ASCII}/u.test(text)) {
    const problem = `The encoding of ${shown} is only a guess (${encoding}), and "${argument}" is not all ASCII`;
    const advice = `Give "encoding": ${encoding} if the file reads right in that, or else the one in which it does.`;
    throw new HeddleError('encoding', `${problem}, so nothing was written. ${advice}`);
  }
  const bytes = await encode(text, encoding);
  if (bytes) return bytes;
  const problem = `${shown} is in ${encoding}, which lacks a character in "${argument}", so nothing was written`;
  const advice = 'Use other characters, or convert the file: write_file with "encoding" set to utf-8.';
  throw new HeddleError('encoding', `${problem}. ${advice}`);
}
