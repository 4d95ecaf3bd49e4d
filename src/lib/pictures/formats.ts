import { readFile, stat } from 'node:fs/promises';
import { HeddleError, systemCode } from '../errors.ts';
import { formatBytes } from '../format.ts';

export const MAX_PICTURE_BYTES = 30e6;

/** sharp is given no other format. It would draw SVG, which can name other files. */
const FORMATS = [
  {
    name: 'PNG',
    mediaType: 'image/png',
    start: /^\x89PNG/,
    hasEnd: (bytes: Buffer) => bytes.includes('IEND\xaeB`\x82', 0, 'latin1'),
  },
  {
    name: 'JPEG',
    mediaType: 'image/jpeg',
    start: /^\xff\xd8\xff/,
    hasEnd: (bytes: Buffer) => bytes.includes('\xff\xd9', 0, 'latin1'),
  },
  {
    name: 'GIF',
    mediaType: 'image/gif',
    start: /^GIF8[79]a/,
    hasEnd: (bytes: Buffer) => bytes.includes('\0;', Math.max(13, bytes.length - 1024)),
  },
  {
    name: 'WebP',
    mediaType: 'image/webp',
    start: /^RIFF.{4}WEBP/s,
    hasEnd: (bytes: Buffer) => bytes.readUInt32LE(4) + 8 <= bytes.length,
  },
] as const;

export const formatOf = (bytes: Buffer) => FORMATS.find(({ start }) => start.test(bytes.toString('latin1', 0, 12)));

export const isPictureName = (path: string): boolean => /\.(png|jpe?g|gif|webp)$/i.test(path);

export function checkPictureSize(size: number, shown: string): void {
  if (size <= MAX_PICTURE_BYTES) return;
  const problem = `${shown} is ${formatBytes(size)}, over the limit of ${formatBytes(MAX_PICTURE_BYTES)}`;
  throw new HeddleError('too_large', `${problem}. Make a smaller copy.`);
}

export async function readPictureFile(real: string, shown: string): Promise<Buffer> {
  const stats = await stat(real).catch((error: unknown) => {
    throw ['ENOENT', 'ENOTDIR'].includes(systemCode(error) ?? '')
      ? new HeddleError('not_found', `${shown} does not exist. list_files shows what does.`)
      : error;
  });
  if (!stats.isFile()) throw new HeddleError('not_a_file', `${shown} is not a file. Give the path of an image.`);
  checkPictureSize(stats.size, shown);
  return readFile(real);
}
