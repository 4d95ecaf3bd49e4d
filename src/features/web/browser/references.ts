import { PageFault } from 'heddle/pack';
import type { Frame, Locator, Page } from 'playwright-core';
import { plural } from '../../../lib/format.ts';
import { FILE_SITE } from './file-site.ts';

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
    const tree = await page.ariaSnapshot({ mode: 'ai', timeout: 0 });
    const before = this.#given.get(page);
    const given = new Map<string, string>();
    this.#given.set(page, given);
    this.#valid = new Map();
    this.#page = page;
    return tree
      .replaceAll(`${FILE_SITE}/`, '/')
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
    throw new PageFault(`${ref} ${why}. Use a [ref=…] of the page as it is now.`);
  }
}
