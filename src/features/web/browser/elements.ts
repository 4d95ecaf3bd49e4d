// Finds a page's elements: by reference, by name, or by focus.
import { type PageAction, PageError, type PageLimits } from 'heddle/pack';
import type { ElementHandle, Frame, Locator, Page } from 'playwright-core';
import { pollUntil } from '../../../lib/async.ts';
import { plural } from '../../../lib/format.ts';
import { RESTYLED, withLabelsAsControls } from './controls.ts';
import { FILES_ORIGIN } from './workspace-files.ts';

/** The start of an element's line: its role and name, its states, and Playwright's reference. */
const ELEMENT = /^( *- '?([\w-]+(?: "(?:[^"\\\n]|\\.)*"| \/.*?\/)?)(?: \[[^\]\n]*\])*?) \[ref=(\w+)\]/gm;

/**
 * A frame that has loaded nothing, such as a lazy one far down, has no place for scripts to run until its window is
 * touched. Playwright would wait for one without end.
 */
export async function wakeFrames(page: Page): Promise<void> {
  const wake = async (frame: Frame) =>
    (await frame.frameElement()).evaluate((node: { contentWindow: { length: number } }) => node.contentWindow.length);
  await Promise.allSettled(page.frames().flatMap((frame) => (frame.url() ? [] : wake(frame))));
}

/** Playwright's references start again in each tab and frame, so a stale one could name another element. These never do. */
export class References {
  #count = 0;
  readonly #given = new WeakMap<Page, Map<string, string>>();
  /** Playwright's reference for each of the latest outline. */
  #valid = new Map<string, string>();
  #page: Page | undefined;

  async outline(page: Page): Promise<string> {
    await wakeFrames(page);
    const tree = await withLabelsAsControls(page, () => page.ariaSnapshot({ mode: 'ai', timeout: 0 }));
    const before = this.#given.get(page);
    const given = new Map<string, string>();
    this.#given.set(page, given);
    this.#valid = new Map();
    this.#page = page;
    return tree
      .replaceAll(`${FILES_ORIGIN}/`, '/')
      .replace(ELEMENT, (_line, start: string, name: string, theirs: string) => {
        const key = `${theirs} ${name}`;
        const ours = before?.get(key) ?? `e${++this.#count}`;
        given.set(key, ours);
        this.#valid.set(ours, theirs);
        return `${start} [ref=${ours}]`;
      });
  }

  async locate(page: Page, ref: string): Promise<Locator> {
    const theirs = this.#valid.get(ref);
    const locator = theirs && page === this.#page ? page.locator(`aria-ref=${theirs}`) : undefined;
    if (locator && (await locator.count().catch(() => 0)) === 1) return locator;
    const why = theirs ? 'has gone from the page' : `is not among the page's ${plural(this.#valid.size, 'reference')}`;
    throw new PageError(`${ref} ${why}. Use a [ref=…] of the page as it is now.`);
  }
}

type Role = Parameters<Frame['getByRole']>[0];
type Named = Extract<PageAction['target'], { name: string }>;

/** As much of the DOM as is read here. */
declare const document: { activeElement: { shadowRoot: typeof document | null } | null };

const POLL_MS = 50;
const CLICKABLE: Role[] = ['button', 'link', 'checkbox', 'radio', 'switch', 'tab', 'menuitem', 'option'];

/** The ways to read a name, best first, so that a heading "Save" does not stand in the way of the button. */
function locatorsFor(frame: Frame, { name, role }: Named, verb: PageAction['verb']): Locator[] {
  return [true, false].flatMap((exact) => {
    const visible = (way: Locator) => way.filter({ visible: true });
    const byRole = (wanted: Role) => frame.getByRole(wanted, { name, exact });
    // It is clicked through its label, so it need not be visible itself.
    const restyled = frame.getByLabel(name, { exact }).and(frame.locator(RESTYLED));
    if (role) {
      const hidden = restyled.and(frame.getByRole(role as Role, { includeHidden: true }));
      return [visible(byRole(role as Role)), ...(verb === 'click' ? [hidden] : [])];
    }
    const field = visible(frame.getByLabel(name, { exact }).or(frame.getByPlaceholder(name, { exact })));
    if (verb !== 'click') return field;
    const clickable = CLICKABLE.map(byRole).reduce((all, one) => all.or(one));
    return [visible(clickable), field, visible(frame.getByText(name, { exact })), restyled];
  });
}

async function findNamed(page: Page, target: Named, verb: PageAction['verb']): Promise<Locator[]> {
  await wakeFrames(page);
  const byFrame = page.frames().map((frame) => locatorsFor(frame, target, verb));
  for (const rank of byFrame[0]?.keys() ?? []) {
    const ofRank = byFrame.flatMap((ways) => ways[rank] ?? []);
    // A frame may go away while it is searched.
    const found = (await Promise.all(ofRank.map((way) => way.all().catch(() => [])))).flat();
    if (found.length > 0) return found;
  }
  return [];
}

/** Waits until just one element has the name. */
export async function locateNamed(page: Page, target: Named, verb: PageAction['verb'], limits: PageLimits) {
  let found: Locator[] = [];
  const isUnique = async () => {
    found = await findNamed(page, target, verb);
    return found.length === 1;
  };
  if ((await pollUntil(isUnique, limits, POLL_MS)) && found[0]) return found[0];
  const what = `${target.role ?? 'element'} with the name, label or text ${JSON.stringify(target.name)}`;
  const count = found.length === 0 ? 'none.' : `${found.length}. Give a "role", or a name that only one has.`;
  throw new PageError(`Expected one ${what}, but found ${count}`);
}

/** The element that keys go to, inside whichever frames and shadow trees it is. */
export async function focused(frame: Frame): Promise<ElementHandle | undefined> {
  const handle = await frame.evaluateHandle(() => {
    let active = document.activeElement;
    while (active?.shadowRoot?.activeElement) active = active.shadowRoot.activeElement;
    return active;
  });
  const element: ElementHandle | undefined = handle.asElement() ?? undefined;
  const inner = await element?.contentFrame();
  return (inner && (await focused(inner))) ?? element;
}
