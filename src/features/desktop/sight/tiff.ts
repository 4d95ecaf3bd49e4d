import type { Grey } from './pixels.ts';

const HEADER = Buffer.from('II*\0\x08\0\0\0', 'latin1');
const LONG = 4;
const DIRECTORY_BYTES = 2 + 8 * 12 + 4;

/** TIFF is the one form in which a single Tesseract process takes many pages on its input. */
export function toTiff(pages: readonly Grey[]): Buffer {
  let offset = HEADER.length;
  const parts = pages.flatMap(({ width, height, data }, index) => {
    const start = offset + DIRECTORY_BYTES;
    const padding = Buffer.alloc(data.length % 2);
    offset = start + data.length + padding.length;
    // The size, 8 bits a pixel, no compression, zero for black, and the place, rows and bytes of the only strip.
    const tags = { 256: width, 257: height, 258: 8, 259: 1, 262: 1, 273: start, 278: height, 279: data.length };
    const directory = Buffer.alloc(DIRECTORY_BYTES);
    let at = directory.writeUInt16LE(Object.keys(tags).length);
    for (const [tag, value] of Object.entries(tags)) {
      at = directory.writeUInt16LE(LONG, directory.writeUInt16LE(Number(tag), at));
      at = directory.writeUInt32LE(value, directory.writeUInt32LE(1, at));
    }
    directory.writeUInt32LE(index === pages.length - 1 ? 0 : offset, at);
    return [directory, data, padding];
  });
  return Buffer.concat([HEADER, ...parts]);
}
