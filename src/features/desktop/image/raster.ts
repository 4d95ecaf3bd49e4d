// Pixels in memory, and boxes within them. This loads sharp, so import it lazily.
import sharp, { type Sharp } from 'sharp';

export interface Size {
  readonly width: number;
  readonly height: number;
}

export interface Box extends Size {
  readonly x: number;
  readonly y: number;
}

/** Pixels by rows. Each has four bytes (red, green, blue and alpha), or one if the raster is grey. */
export interface Raster extends Size {
  readonly data: Uint8Array;
}

export const centreOf = ({ x, y, width, height }: Box) => ({
  x: Math.floor(x + width / 2),
  y: Math.floor(y + height / 2),
});

export function unionOf(boxes: readonly Box[]): Box {
  const [x, y] = [Math.min(...boxes.map((box) => box.x)), Math.min(...boxes.map((box) => box.y))];
  const right = Math.max(...boxes.map((box) => box.x + box.width));
  return { x, y, width: right - x, height: Math.max(...boxes.map((box) => box.y + box.height)) - y };
}

/** How far two boxes overlap across and down. A gap is negative. */
export const overlapOf = (a: Box, b: Box) => ({
  across: Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x),
  down: Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y),
});

export async function rasterOf(image: Sharp): Promise<Raster> {
  const { data, info } = await image.raw().toBuffer({ resolveWithObject: true });
  return { width: info.width, height: info.height, data };
}

export function sharpOf({ width, height, data }: Raster): Sharp {
  const isGrey = data.length === width * height;
  return sharp(data, { raw: { width, height, channels: isGrey ? 1 : 4 } }).toColourspace(isGrey ? 'b-w' : 'srgb');
}

export const crop = (image: Raster, { x, y, width, height }: Box): Promise<Raster> =>
  rasterOf(sharpOf(image).extract({ left: x, top: y, width, height }));

/** The luma of video, to which the search for text is tuned. sharp's own grey has less contrast for coloured text. */
const LUMA: [number, number, number] = [0.3, 0.59, 0.11];

export const toGrey = (image: Raster): Promise<Raster> =>
  rasterOf(sharpOf(image).recomb([LUMA, LUMA, LUMA]).extractChannel(0));

export function scaledSize({ width, height }: Size, factor: number): Size {
  const sized = (length: number) => Math.max(1, Math.floor(length * factor + 1e-6));
  return { width: sized(width), height: sized(height) };
}

export async function scale(image: Raster, factor: number): Promise<Raster> {
  const { width, height } = scaledSize(image, factor);
  if (width === image.width && height === image.height) return image;
  // Catmull-Rom keeps the edges of letters sharp.
  return rasterOf(sharpOf(image).resize(width, height, { fit: 'fill', kernel: 'cubic' }));
}
