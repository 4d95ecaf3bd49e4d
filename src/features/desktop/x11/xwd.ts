import { HeddleError } from 'heddle/pack';
import type { Raster } from '../image/raster.ts';

const HEADER_BYTES = 100;
const COLOUR_BYTES = 12;

const unreadable = (why: string) => new HeddleError('bad_capture', `The screen could not be read: ${why}.`);

/** Reads the X Window Dump of a true-colour screen. */
export function decodeXwd(dump: Buffer): Raster {
  if (dump.length < HEADER_BYTES) throw unreadable('its dump is cut short');
  const field = (index: number) => dump.readUInt32BE(index * 4);
  const [width, height, bigEndian, pixelBytes, rowBytes] = [field(4), field(5), field(7), field(11) / 8, field(12)];
  if (pixelBytes !== 3 && pixelBytes !== 4) throw unreadable('it is not in true colour. Give its server a depth of 24');
  const start = field(0) + field(19) * COLOUR_BYTES;
  if (rowBytes < width * pixelBytes || dump.length < start + rowBytes * height)
    throw unreadable('its dump is cut short');
  const [red = 0, green = 0, blue = 0] = [14, 15, 16].map((mask) => {
    const byte = (31 - Math.clz32(field(mask))) >> 3;
    return bigEndian ? pixelBytes - 1 - byte : byte;
  });
  const data = new Uint8Array(width * height * 4).fill(255);
  for (let y = 0, to = 0; y < height; y++) {
    for (let x = 0, from = start + y * rowBytes; x < width; x++, from += pixelBytes, to += 4) {
      data[to] = dump[from + red] ?? 0;
      data[to + 1] = dump[from + green] ?? 0;
      data[to + 2] = dump[from + blue] ?? 0;
    }
  }
  return { width, height, data };
}
