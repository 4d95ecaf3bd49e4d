// Scrolls a page, or a pane of it that scrolls by itself.
import type { Locator, Page } from 'playwright-core';

/** As much of the DOM as is used here. */
interface Element {
  readonly parentElement: Element | null;
  readonly assignedSlot: Element | null;
  readonly shadowRoot: Root | null;
  readonly scrollTop: number;
  readonly scrollLeft: number;
  readonly scrollHeight: number;
  readonly scrollWidth: number;
  readonly clientHeight: number;
  readonly clientWidth: number;
  getRootNode(): { host?: Element };
  matches(selector: string): boolean;
  scrollBy(options: object): void;
}
interface Root {
  querySelectorAll(selector: string): Iterable<Element>;
}
declare const document: Root & { scrollingElement: Element | null; documentElement: Element };
declare function getComputedStyle(element: Element): { overflowX: string; overflowY: string };

const WAYS = { up: [0, -1], down: [0, 1], left: [-1, 0], right: [1, 0] } as const;
const WHEEL_PIXELS = 600;

export const isDirection = (text: string): text is keyof typeof WAYS => Object.hasOwn(WAYS, text);

/** Runs in a frame. Moves the nearest pane around an element, or else the page, or else its largest pane. */
function scrollPane(start: Element, [x, y]: readonly [number, number]): 'moved' | 'ended' | 'none' {
  const page = document.scrollingElement;
  const scrolls = (pane: Element) => {
    const { overflowX, overflowY } = getComputedStyle(pane);
    const overflow = y ? overflowY : overflowX;
    const extra = y ? pane.scrollHeight - pane.clientHeight : pane.scrollWidth - pane.clientWidth;
    return extra > 1 && (pane === page ? overflow !== 'hidden' : /auto|scroll/.test(overflow));
  };
  let pane: Element | null | undefined = start;
  while (pane && !scrolls(pane)) pane = pane.assignedSlot ?? pane.parentElement ?? pane.getRootNode().host;
  if (!pane && start === document.documentElement) {
    const all = [...document.querySelectorAll('*')];
    for (const { shadowRoot } of all) all.push(...(shadowRoot?.querySelectorAll('*') ?? []));
    const area = (each: Element) => each.clientWidth * each.clientHeight;
    [pane] = all.filter(scrolls).sort((a, b) => area(b) - area(a));
  }
  if (!pane) return 'none';
  const before = pane.scrollTop + pane.scrollLeft;
  // Less than a whole view, so that a list that draws only its visible rows skips none.
  pane.scrollBy({ left: x * pane.clientWidth * 0.8, top: y * pane.clientHeight * 0.8, behavior: 'instant' });
  return pane.scrollTop + pane.scrollLeft === before ? 'ended' : 'moved';
}

/** With an element and no direction, it brings the element into view. Gives a remark, if nothing moved. */
export async function scroll(page: Page, on: Locator | undefined, text: string): Promise<string | undefined> {
  if (on && !text) return void (await on.scrollIntoViewIfNeeded());
  const direction = text.toLowerCase();
  const way = WAYS[isDirection(direction) ? direction : 'down'];
  const frame = on && (await (await on.elementHandle())?.contentFrame());
  const start = frame || !on ? (frame ?? page).locator(':root') : on;
  const outcome = await start.evaluate(scrollPane, way);
  if (outcome !== 'none') return outcome === 'ended' ? 'It scrolls no further that way.' : undefined;
  // A map or a canvas takes the wheel itself.
  if (on) await on.hover({ force: true });
  await page.mouse.wheel(way[0] * WHEEL_PIXELS, way[1] * WHEEL_PIXELS);
  return undefined;
}
