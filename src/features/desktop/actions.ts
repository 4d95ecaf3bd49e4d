// What `screen_act` does with the mouse and the keyboard.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Context, HeddleError, seesPictures } from 'heddle/pack';
import { oneLine } from '../../lib/clip.ts';
import { messageOf } from '../../lib/errors.ts';
import { desktop } from './desktop.ts';
import type { Size } from './image/raster.ts';
import { shownSize, showScreen } from './show-screen.ts';
import { parseKeys, typable } from './x11/keyboard.ts';
import type { XServer } from './x11/server.ts';

interface Action extends Partial<Point> {
  readonly action: keyof typeof CLICKS | 'type' | 'key' | 'scroll' | 'drag';
  readonly text?: string;
  readonly toX?: number;
  readonly toY?: number;
  readonly amount?: number;
}

interface Point {
  readonly x: number;
  readonly y: number;
}

const MAX_LISTED = 20;
const SECOND_LOOK_MS = 1500;

const invalid = (reason: string) => new HeddleError('invalid_input', reason);
const showPoint = ({ x, y }: Point): string => `${x},${y}`;

/** Undefined if neither coordinate is given. */
function pointOn({ width, height }: Size, x?: number, y?: number): Point | undefined {
  if (x === undefined && y === undefined) return undefined;
  const valid = `x goes from 0 to ${width - 1}, and y from 0 to ${height - 1}.`;
  if (x === undefined || y === undefined) throw invalid(`A point needs both coordinates: ${valid}`);
  const point = { x: Math.round(x), y: Math.round(y) };
  if (point.x >= 0 && point.x < width && point.y >= 0 && point.y < height) return point;
  throw invalid(`${x},${y} is off the screen: ${valid}`);
}

/** The same place, in a picture of another size. */
const within = (to: Size, from: Size, { x, y }: Point): Point => ({
  x: Math.round((x * to.width) / from.width),
  y: Math.round((y * to.height) / from.height),
});

/** A window may be about to open, so a screen that changes soon after a miss is read once more. */
async function search(server: XServer, label: string, ctx: Context) {
  const screen = await server.capture(ctx);
  const { findLabel } = await import('./ocr/find-label.ts');
  const found = await findLabel(screen, label, ctx);
  if (found.length > 0) return found;
  await sleep(SECOND_LOOK_MS, undefined, { signal: ctx.signal });
  const later = await server.capture(ctx);
  return Buffer.compare(screen.data, later.data) === 0 ? found : findLabel(later, label, ctx);
}

/** The middle of a label, with the words that were read there. Among equal matches only `near` can choose. */
async function aimAt(server: XServer, size: Size, label: string, near: Point | undefined, ctx: Context) {
  const matches = (await search(server, label, ctx)).map(({ box, text }) => ({
    ...within(size, server.size, { x: box.x + box.width / 2, y: box.y + box.height / 2 }),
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

const CLICKS = {
  click: { verb: 'Clicked', words: ['click', '1'] },
  double_click: { verb: 'Double-clicked', words: ['click', '--repeat', '2', '--delay', '40', '1'] },
  right_click: { verb: 'Right-clicked', words: ['click', '3'] },
};
const WHEEL = new Map(Object.entries({ up: '4', down: '5', left: '6', right: '7' }));
/** A program may not take a single jump for a drag. */
const DRAG_STEPS = 10;

/** Does one action, and says what was done. An agent that can see is shown the screen that follows. */
export async function perform(action: Action, ctx: Context): Promise<string> {
  const server = await (await ctx.require(desktop)).start(ctx);
  const sees = await seesPictures(ctx);
  const done = await act(action, server, sees ? shownSize(server.size) : server.size, ctx);
  // The action has been done, and must not be repeated because its picture failed.
  const failure =
    sees &&
    (await server
      .capture(ctx)
      .then((screen) => showScreen(screen, undefined, ctx))
      .then(() => '', messageOf));
  return failure ? `${done} The screen could not be shown: ${failure}` : done;
}

/** Every point is in a picture of the screen of this `size`. */
async function act({ action, x, y, text, toX, toY, amount = 5 }: Action, server: XServer, size: Size, ctx: Context) {
  const moveTo = (point: Point) => {
    const { x, y } = within(server.size, size, point);
    return ['mousemove', String(x), String(y), 'sleep', '0.03'];
  };
  const xdotool = (words: readonly string[], input?: string) => server.xdotool(words, ctx, input);
  const given = pointOn(size, x, y);

  if (action === 'scroll') {
    const direction = text?.trim().toLowerCase() ?? 'down';
    const button = WHEEL.get(direction);
    if (!button) throw invalid(`For scroll, text is one of: ${[...WHEEL.keys()].join(', ')}.`);
    await xdotool([...(given ? moveTo(given) : []), 'click', '--repeat', String(amount), '--delay', '20', button]);
    return `Scrolled ${direction} by ${amount}, at ${given ? showPoint(given) : 'the pointer'}.`;
  }

  if (action === 'key' || action === 'type') {
    if (text === undefined) throw invalid(`${action} needs text.`);
    const focus = given ? [...moveTo(given), ...CLICKS.click.words, 'sleep', '0.2'] : [];
    const options = ['--clearmodifiers', '--delay', '4'];
    if (action === 'key') {
      await xdotool([...focus, 'key', ...options, ...parseKeys(text)]);
      return `Pressed ${text.trim()}.`;
    }
    const typed = typable(text);
    await server.mapKeysFor(typed, ctx);
    await xdotool([...focus, 'type', ...options, '--file', '-'], typed);
    return `Typed ${[...typed].length} characters.`;
  }

  const label = text === undefined ? undefined : await aimAt(server, size, text, given, ctx);
  const point = label ?? given;
  if (!point) throw invalid(`${action} needs x and y, or the text of its target.`);
  const target = `${label ? `${JSON.stringify(label.text)} ` : ''}at ${showPoint(point)}`;
  if (action !== 'drag') {
    await xdotool([...moveTo(point), ...CLICKS[action].words]);
    return `${CLICKS[action].verb} ${target}.`;
  }

  const end = pointOn(size, toX, toY);
  if (!end) throw invalid('drag needs toX and toY, where it ends.');
  const path = Array.from({ length: DRAG_STEPS }, (_, step) => (step + 1) / DRAG_STEPS).flatMap((part) =>
    moveTo({ x: point.x + (end.x - point.x) * part, y: point.y + (end.y - point.y) * part }),
  );
  await xdotool([...moveTo(point), 'mousedown', '1', ...path, 'mouseup', '1']);
  return `Dragged from ${target.replace(/^at /, '')} to ${showPoint(end)}.`;
}
