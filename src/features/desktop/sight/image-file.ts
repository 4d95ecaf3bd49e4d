import { readFile, stat } from 'node:fs/promises';
import { HeddleError, type Picture } from 'heddle/pack';
import { messageOf, systemCode } from '../../../lib/errors.ts';
import { formatBytes, formatCount } from '../../../lib/format.ts';
import type { Raster } from '../raster.ts';
import { decodeJpeg, sizeOfJpeg } from './jpeg.ts';
import { decodePng } from './png.ts';

const MAX_BYTES = 30e6;
const MAX_PIXELS = 25e6;
/** Anthropic's limits, which are the tightest: 5 MB in base64, and 8,000 pixels a side. */
const PASSED_ON = { bytes: 3.7e6, side: 8000 };

/** A picture that Heddle has no decoder for, and passes on as it is. */
export interface Sealed extends Picture {
  readonly width: number;
  readonly height: number;
}

interface Format {
  readonly name: string;
  readonly mediaType: Picture['mediaType'];
  readonly opening: RegExp;
  size(bytes: Buffer): [width: number, height: number];
  decode?(bytes: Buffer): Raster | Promise<Raster>;
}

function sizeOfWebp(bytes: Buffer): [number, number] {
  if (bytes.readUInt32LE(4) + 8 > bytes.length) throw new Error('it is cut off');
  const kind = bytes.toString('latin1', 12, 16);
  if (kind === 'VP8X') return [bytes.readUIntLE(24, 3) + 1, bytes.readUIntLE(27, 3) + 1];
  if (kind === 'VP8 ') return [bytes.readUInt16LE(26) & 0x3fff, bytes.readUInt16LE(28) & 0x3fff];
  if (kind !== 'VP8L') throw new Error('it holds no picture');
  const bits = bytes.readUInt32LE(21);
  return [(bits & 0x3fff) + 1, ((bits >> 14) & 0x3fff) + 1];
}

function sizeOfGif(bytes: Buffer): [number, number] {
  if (!bytes.includes('\0;', Math.max(13, bytes.length - 1024))) throw new Error('it is cut off');
  return [bytes.readUInt16LE(6), bytes.readUInt16LE(8)];
}

const FORMATS: readonly Format[] = [
  {
    name: 'PNG',
    mediaType: 'image/png',
    opening: /^\x89PNG/,
    size: (bytes) => [bytes.readUInt32BE(16), bytes.readUInt32BE(20)],
    decode: decodePng,
  },
  { name: 'JPEG', mediaType: 'image/jpeg', opening: /^\xff\xd8\xff/, size: sizeOfJpeg, decode: decodeJpeg },
  { name: 'GIF', mediaType: 'image/gif', opening: /^GIF8[79]a/, size: sizeOfGif },
  { name: 'WebP', mediaType: 'image/webp', opening: /^RIFF.{4}WEBP/s, size: sizeOfWebp },
];

/** Lays a picture on white, or on black if what it draws is light, as a logo for a dark page is. */
function flatten(image: Raster): Raster {
  const { data } = image;
  let light = 0;
  for (let at = 0; at < data.length; at += 4) light += ((data[at + 1] ?? 0) - 215) * (data[at + 3] ?? 0);
  const isInk = data.some((value, at) => at % 4 === 1 && value < 100 && (data[at + 2] ?? 0) > 200);
  const ground = light > 0 && !isInk ? 0 : 255;
  for (let at = 0; at < data.length; at += 4) {
    const alpha = (data[at + 3] ?? 0) / 255;
    if (alpha < 1) for (let i = at; i < at + 3; i++) data[i] = (data[i] ?? 0) * alpha + ground * (1 - alpha);
    data[at + 3] = 255;
  }
  return image;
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

/** Opens an image by its content. Its size is checked before a pixel is decoded. */
export async function openImage(real: string, shown: string): Promise<Raster | Sealed> {
  const bytes = await bytesOf(real, shown);
  const format = FORMATS.find(({ opening }) => opening.test(bytes.toString('latin1', 0, 12)));
  if (!format) {
    const problem =
      bytes.length === 0 ? 'is empty' : 'is not a PNG, JPEG, GIF or WebP image. Convert it, or try read_file';
    throw new HeddleError('unsupported', `${shown} ${problem}.`);
  }
  const { name, mediaType, decode } = format;
  try {
    const [width, height] = format.size(bytes);
    if (width * height === 0) throw new Error('it has no pixels');
    if (width * height > MAX_PIXELS) {
      const problem = `${shown} has ${width}×${height} pixels, over the limit of ${formatCount(MAX_PIXELS)}`;
      throw new HeddleError('too_large', `${problem}. Make a smaller copy.`);
    }
    if (decode) return flatten(await decode(bytes));
    if (bytes.length <= PASSED_ON.bytes && Math.max(width, height) <= PASSED_ON.side)
      return { mediaType, bytes, width, height };
    const limits = `${PASSED_ON.bytes / 1e6} MB and ${formatCount(PASSED_ON.side)} pixels a side`;
    throw new HeddleError(
      'too_large',
      `${shown} is over the limits for a ${name}, ${limits}. Convert it to PNG or JPEG.`,
    );
  } catch (error) {
    if (error instanceof HeddleError) throw error;
    const code = systemCode(error) ?? '';
    const cause = /OUT_OF_(RANGE|BOUNDS)/.test(code)
      ? 'it is cut off'
      : code === 'ERR_BUFFER_TOO_LARGE'
        ? 'it holds more pixels than it declares'
        : messageOf(error);
    throw new HeddleError('damaged', `${shown} is a ${name} that cannot be read: ${cause}. Save or export it again.`);
  }
}
