import { type Context, HeddleError } from 'heddle/pack';
import type { Act } from './act.ts';
import { findLabel, type Point, pointOn, showPoint } from './aim.ts';
import { Desktop } from './desktop.ts';
import { parseKeys } from './keys.ts';
import { ACT } from './scripts.ts';
import { runHelper, script } from './spawn.ts';

const CLICKS = {
  click: { verb: 'Clicked', words: ['click', '1'] },
  double_click: { verb: 'Double-clicked', words: ['click', '--repeat', '2', '--delay', '40', '1'] },
  right_click: { verb: 'Right-clicked', words: ['click', '3'] },
};
const WHEEL = new Map(Object.entries({ up: '4', down: '5', left: '6', right: '7' }));
/** A program may not take a single jump for a drag. */
const DRAG_STEPS = 10;

const invalid = (reason: string) => new HeddleError('invalid_input', reason);
const moveTo = ({ x, y }: Point) => ['mousemove', String(Math.round(x)), String(Math.round(y)), 'sleep', '0.03'];

function typable(text: string): string {
  // For a line feed xdotool presses Linefeed, which most programs ignore.
  const typed = text.replace(/\r?\n/g, '\r');
  const [control] = /(?![\r\t])[\p{Cc}\p{Cs}]/u.exec(typed) ?? [];
  if (control)
    throw invalid(`${JSON.stringify(control)} cannot be typed. For a key such as Escape or ctrl+c, use key.`);
  return typed;
}

/** Does one action, and says what was done. */
export async function perform({ action, x, y, text, toX, toY, amount = 5 }: Act, ctx: Context): Promise<string> {
  const desktop = await ctx.require(Desktop);
  const server = await (await desktop.session()).start(ctx);
  const xdotool = (words: readonly string[], input?: string) =>
    runHelper(ctx, script(ACT, ...words), server.env, input);
  const given = pointOn(server.size, x, y);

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
    const keymap = server.keymap.covering(typed);
    if (keymap) await runHelper(ctx, ['xkbcomp', '-w', '0', '-', server.env.DISPLAY ?? ''], server.env, keymap);
    await xdotool([...focus, 'type', ...options, '--file', '-'], typed);
    return `Typed ${[...typed].length} characters.`;
  }

  const label = text === undefined ? undefined : await findLabel(desktop, text, given, ctx);
  const point = label ?? given;
  if (!point) throw invalid(`${action} needs x and y, or the text of its target.`);
  const target = `${label ? `${JSON.stringify(label.text)} ` : ''}at ${showPoint(point)}`;
  if (action !== 'drag') {
    await xdotool([...moveTo(point), ...CLICKS[action].words]);
    return `${CLICKS[action].verb} ${target}.`;
  }

  const end = pointOn(server.size, toX, toY);
  if (!end) throw invalid('drag needs toX and toY, where it ends.');
  const path = Array.from({ length: DRAG_STEPS }, (_, step) => (step + 1) / DRAG_STEPS).flatMap((part) =>
    moveTo({ x: point.x + (end.x - point.x) * part, y: point.y + (end.y - point.y) * part }),
  );
  await xdotool([...moveTo(point), 'mousedown', '1', ...path, 'mouseup', '1']);
  return `Dragged from ${target.replace(/^at /, '')} to ${showPoint(end)}.`;
}
