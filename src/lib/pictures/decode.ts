// This loads sharp, so import it lazily.
import sharp, { type Metadata } from 'sharp';
import { HeddleError } from '../errors.ts';
import { formatCount } from '../format.ts';
import { checkPictureSize, formatOf } from './formats.ts';

export interface Decoded {
  /** Upright and opaque, with four bytes for each. */
  readonly pixels: { readonly width: number; readonly height: number; readonly data: Buffer };
  readonly metadata: Metadata;
  readonly wasTransparent: boolean;
}

/** White, or black if all that a transparent picture draws is light, as a logo for a dark page is. */
function backgroundFor(data: Buffer): string {
  let lightness = 0;
  for (let at = 0; at < data.length; at += 4) {
    const green = data[at + 1] ?? 0;
    const alpha = data[at + 3] ?? 0;
    if (green < 100 && alpha > 200) return 'white';
    lightness += (green - 215) * alpha;
  }
  return lightness > 0 ? 'black' : 'white';
}

function isTransparent(data: Buffer): boolean {
  for (let at = 3; at < data.length; at += 4) if (data[at] !== 255) return true;
  return false;
}

/** Opens a picture by its content, scaled down to any `maxSide`. Its size is checked before a pixel is decoded. */
export async function decodePicture(
  bytes: Buffer,
  shown: string,
  { maxPixels, maxSide }: { maxPixels: number; maxSide?: number },
): Promise<Decoded> {
  checkPictureSize(bytes.length, shown);
  const format = formatOf(bytes);
  if (!format) {
    const problem = bytes.length === 0 ? 'is empty' : 'is not a PNG, JPEG, GIF or WebP image. Convert it to one';
    throw new HeddleError('unsupported', `${shown} ${problem}.`);
  }
  const refuse = (cause: string): never => {
    const problem = `${shown} is a ${format.name} that cannot be read: ${cause}`;
    throw new HeddleError('damaged', `${problem}. Save or export it again.`);
  };
  const damaged = () => refuse('its data is damaged');
  if (!format.hasEnd(bytes)) refuse('it is cut off');

  // A mere warning, such as of the stray bytes that some cameras leave, does not keep a viewer from showing it.
  const file = sharp(bytes, { autoOrient: true, failOn: 'error', limitInputPixels: false });
  const metadata = await file.metadata().catch(damaged);
  if (metadata.width * metadata.height > maxPixels) {
    const problem = `${shown} has ${metadata.width}×${metadata.height} pixels, over the limit of ${formatCount(maxPixels)}`;
    throw new HeddleError('too_large', `${problem}. Make a smaller copy.`);
  }
  if (maxSide) file.resize(maxSide, maxSide, { fit: 'inside', withoutEnlargement: true });
  const { data, info } = await file.ensureAlpha().raw().toBuffer({ resolveWithObject: true }).catch(damaged);
  const { width, height } = info;
  const wasTransparent = metadata.hasAlpha && isTransparent(data);
  const opaque = wasTransparent
    ? await sharp(data, { raw: { width, height, channels: 4 } })
        .flatten({ background: backgroundFor(data) })
        .ensureAlpha()
        .raw()
        .toBuffer()
    : data;
  return { pixels: { width, height, data: opaque }, metadata, wasTransparent };
}
