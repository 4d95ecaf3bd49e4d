// This loads sharp, so import it lazily.
import sharp from 'sharp';
import { type Decoded, decodePicture } from '../../lib/pictures/decode.ts';
import type { Picture, PictureSize } from '../../protocol/index.ts';
import { MAX_SENT_BYTES, MAX_SIDE } from './limits.ts';

/** A picture that every provider takes. */
export interface Prepared extends Picture {
  readonly size: PictureSize;
  readonly trueSize: PictureSize;
}

const MAX_PIXELS = 100e6;
const QUALITY = 85;
const SHRINK = 0.8;

/** A PNG keeps text sharp. What is too heavy for one is a JPEG, of fewer pixels only if it must be. */
async function encode({ data, width, height }: Decoded['pixels'], isPhoto: boolean) {
  const image = () => sharp(data, { raw: { width, height, channels: 4 } }).removeAlpha();
  const png = isPhoto ? undefined : await image().png().toBuffer();
  if (png && png.length <= MAX_SENT_BYTES)
    return { mediaType: 'image/png', bytes: png, size: { width, height } } as const;
  for (let factor = 1; ; factor *= SHRINK) {
    const size = { width: Math.ceil(width * factor), height: Math.ceil(height * factor) };
    const bytes = await image().resize(size).jpeg({ quality: QUALITY }).toBuffer();
    if (bytes.length <= MAX_SENT_BYTES) return { mediaType: 'image/jpeg', bytes, size } as const;
  }
}

/** Checks a picture's file, and changes it only if it must. Throws with the cause if it is no usable picture. */
export async function preparePicture(given: Uint8Array, name: string): Promise<Prepared> {
  const bytes = Buffer.from(given.buffer, given.byteOffset, given.length);
  const limits = { maxPixels: MAX_PIXELS, maxSide: MAX_SIDE };
  const { pixels, metadata, wasTransparent } = await decodePicture(bytes, name, limits);
  const { format, exif, space, autoOrient: trueSize } = metadata;
  const fits = Math.max(trueSize.width, trueSize.height) <= MAX_SIDE && bytes.length <= MAX_SENT_BYTES;
  // Providers ignore the rotation in EXIF, which may also tell where a photo was taken. Local servers take no GIF or WebP.
  const isPlain = !exif && !wasTransparent && (space === 'srgb' || space === 'b-w');
  if (fits && isPlain && (format === 'png' || format === 'jpeg'))
    return { mediaType: `image/${format}`, bytes, size: trueSize, trueSize };
  return { ...(await encode(pixels, format === 'jpeg')), trueSize };
}
