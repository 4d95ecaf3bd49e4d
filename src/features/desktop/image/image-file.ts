import { readFile, stat } from 'node:fs/promises';
import { HeddleError } from 'heddle/pack';
import sharp from 'sharp';
import { systemCode } from '../../../lib/errors.ts';
import { formatBytes, formatCount } from '../../../lib/format.ts';
import { type Raster, rasterOf, sharpOf } from './raster.ts';

const MAX_BYTES = 30e6;
const MAX_PIXELS = 25e6;

/** sharp is given no other format. It would draw SVG, which can name other files. */
const FORMATS: readonly { name: string; start: RegExp; hasEnd(bytes: Buffer): boolean }[] = [
  { name: 'PNG', start: /^\x89PNG/, hasEnd: (bytes) => bytes.includes('IEND\xaeB`\x82', 0, 'latin1') },
  { name: 'JPEG', start: /^\xff\xd8\xff/, hasEnd: (bytes) => bytes.includes('\xff\xd9', 0, 'latin1') },
  { name: 'GIF', start: /^GIF8[79]a/, hasEnd: (bytes) => bytes.includes('\0;', Math.max(13, bytes.length - 1024)) },
  { name: 'WebP', start: /^RIFF.{4}WEBP/s, hasEnd: (bytes) => bytes.readUInt32LE(4) + 8 <= bytes.length },
];

/** White, or black if all that a transparent picture draws is light, as a logo for a dark page is. */
function backgroundFor({ data }: Raster): string {
  let lightness = 0;
  for (let at = 0; at < data.length; at += 4) {
    const green = data[at + 1] ?? 0;
    const alpha = data[at + 3] ?? 0;
    if (green < 100 && alpha > 200) return 'white';
    lightness += (green - 215) * alpha;
  }
  return lightness > 0 ? 'black' : 'white';
}

async function bytesOf(real: string, shown: string): Promise<Buffer> {
  const stats = await stat(real).catch((error: unknown) => {
    throw ['ENOENT', 'ENOTDIR'].includes(systemCode(error) ?? '')
      ? new HeddleError('not_found', `${shown} does not exist. list_files shows what does.`)
      : error;
  });
  if (!stats.isFile()) throw new HeddleError('not_a_file', `${shown} is not a file. Give the path of an image.`);
  if (stats.size <= MAX_BYTES) return readFile(real);
  const problem = `${shown} is ${formatBytes(stats.size)}, over the limit of ${formatBytes(MAX_BYTES)}`;
  throw new HeddleError('too_large', `${problem}. Make a smaller copy.`);
}

/** Opens an image by its content, upright and opaque. Its size is checked before a pixel is decoded. */
export async function openImage(real: string, shown: string): Promise<Raster> {
  const bytes = await bytesOf(real, shown);
  const format = FORMATS.find(({ start }) => start.test(bytes.toString('latin1', 0, 12)));
  if (!format) {
    const problem =
      bytes.length === 0 ? 'is empty' : 'is not a PNG, JPEG, GIF or WebP image. Convert it, or try read_file';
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
  const { width, height, hasAlpha } = await file.metadata().catch(damaged);
  if (width * height > MAX_PIXELS) {
    const problem = `${shown} has ${width}×${height} pixels, over the limit of ${formatCount(MAX_PIXELS)}`;
    throw new HeddleError('too_large', `${problem}. Make a smaller copy.`);
  }
  const image = await rasterOf(file.ensureAlpha()).catch(damaged);
  return hasAlpha
    ? rasterOf(
        sharpOf(image)
          .flatten({ background: backgroundFor(image) })
          .ensureAlpha(),
      )
    : image;
}
