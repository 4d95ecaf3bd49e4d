import { encode } from 'fast-png';
import { HeddleError, type Picture } from 'heddle/pack';
import type { Box, Raster } from '../raster.ts';
import { scale } from './pixels.ts';

/** Past these a provider shrinks a picture unasked: Anthropic by its long side and area, OpenAI by its short side. */
const LIMITS = { long: 1568, short: 768, pixels: 1_150_000 };
const MAX_ZOOM = 4;

type Size = Pick<Box, 'width' | 'height'>;

/** A picture as a model is shown it, and the part of the screen or image that it stands for. */
export interface Frame extends Size {
  readonly picture: Picture;
  readonly area: Box;
}

export const fitOf = ({ width, height }: Size): number =>
  Math.min(
    LIMITS.long / Math.max(width, height),
    LIMITS.short / Math.min(width, height),
    Math.sqrt(LIMITS.pixels / (width * height)),
  );

/** The part of a region that is inside. */
export function areaOf({ width, height }: Size, region: Box = { x: 0, y: 0, width, height }): Box {
  const { x, y } = region;
  if (x < width && y < height)
    return { x, y, width: Math.min(region.width, width - x), height: Math.min(region.height, height - y) };
  const valid = `x is 0 to ${width - 1}, and y is 0 to ${height - 1}`;
  throw new HeddleError('invalid_input', `The region starts at (${x}, ${y}), which is outside: ${valid}.`);
}

export function frameOf(part: Raster, area: Box, zoom: boolean): Frame {
  const { width, height, data } = scale(part, Math.min(fitOf(part), zoom ? MAX_ZOOM : 1));
  // Without alpha, even noise of the largest size is under every provider's limit on bytes.
  const colours = new Uint8Array(width * height * 3);
  for (let at = 0; at < colours.length; at++) colours[at] = data[at + Math.floor(at / 3)] ?? 0;
  const bytes = encode({ width, height, data: colours, channels: 3 });
  return { width, height, area, picture: { mediaType: 'image/png', bytes } };
}

const NUMBER = String.raw`(\d+(?:\.\d+)?)(?: ?px)?`;
/** A quotation is matched so that it is skipped: numbers copied from the picture are no points. Nor is `f(1, 2)`. */
const POINT = new RegExp(
  String.raw`"[^"\n]*"|“[^”\n]*”|(?<!\w)\(\s*(?:x ?[=:] ?)?${NUMBER}\s*,\s*(?:y ?[=:] ?)?${NUMBER}\s*\)`,
  'gi',
);

function movePoints(text: string, from: Box, to: Box): string {
  return text.replace(POINT, (written, x?: string, y?: string) => {
    const [across, down] = [(Number(x) - from.x) / from.width, (Number(y) - from.y) / from.height];
    if (!(across >= 0 && across <= 1 && down >= 0 && down <= 1)) return written;
    const along = (share: number, length: number) => Math.min(length - 1, Math.round(share * length));
    return `(${to.x + along(across, to.width)}, ${to.y + along(down, to.height)})`;
  });
}

const shownBy = ({ width, height }: Frame): Box => ({ x: 0, y: 0, width, height });

export const intoFrame = (text: string, frame: Frame): string => movePoints(text, frame.area, shownBy(frame));

export const outOfFrame = (text: string, frame: Frame): string => movePoints(text, shownBy(frame), frame.area);
