// Reaches a control as a person does: through its label where it is hidden, and at its edge where its middle is covered.
import type { ElementHandle, Locator, Page } from 'playwright-core';

/** As much of the DOM as is used here. */
interface Element {
  readonly type?: string;
  readonly checked?: boolean;
  readonly labels?: Iterable<Element> | null;
  readonly control?: Element | null;
  readonly parentElement: Element | null;
  readonly shadowRoot: { elementFromPoint(x: number, y: number): Element | null } | null;
  readonly textContent: string;
  readonly clientLeft: number;
  readonly clientTop: number;
  getRootNode(): NonNullable<Element['shadowRoot']>;
  getBoundingClientRect(): { x: number; y: number; width: number; height: number };
  checkVisibility(options: { visibilityProperty: boolean }): boolean;
  scrollIntoView(options: object): void;
  contains(other: Element): boolean;
  matches(selector: string): boolean;
  closest(selector: string): Element | null;
  querySelectorAll(selector: string): { length: number };
  getAttribute(name: string): string | null;
  setAttribute(name: string, value: string): void;
  removeAttribute(name: string): void;
}
declare function getComputedStyle(element: Element): { pointerEvents: string };

/** The controls that pages hide, so as to draw their own. */
export const RESTYLED = 'input[type=checkbox i], input[type=radio i], input[type=file i]';
/** Where a page keeps the way to take the roles back. */
const UNDO = '__heddleRoles';

/** Runs in a frame. */
function giveRoles(inputs: Element[], key: string): void {
  const undo: (() => void)[] = [];
  const set = (element: Element, name: string, value: string) => {
    const before = element.getAttribute(name);
    undo.unshift(() => (before === null ? element.removeAttribute(name) : element.setAttribute(name, before)));
    element.setAttribute(name, value);
  };
  const isShown = (element: Element) => {
    const { width, height } = element.getBoundingClientRect();
    const takesClicks = getComputedStyle(element).pointerEvents !== 'none';
    return width * height > 0 && takesClicks && element.checkVisibility({ visibilityProperty: true });
  };
  const hidden = inputs.filter((input) => !isShown(input)).map((input) => [input, [...(input.labels ?? [])]] as const);
  for (const [input, labels] of hidden) {
    const label = labels.find((each) => isShown(each) && !each.getAttribute('role'));
    if (!label) continue;
    const isFile = input.type === 'file';
    const name = input.getAttribute('aria-label') ?? labels.map((each) => each.textContent).join(' ');
    set(label, 'role', isFile ? 'button' : (input.getAttribute('role') ?? String(input.type)));
    set(label, 'aria-label', name);
    if (!isFile) set(label, 'aria-checked', String(input.checked));
    if (input.matches(':disabled')) set(label, 'aria-disabled', 'true');
    set(input, 'aria-hidden', 'true');
  }
  if (undo.length > 0) Object.assign(globalThis, { [key]: undo });
}

/** Runs in a frame. */
function takeRoles(key: string): void {
  for (const undo of Reflect.get(globalThis, key) ?? []) undo();
  Reflect.deleteProperty(globalThis, key);
}

/** While `read` runs, the label of each hidden control has that control's role, name and state. */
export async function withLabelsAsControls<T>(page: Page, read: () => Promise<T>): Promise<T> {
  const frames = page.frames();
  // A frame may go away meanwhile.
  await Promise.allSettled(frames.map((frame) => frame.locator(RESTYLED).evaluateAll(giveRoles, UNDO)));
  try {
    return await read();
  } finally {
    await Promise.allSettled(frames.map((frame) => frame.evaluate(takeRoles, UNDO)));
  }
}

interface Aim {
  readonly position?: { x: number; y: number };
  /** What lies over the point is the control's own decoration. */
  readonly force?: boolean;
}

/** Runs in a frame. Finds a point, on an element or its label, at which a click would reach it and nothing else. */
function findAim(element: Element): (Aim & { on: Element }) | undefined {
  const CONTROLS = 'a[href], button, input, select, textarea, [role=button], [role=link]';
  const SHARES = [0.5, 0.25, 0.75, 0.08, 0.92];
  const control = element.control ?? element;
  const isToggle = control.matches('input[type=checkbox i], input[type=radio i]');
  const parent = control.parentElement;
  const isAlone = isToggle && parent?.querySelectorAll(CONTROLS).length === 1 && !parent.matches('body, form');
  let decorated: (Aim & { on: Element }) | undefined;
  for (const on of new Set([element, ...(control.labels ?? [])])) {
    on.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' });
    const { x, y, width, height } = on.getBoundingClientRect();
    if (width < 2 || height < 2) continue;
    for (const [across, down] of SHARES.flatMap((down) => SHARES.map((across) => [across, down] as const))) {
      const hit = on.getRootNode().elementFromPoint(x + width * across, y + height * down);
      if (!hit) continue;
      const position = { x: width * across - on.clientLeft, y: height * down - on.clientTop };
      const inner = hit.closest(CONTROLS);
      // A label may hold a link, as to the terms that it agrees to.
      const isOther = on.control && inner && inner !== control && inner !== on && on.contains(inner);
      if (on.contains(hit) && !isOther)
        return on === element && across === 0.5 && down === 0.5 ? undefined : { on, position };
      if (on === control && isAlone && parent.contains(hit) && !control.matches(':disabled'))
        decorated ??= { on, position, force: true };
    }
  }
  return decorated;
}

/** What to point at, and how. Where the middle is free, or no point is, that is the element itself, as it stands. */
export async function aimAt(locator: Locator): Promise<[Locator | ElementHandle, Aim]> {
  const found = await locator.evaluateHandle(findAim);
  const aim = await found.evaluate((each) => each && { position: each.position, force: each.force });
  const on = aim && (await found.evaluateHandle((each) => each?.on)).asElement();
  return aim && on ? [on, aim] : [locator, {}];
}
