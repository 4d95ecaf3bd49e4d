import { setTimeout as sleep } from 'node:timers/promises';
import { type Context, HeddleError } from 'heddle/pack';
import { oneLine } from '../../lib/clip.ts';
import type { Desktop } from './desktop.ts';
import type { Raster } from './raster.ts';
import { locate } from './sight/locate.ts';

export interface Point {
  readonly x: number;
  readonly y: number;
}

const MAX_LISTED = 20;
const PATIENCE_MS = 1500;

export const showPoint = ({ x, y }: Point): string => `${x},${y}`;

/** Undefined if neither coordinate is given. */
export function pointOn(
  { width, height }: Pick<Raster, 'width' | 'height'>,
  x?: number,
  y?: number,
): Point | undefined {
  if (x === undefined && y === undefined) return undefined;
  const valid = `x goes from 0 to ${width - 1}, and y from 0 to ${height - 1}.`;
  if (x === undefined || y === undefined)
    throw new HeddleError('invalid_input', `A point needs both coordinates: ${valid}`);
  const point = { x: Math.round(x), y: Math.round(y) };
  if (point.x >= 0 && point.x < width && point.y >= 0 && point.y < height) return point;
  throw new HeddleError('invalid_input', `${x},${y} is off the screen: ${valid}`);
}

/** A window may be about to open, so a screen that changes soon after a miss is read once more. */
async function search(desktop: Desktop, label: string, ctx: Context) {
  const screen = await desktop.capture(ctx);
  const found = await locate(screen, label, ctx);
  if (found.length > 0) return found;
  await sleep(PATIENCE_MS, undefined, { signal: ctx.signal });
  const later = await desktop.capture(ctx);
  return Buffer.compare(screen.data, later.data) === 0 ? found : locate(later, label, ctx);
}

/** The middle of a label, with the words that were read there. Among equal matches only `near` can choose. */
export async function findLabel(desktop: Desktop, label: string, near: Point | undefined, ctx: Context) {
  const matches = (await search(desktop, label, ctx)).map(({ box, text }) => ({
    x: Math.round(box.x + box.width / 2),
    y: Math.round(box.y + box.height / 2),
    text,
  }));
  const distance = ({ x, y }: Point) => (near ? Math.hypot(x - near.x, y - near.y) : 0);
  const [best] = matches.toSorted((a, b) => distance(a) - distance(b));
  const quoted = JSON.stringify(oneLine(label, 100));
  if (!best)
    throw new HeddleError(
      'not_found',
      `${quoted} was not found on the screen. Call look to see what is there, or give x and y alone.`,
    );
  if (near || matches.length === 1) return best;
  const places = matches.slice(0, MAX_LISTED).map(showPoint).join('; ');
  throw new HeddleError(
    'ambiguous',
    `${quoted} is on the screen ${matches.length} times, at ${places}. Give x and y to choose.`,
  );
}
