import { existsSync } from 'node:fs';
import { posix } from 'node:path';
import { type Command, type Context, readPicture, vetoOf, Workspace } from 'heddle/pack';
import { messageOf } from '../../../../lib/errors.ts';
import { formatOf } from '../../../../lib/pictures/formats.ts';

const MAX_PICTURES = 100;
/** Enough to print well across a page. */
const MAX_PIXELS = 2400;

export interface LoadedPicture {
  readonly type: 'png' | 'jpg';
  readonly data: Buffer;
  /** Its own size on a screen. */
  readonly width: number;
  readonly height: number;
}

/** Drawn from memory, an SVG has no folder to load from. One that tries would come out with holes in it. */
const NAMES_A_FILE = /href\s*=\s*["'](?!#|data:image\/(?:png|jpeg))|url\(\s*(?!["']?#)|@import|<!ENTITY|XInclude/i;

async function convert(bytes: Buffer): Promise<LoadedPicture> {
  const format = formatOf(bytes)?.name;
  if (!format) {
    const text = bytes.toString();
    if (!/^\s*<[^\0]*<\/svg>\s*$/.test(text)) throw new Error('It is not a PNG, JPEG, GIF, WebP or SVG.');
    // A DTD's address and those in metadata are never loaded, and plotting libraries write both.
    if (NAMES_A_FILE.test(text)) throw new Error('It is an SVG that refers to other files.');
  }
  const { default: sharp } = await import('sharp');
  const { width, height } = (await sharp(bytes).metadata()).autoOrient;
  const density = Math.max(1, 72 * Math.min(3, MAX_PIXELS / Math.max(width, height)));
  const image = sharp(bytes, format ? {} : { density })
    .autoOrient()
    .resize(MAX_PIXELS, MAX_PIXELS, { fit: 'inside', withoutEnlargement: true });
  const type = format === 'JPEG' ? 'jpg' : 'png';
  return { type, width, height, data: await (type === 'jpg' ? image.jpeg({ quality: 90 }) : image.png()).toBuffer() };
}

async function load(address: string, folder: string, ctx: Context): Promise<LoadedPicture> {
  const [, inline] = /^data:image\/[\w+]+;base64,(.*)/s.exec(address) ?? [];
  if (inline) return convert(Buffer.from(inline, 'base64'));
  if (/^(?:[a-z][a-z\d+.-]+:|\/\/)/i.test(address))
    throw new Error('Addresses are never fetched. Save it in the workspace first.');
  const named = address.replace(/(?:%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
  const beside = posix.join(folder, named);
  const isBeside = !posix.isAbsolute(named) && existsSync((await ctx.require(Workspace)).resolve(beside, 'read'));
  const path = isBeside ? beside : named;
  // The call's own paths do not name the picture, so a rule against reading it has not been asked yet.
  const command = ctx.command('read_file') as Command | undefined;
  const veto =
    command && (await vetoOf({ command, input: { path }, permissions: ['read'], partOf: 'write_docx' }, ctx));
  if (veto) throw new Error(veto.reason);
  return convert((await readPicture(path, ctx)).bytes);
}

/** Each picture by its address, or why it cannot be had. A path starts from `folder`, or else from the workspace. */
export async function loadPictures(addresses: readonly string[], folder: string, ctx: Context) {
  const pictures = new Map<string, LoadedPicture | string>();
  for (const address of new Set(addresses)) {
    const loading = pictures.size < MAX_PICTURES && load(address, folder, ctx).catch(messageOf);
    pictures.set(address, (await loading) || `A document takes at most ${MAX_PICTURES} pictures.`);
  }
  return pictures;
}
