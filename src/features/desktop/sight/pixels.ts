import type { Box, Raster } from '../raster.ts';

/** Pixels by rows, with one byte each. */
export type Grey = Raster;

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

export function toGrey({ width, height, data }: Raster): Grey {
  const grey = new Uint8Array(width * height);
  for (let pixel = 0, at = 0; pixel < grey.length; pixel++, at += 4) {
    grey[pixel] = ((data[at] ?? 0) * 77 + (data[at + 1] ?? 0) * 151 + (data[at + 2] ?? 0) * 28) >> 8;
  }
  return { width, height, data: grey };
}

const channelsOf = ({ width, height, data }: Raster) => data.length / (width * height);

export function crop(image: Raster, { x, y, width, height }: Box): Raster {
  if (width === image.width && height === image.height) return image;
  const channels = channelsOf(image);
  const data = new Uint8Array(width * height * channels);
  for (let row = 0; row < height; row++) {
    const start = ((y + row) * image.width + x) * channels;
    data.set(image.data.subarray(start, start + width * channels), row * width * channels);
  }
  return { width, height, data };
}

/** Catmull-Rom, which keeps the edges of letters sharp. */
const cubic = (d: number) => (d < 1 ? (1.5 * d - 2.5) * d * d + 1 : d < 2 ? ((2.5 - 0.5 * d) * d - 4) * d + 2 : 0);

/** Scales the rows to a new length and stores them as columns, so that doing it twice scales both ways. */
function scaleAndTranspose(image: Raster, length: number): Raster {
  const { width, height, data } = image;
  const channels = channelsOf(image);
  const step = width / length;
  // Shrinking widens the filter, so that no thin line falls between two samples.
  const spread = Math.max(1, step);
  const scaled = new Uint8ClampedArray(length * height * channels);
  for (let to = 0; to < length; to++) {
    const centre = (to + 0.5) * step - 0.5;
    const first = Math.max(0, Math.ceil(centre - 2 * spread));
    const count = Math.min(width - 1, Math.floor(centre + 2 * spread)) - first + 1;
    const weights = new Float64Array(count).map((_, tap) => cubic(Math.abs(first + tap - centre) / spread));
    const total = weights.reduce((sum, weight) => sum + weight);
    for (let row = 0; row < height; row++) {
      for (let channel = 0; channel < channels; channel++) {
        let sum = 0;
        for (let tap = 0, at = (row * width + first) * channels + channel; tap < count; tap++, at += channels) {
          sum += (data[at] ?? 0) * (weights[tap] ?? 0);
        }
        scaled[(to * height + row) * channels + channel] = sum / total;
      }
    }
  }
  return { width: height, height: length, data: new Uint8Array(scaled.buffer) };
}

export function scale(image: Raster, factor: number): Raster {
  const sized = (length: number) => Math.max(1, Math.floor(length * factor + 1e-6));
  const [width, height] = [sized(image.width), sized(image.height)];
  if (width === image.width && height === image.height) return image;
  return scaleAndTranspose(scaleAndTranspose(image, width), height);
}
