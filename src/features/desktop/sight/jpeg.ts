import { decode } from 'jpeg-js';
import type { Raster } from '../raster.ts';

const [EXIF, SCAN, ORIENTATION] = [0xe1, 0xda, 0x112];
const FRAMES = [0xc0, 0xc1, 0xc2];

/** The segments that come before the pixels. */
function* segmentsOf(bytes: Buffer): Generator<{ marker: number; body: Buffer }> {
  for (let at = 2; bytes[at + 1] !== SCAN; ) {
    const marker = bytes.readUInt8(at + 1);
    // Padding, or the stray bytes that some cameras leave.
    if (bytes[at] !== 0xff || marker === 0xff) at++;
    else {
      const end = at + 2 + bytes.readUInt16BE(at + 2);
      yield { marker, body: bytes.subarray(at + 4, end) };
      at = end;
    }
  }
}

export function sizeOfJpeg(bytes: Buffer): [width: number, height: number] {
  for (const { marker, body } of segmentsOf(bytes)) {
    if (FRAMES.includes(marker)) return [body.readUInt16BE(3), body.readUInt16BE(1)];
  }
  throw new Error('it is neither baseline nor progressive');
}

/** From 1, which is upright, to 8. */
function orientationOf(bytes: Buffer): number {
  const exif = [...segmentsOf(bytes)].find(
    ({ marker, body }) => marker === EXIF && body.toString('latin1', 0, 4) === 'Exif',
  );
  if (!exif) return 1;
  try {
    const tiff = new DataView(new Uint8Array(exif.body.subarray(6)).buffer);
    const little = tiff.getUint8(0) === 0x49;
    const start = tiff.getUint32(4, little);
    for (let index = 0; index < tiff.getUint16(start, little); index++) {
      const at = start + 2 + index * 12;
      if (tiff.getUint16(at, little) === ORIENTATION) return tiff.getUint16(at + 8, little);
    }
  } catch {
    // Viewers show a picture with damaged EXIF as it is stored.
  }
  return 1;
}

function upright(image: Raster, orientation: number): Raster {
  if (orientation < 2 || orientation > 8) return image;
  const swaps = orientation > 4;
  const [flipsX, flipsY] = [[2, 3, 6, 7].includes(orientation), [3, 4, 7, 8].includes(orientation)];
  const [width, height] = swaps ? [image.height, image.width] : [image.width, image.height];
  const from = new Uint32Array(image.data.buffer);
  const to = new Uint32Array(from.length);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const column = flipsX ? width - 1 - x : x;
      const row = flipsY ? height - 1 - y : y;
      to[y * width + x] = from[swaps ? column * height + row : row * width + column] ?? 0;
    }
  }
  return { width, height, data: new Uint8Array(to.buffer) };
}

export function decodeJpeg(bytes: Buffer): Raster {
  if (!bytes.includes(Buffer.of(0xff, 0xd9))) throw new Error('it is cut off');
  return upright(decode(bytes, { useTArray: true, maxMemoryUsageInMB: 1024 }), orientationOf(bytes));
}
