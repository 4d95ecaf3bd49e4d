import { setTimeout as sleep } from 'node:timers/promises';
import { type BrowserPage, HeddleError, LOOKING_VERBS, type PageAction, PageFault, type PageLimits } from 'heddle/pack';
import type { BrowserContext, Locator, Page } from 'playwright-core';
import { oneLine } from '../../../lib/clip.ts';
import { messageOf } from '../../../lib/errors.ts';
import { shownAddress, urlOfFile } from './file-site.ts';
import { focused, locateNamed } from './locate.ts';
import { News } from './news.ts';
import { formAddress, perform } from './perform.ts';
import { References, wakeFrames } from './references.ts';
import { Tabs } from './tabs.ts';
import { isForTab, type Surroundings, Traffic } from './traffic.ts';

/** A page has settled when no request has been under way for this long. */
const QUIET_MS = 120;
/** Some pages are never quiet. */
const MAX_SETTLING_MS = 2000;
const POLL_MS = 20;
/** How long past a limit a page may stay silent before it counts as hung. */
const GRACE_MS = 4000;

export class Session implements BrowserPage {
  readonly #context: BrowserContext;
  readonly #around: Surroundings;
  readonly #news = new News();
  readonly #traffic: Traffic;
  readonly #tabs: Tabs;
  readonly #references = new References();

  private constructor(context: BrowserContext, around: Surroundings) {
    this.#context = context;
    this.#around = around;
    this.#traffic = new Traffic(around, this.#news);
    this.#tabs = new Tabs(context, this.#news, () => this.#traffic.shows(this.#tabs.shown?.mainFrame()));
  }

  static async start(context: BrowserContext, around: Surroundings): Promise<Session> {
    const session = new Session(context, around);
    await session.#traffic.watch(context);
    return session;
  }

  get isOpen(): boolean {
    return this.#tabs.shown !== undefined;
  }

  async open(address: URL | string, limits: PageLimits): Promise<number> {
    const { href } = address instanceof URL ? address : urlOfFile(this.#around.workspace, address);
    await this.#tabs.keep(1);
    if (!this.isOpen) await this.#context.newPage();
    return this.#within(limits, async (page) => {
      this.#begin({}, limits);
      const response = await this.#steer(page, href, () => page.goto(href, { waitUntil: 'commit' }));
      await this.#settle(limits);
      const fault = response && this.#traffic.faultIn(response);
      if (fault) throw new PageFault(fault);
      return response?.status() ?? 200;
    });
  }

  act(action: PageAction, limits: PageLimits): Promise<number | undefined> {
    return this.#within(limits, async (page) => {
      const { verb, target } = action;
      const on =
        target &&
        (await ('ref' in target ? this.#references.locate(page, target.ref) : locateNamed(page, target, verb, limits)));
      const reached = await this.#reachOf(page, on, action);
      if (reached && reached !== action.site) throw new PageFault(`Nothing was done. ${this.#traffic.barred(reached)}`);
      this.#begin(LOOKING_VERBS.includes(verb) ? { answer: action.answer } : action, limits);
      await (verb === 'back' ? this.#back(page) : perform(page, on, action, this.#around.workspace));
      await this.#settle(limits);
      return this.#traffic.status;
    });
  }

  outline(limits: PageLimits) {
    return this.#within(limits, async (page) => {
      const tree = await this.#references.outline(page);
      const site = this.#traffic.outside(page.url());
      return { address: shownAddress(page.url()), site, title: await page.title(), tree };
    });
  }

  text(limits: PageLimits): Promise<string> {
    return this.#within(limits, async (page) => {
      await wakeFrames(page);
      const texts = page.frames().map(async (frame) => {
        const isShown = !frame.parentFrame() || (await (await frame.frameElement()).isVisible());
        return isShown ? frame.locator('body').allInnerTexts() : [];
      });
      // A frame may go away while it is read.
      return (await Promise.all(texts.map((text) => text.catch(() => [])))).flat().join('\n').replaceAll('\u00A0', ' ');
    });
  }

  screenshot(limits: PageLimits) {
    return this.#within(limits, async (page) => ({ mediaType: 'image/png' as const, bytes: await page.screenshot() }));
  }

  takeNews() {
    return this.#news.take();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#context.close().catch(() => {});
  }

  #begin({ site, answer }: Pick<PageAction, 'site' | 'answer'>, { readOnly = false }: PageLimits): void {
    this.#traffic.begin({ site, readOnly });
    this.#tabs.answer = answer;
    this.#tabs.isExpecting = false;
  }

  /** The outside origin of the form that an action submits, or else of the frame that it lands in. */
  async #reachOf(page: Page, on: Locator | undefined, action: PageAction): Promise<string | undefined> {
    const element = await (on ? on.elementHandle() : action.verb === 'press' && focused(page.mainFrame()));
    if (!element) return this.#traffic.outsideOf(page.mainFrame());
    const frame = (await element.contentFrame()) ?? (await element.ownerFrame()) ?? page.mainFrame();
    return this.#traffic.outside(await formAddress(element, action)) ?? this.#traffic.outsideOf(frame);
  }

  async #back(page: Page): Promise<void> {
    const { currentIndex, entries } = await this.#send(page, 'Page.getNavigationHistory');
    const before = entries[currentIndex - 1]?.url ?? 'about:blank';
    if (before !== 'about:blank') await this.#steer(page, before, () => page.goBack({ waitUntil: 'commit' }));
    else if (this.#tabs.count > 1) await page.close();
    else throw new PageFault('There is no page before this one.');
  }

  async #steer<T>(page: Page, url: string, go: () => Promise<T>): Promise<T> {
    this.#traffic.isSteering = true;
    try {
      return await go();
    } catch (error) {
      const message = messageOf(error);
      const code = /net::\w+/.exec(message)?.[0];
      // Chromium's error page comes a moment later, and would cut into the next call.
      if (code && code !== 'net::ERR_ABORTED')
        await page.waitForURL(/^chrome-error:/, { timeout: 1000 }).catch(() => {});
      else await this.#send(page, 'Page.stopLoading');
      const why = message.includes('Download is starting')
        ? 'It is a download, which the browser refuses.'
        : message.includes('Timeout')
          ? 'It did not answer in time.'
          : (this.#traffic.faultOf(url) ?? (code && `${code}.`));
      throw why ? new PageFault(`${oneLine(shownAddress(url), 200)} was not opened. ${why}`) : error;
    } finally {
      this.#traffic.isSteering = false;
    }
  }

  async #send<Method extends 'Page.stopLoading' | 'Page.getNavigationHistory'>(page: Page, method: Method) {
    const channel = await this.#context.newCDPSession(page);
    return channel.send(method).finally(() => void channel.detach().catch(() => {}));
  }

  /** Waits for what an action set off: a new page until the limit, and other requests for a moment. */
  async #settle(limits: PageLimits): Promise<void> {
    await this.#untilQuiet(limits);
    // No rule sees a redirect before it is followed.
    const landed = this.#around.homebound && this.#traffic.outside(this.#tabs.shown?.url());
    if (landed) throw new PageFault(`The page was redirected. ${this.#traffic.barred(landed)}`);
  }

  async #untilQuiet({ seconds, signal }: PageLimits): Promise<void> {
    const traffic = this.#traffic;
    const startedAt = performance.now();
    traffic.changedAt = startedAt;
    for (;;) {
      await sleep(POLL_MS, undefined, { signal });
      const now = performance.now();
      const isLoading = [...traffic.pending].some(isForTab);
      if (traffic.pending.size === 0 && !this.#tabs.isExpecting && now - traffic.changedAt >= QUIET_MS) return;
      if (now - startedAt < (isLoading ? seconds * 1000 : MAX_SETTLING_MS)) continue;
      if (!isLoading || !this.#tabs.shown) return;
      // A tab that is waiting for its next page answers nothing else.
      this.#news.add('notice', `Loading was stopped after ${seconds} s.`);
      return void (await this.#send(this.#tabs.shown, 'Page.stopLoading'));
    }
  }

  /** Closes the tabs if the work hangs or is cancelled, so that nothing of it can land later. */
  async #within<T>({ seconds, signal }: PageLimits, work: (page: Page) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    const page = this.#tabs.shown;
    const gone = () =>
      this.#context.browser()?.isConnected()
        ? new PageFault('The page has crashed or closed. Open it again.')
        : new HeddleError('not_ready', 'The browser has ended unexpectedly. Open the page again.');
    if (!page) throw gone();
    page.setDefaultTimeout(seconds * 1000);
    const done = new AbortController();
    // The limit holds for the action, and again for what it sets off.
    const hung = sleep(2 * seconds * 1000 + GRACE_MS, undefined, { signal: AbortSignal.any([signal, done.signal]) });
    try {
      const outcome = await Promise.race([work(page).then((value) => ({ value })), hung]);
      if (outcome) return outcome.value;
      await this.#tabs.keep(0);
      throw new PageFault('The page hung, and was closed. A script of it may be in an endless loop.');
    } catch (error) {
      if (signal.aborted) void this.#tabs.keep(0);
      signal.throwIfAborted();
      if (error instanceof HeddleError) throw error;
      if (!this.isOpen) throw gone();
      // A page's script can choose these words.
      this.#news.add('notice', `The browser said: ${messageOf(error).split('\n')[0]}`);
      throw new PageFault('The browser could not do that.');
    } finally {
      done.abort();
    }
  }
}
