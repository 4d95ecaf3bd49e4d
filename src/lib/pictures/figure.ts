// This loads sharp, so import it lazily.
import sharp from 'sharp';
import { decodePicture } from './decode.ts';
import { formatOf } from './formats.ts';

const MIN_SIDE = 100;
const MIN_PIXELS = 60_000;
const LIMITS = { maxPixels: 100e6, maxSide: 1568 };
const MAX_PNG_BYTES = 1.2e6;

/** Whether a document's picture is too small to say much, as a logo, an icon or a rule is. */
export async function isDecoration(bytes: Buffer): Promise<boolean> {
  if (!formatOf(bytes)) throw new Error('It is not a PNG, JPEG, GIF or WebP image.');
  const { width, height } = await sharp(bytes, { limitInputPixels: false }).metadata();
  return Math.min(width, height) < MIN_SIDE || width * height < MIN_PIXELS;
}

/** A document's picture in a size and a format that every provider takes. */
export async function forModel(bytes: Buffer, name: string) {
  const { data, width, height } = (await decodePicture(bytes, name, LIMITS)).pixels;
  const image = () => sharp(data, { raw: { width, height, channels: 4 } }).removeAlpha();
  const png = await image().png().toBuffer();
  if (png.length <= MAX_PNG_BYTES) return { mediaType: 'image/png', bytes: png } as const;
  return { mediaType: 'image/jpeg', bytes: await image().jpeg().toBuffer() } as const;
}
