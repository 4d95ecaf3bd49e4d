import { promisify } from 'node:util';
import { crc32, inflate } from 'node:zlib';
import type { Raster } from '../raster.ts';

// fast-png garbles interlaced files of under 8 bits, takes missing rows for black, and inflates without a limit.

/** By colour type: grey, colour, palette, grey with alpha, colour with alpha. */
const CHANNELS: Readonly<Record<number, number>> = { 0: 1, 2: 3, 3: 1, 4: 2, 6: 4 };
const PALETTE = 3;
/** Where each pass of an interlaced image starts, and its steps across and down. */
const PASSES = [
  [0, 0, 8, 8],
  [4, 0, 8, 8],
  [0, 4, 4, 8],
  [2, 0, 4, 4],
  [0, 2, 2, 4],
  [1, 0, 2, 2],
  [0, 1, 1, 2],
] as const;

function chunksOf(bytes: Buffer): Record<string, Buffer[] | undefined> {
  const chunks: Record<string, Buffer[]> = {};
  for (let at = 8; !chunks.IEND; ) {
    const end = at + 12 > bytes.length ? Infinity : at + 8 + bytes.readUInt32BE(at);
    if (end + 4 > bytes.length) throw new Error('it is cut off');
    const type = bytes.toString('latin1', at + 4, at + 8);
    const isSound = crc32(bytes.subarray(at + 4, end)) === bytes.readUInt32BE(end);
    if (!isSound && /^[A-Z]/.test(type)) throw new Error('a checksum is wrong');
    chunks[type] ??= [];
    chunks[type].push(bytes.subarray(at + 8, end));
    at = end + 4;
  }
  return chunks;
}

function paeth(left: number, up: number, corner: number): number {
  const fromLeft = Math.abs(up - corner);
  const fromUp = Math.abs(left - corner);
  const fromCorner = Math.abs(left + up - 2 * corner);
  return fromLeft <= fromUp && fromLeft <= fromCorner ? left : fromUp <= fromCorner ? up : corner;
}

function unfilter(filter: number, row: Uint8Array, above: Uint8Array, stride: number): void {
  if (filter > 4) throw new Error('a row has an unknown filter');
  for (let at = 0; filter > 0 && at < row.length; at++) {
    const left = at < stride ? 0 : (row[at - stride] ?? 0);
    const up = above[at] ?? 0;
    const corner = at < stride ? 0 : (above[at - stride] ?? 0);
    const guess = filter === 1 ? left : filter === 2 ? up : filter === 3 ? (left + up) >> 1 : paeth(left, up, corner);
    row[at] = (row[at] ?? 0) + guess;
  }
}

export async function decodePng(bytes: Buffer): Promise<Raster> {
  const { IDAT = [], PLTE: [palette] = [], tRNS: [clear] = [] } = chunksOf(bytes);
  const [width, height] = [bytes.readUInt32BE(16), bytes.readUInt32BE(20)];
  const [depth = 0, type = 0, , , interlaced] = bytes.subarray(24, 29);
  const channels = CHANNELS[type];
  if (!channels || ![1, 2, 4, 8, 16].includes(depth)) throw new Error('its depth or colour type is unknown');
  if (type === PALETTE && !palette) throw new Error('it has no palette');
  const stride = Math.ceil((channels * depth) / 8);
  const packed = await promisify(inflate)(Buffer.concat(IDAT), { maxOutputLength: (width * stride + 8) * height });

  const most = 2 ** depth - 1;
  const sample = (row: Buffer, index: number) =>
    depth === 16
      ? row.readUInt16BE(index * 2)
      : ((row[(index * depth) >> 3] ?? 0) >> (8 - depth - ((index * depth) & 7))) & most;
  const data = new Uint8Array(width * height * 4);
  function paint(row: Buffer, first: number, to: number): void {
    if (palette && type === PALETTE) {
      const index = sample(row, first);
      for (let channel = 0; channel < 3; channel++) data[to + channel] = palette[index * 3 + channel] ?? 0;
      data[to + 3] = clear?.[index] ?? 255;
      return;
    }
    const isColour = (type & 2) !== 0;
    let isClear = clear?.length === (isColour ? 6 : 2);
    for (let channel = 0; channel < 3; channel++) {
      const value = sample(row, first + (isColour ? channel : 0));
      isClear &&= value === clear?.readUInt16BE(isColour ? channel * 2 : 0);
      data[to + channel] = (value * 255) / most;
    }
    data[to + 3] = type & 4 ? (sample(row, first + (isColour ? 3 : 1)) * 255) / most : isClear ? 0 : 255;
  }

  let at = 0;
  for (const [left, top, across, down] of interlaced ? PASSES : ([[0, 0, 1, 1]] as const)) {
    const count = Math.ceil((width - left) / across);
    const length = Math.ceil((count * channels * depth) / 8);
    let above: Uint8Array = new Uint8Array(length);
    for (let y = top; count > 0 && y < height; y += down, at += 1 + length) {
      if (at + 1 + length > packed.length) throw new Error('rows are missing');
      const row = packed.subarray(at + 1, at + 1 + length);
      unfilter(packed[at] ?? 0, row, above, stride);
      for (let i = 0; i < count; i++) paint(row, i * channels, (y * width + left + i * across) * 4);
      above = row;
    }
  }
  return { width, height, data };
}
