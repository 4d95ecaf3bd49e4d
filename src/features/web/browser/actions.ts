// Does an action in a page through Playwright, and says plainly why one failed.
import { type PageAction, PageError, type Workspace } from 'heddle/pack';
import type { ElementHandle, Locator, Page } from 'playwright-core';
import { messageOf } from '../../../lib/errors.ts';
import { aimAt } from './controls.ts';
import { scroll } from './scroll.ts';
import { readableFile } from './workspace-files.ts';

/** As much of the DOM as is read here. */
interface Control {
  readonly type?: string;
  readonly form?: Control | null;
  readonly baseURI: string;
  closest(selector: string): Control | null;
  getAttribute(name: string): string | null;
}

const KEY_NAMES = new Map(
  [
    ...'Enter Tab Escape Space Backspace Delete Insert Home End PageUp PageDown Shift Alt Control Meta'
      .split(' ')
      .map((key) => [key, key] as const),
    ...['Up', 'Down', 'Left', 'Right'].flatMap((way) =>
      [way, `Arrow${way}`].map((key) => [key, `Arrow${way}`] as const),
    ),
    ...Object.entries({ Ctrl: 'Control', Cmd: 'Meta', Esc: 'Escape', Return: 'Enter' }),
  ].map(([name, key]) => [name.toLowerCase(), key]),
);

/** Takes a terminal's spellings too, such as Ctrl-A and Down. */
const keyOf = (name: string) =>
  name
    .split(/(?<=\w\w)[-+](?=.)/)
    .map((part) => KEY_NAMES.get(part.toLowerCase()) ?? part)
    .join('+');

/** Playwright's log quotes the page, so only its known phrases are passed on. */
const REASONS: [RegExp, string][] = [
  [/Unknown key/, 'there is no such key. Name one, such as Enter, Tab, Escape, Down, a or Ctrl+A'],
  [/not a <select>/, 'it is not a <select>. Click it, and then the option'],
  [/did not find some options/, 'it has no such option'],
  [/not an <input>|cannot be filled/, 'it takes no text'],
  [/Malformed value|Cannot type text/, 'the field does not take text of that form'],
  [/Not a checkbox|Cannot uncheck radio/, 'it is not a box that can be set so'],
  [/did not change its state/, 'it stayed as it was'],
  [/filechooser/, 'it asked for no file'],
  [/intercepts pointer events/, 'another element covers it'],
  [/not enabled/, 'it is disabled'],
  [/not editable/, 'it is read-only'],
  [/not visible|outside of the viewport/, 'it is not visible'],
  [/not stable/, 'it keeps moving'],
  [/Timeout/, 'the page did not take it in time'],
];

/** Where the form goes that this action would submit. */
export function formAddress(element: ElementHandle, { verb, text = '' }: PageAction): Promise<string | undefined> {
  const key = verb === 'press' ? keyOf(text).split('+').at(-1) : undefined;
  return element.evaluate(
    (node: Control, { activates, enters }) => {
      const control = node.closest('button, input');
      const isButton = ['submit', 'image'].includes(control?.type ?? '');
      if (!control?.form || !(isButton ? activates : enters)) return undefined;
      const action = control.getAttribute('formaction') ?? control.form.getAttribute('action');
      return action ? URL.parse(action, node.baseURI)?.href : undefined;
    },
    { activates: verb === 'click' || key === 'Enter' || key === 'Space', enters: key === 'Enter' },
  );
}

async function dispatch(page: Page, on: Locator | undefined, action: PageAction, workspace: Workspace | undefined) {
  const { verb, text = '' } = action;
  // The wait for a page that this brings is the caller's.
  const options = { noWaitAfter: true };
  if (verb === 'press') return on ? on.press(keyOf(text), options) : page.keyboard.press(keyOf(text));
  if (!on || verb === 'scroll') return scroll(page, on, text);
  if (verb === 'fill') return on.fill(text);
  if (verb === 'select') return void (await on.selectOption(text));
  const [target, aim] = await aimAt(on);
  if (verb === 'hover') return target.hover(aim);
  if (verb === 'check' || verb === 'uncheck') return target.setChecked(verb === 'check', aim);
  if (verb !== 'upload') return target.click({ ...options, ...aim });
  const file = readableFile(workspace, text);
  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), target.click({ ...options, ...aim })]);
  return chooser.setFiles(file);
}

/** Gives a remark, if the action had no effect. */
export async function perform(
  page: Page,
  on: Locator | undefined,
  action: PageAction,
  workspace: Workspace | undefined,
) {
  try {
    return (await dispatch(page, on, action, workspace)) ?? undefined;
  } catch (error) {
    // A button may close its own tab, before the click is known to have landed.
    if (page.isClosed()) return undefined;
    const reason = REASONS.find(([pattern]) => pattern.test(messageOf(error)))?.[1];
    throw reason ? new PageError(`Could not ${action.verb}: ${reason}.`) : error;
  }
}
