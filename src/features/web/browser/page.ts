import { setTimeout as sleep } from 'node:timers/promises';
import { type BrowserPage, HeddleError, type PageAction, PageError, type PageLimits, type Viewport } from 'heddle/pack';
import type { Browser, BrowserContext, Locator, Page } from 'playwright-core';
import { oneLine } from '../../../lib/clip.ts';
import { messageOf } from '../../../lib/errors.ts';
import { formAddress, perform } from './actions.ts';
import { Downloads } from './downloads.ts';
import { focused, locateNamed, References, wakeFrames } from './elements.ts';
import { isPassive } from './inputs.ts';
import { type PageSetup, Requests } from './requests.ts';
import { DEFAULT_VIEWPORT, Screens } from './screens.ts';
import { SECRET_FIELDS } from './secret-fields.ts';
import { PageEvents, Tabs } from './tabs.ts';
import { DEAD_DOMAIN, shownAddress, urlOfFile } from './workspace-files.ts';

/** A page has settled when no request has been under way for this long. */
const QUIET_MS = 120;
/** Some pages are never quiet. */
const MAX_SETTLING_MS = 2000;
const POLL_MS = 20;
/** The kinds of request without which a page is only half there. */
const PARTS = ['document', 'script', 'stylesheet'];
const PARTS_AND_DATA = [...PARTS, 'fetch', 'xhr'];
/** How long past a limit a page may stay silent before it counts as hung. */
const GRACE_MS = 4000;
const MAX_RETAKES = 2;

const isAmong = (field: { matches(selector: string): boolean }, selector: string) => field.matches(selector);

/** A browser context, driven through Playwright. */
export class PlaywrightPage implements BrowserPage {
  readonly #context: BrowserContext;
  readonly #setup: PageSetup;
  readonly #events: PageEvents;
  readonly #requests: Requests;
  readonly #tabs: Tabs;
  readonly #downloads: Downloads;
  readonly #references = new References();
  readonly #screens = new Screens();

  private constructor(context: BrowserContext, setup: PageSetup, requests: Requests, events: PageEvents) {
    this.#context = context;
    this.#setup = setup;
    this.#requests = requests;
    this.#events = events;
    this.#downloads = new Downloads(setup.workspace, (notice) => events.add('notice', notice));
    this.#tabs = new Tabs(context, events, this.#downloads, () => requests.shows(this.#tabs.shown?.mainFrame()));
  }

  static async start(browser: Browser, setup: PageSetup): Promise<PlaywrightPage> {
    const events = new PageEvents();
    const requests = new Requests(setup, events);
    try {
      const context = await browser.newContext({
        proxy: { ...(await requests.proxy.listen()), bypass: `<-loopback>,.${DEAD_DOMAIN}` },
        viewport: DEFAULT_VIEWPORT,
        acceptDownloads: !setup.localOnly,
        // Their requests would pass by the routing.
        serviceWorkers: 'block',
      });
      await requests.watch(context);
      return new PlaywrightPage(context, setup, requests, events);
    } catch (error) {
      await requests.proxy.close();
      throw error;
    }
  }

  get isOpen(): boolean {
    return this.#tabs.shown !== undefined;
  }

  get viewport(): Viewport {
    return this.#screens.viewport;
  }

  async resize(viewport: Viewport, limits: PageLimits): Promise<void> {
    this.#screens.viewport = viewport;
    this.#requests.pending.clear();
    if (this.isOpen) await this.#within(limits, () => this.#untilQuiet(limits, PARTS));
  }

  settle(limits: PageLimits): Promise<void> {
    return this.#within(limits, () => this.#untilQuiet(limits, PARTS_AND_DATA));
  }

  async open(address: URL | string, limits: PageLimits): Promise<number> {
    const { href } = address instanceof URL ? address : urlOfFile(this.#setup.workspace, address);
    await this.#tabs.keep(1);
    if (!this.isOpen) await this.#context.newPage();
    return this.#within(limits, async (page) => {
      this.#begin({}, limits);
      const response = await this.#navigate(page, href, () => page.goto(href, { waitUntil: 'commit' }));
      // With no response, the address was itself a download.
      if (response) this.#downloads.refusal ??= 'the page began it unasked. Click its link';
      await this.#settle(limits);
      if (!limits.readOnly) await this.#downloads.save(limits);
      const fault = response && this.#requests.failureIn(response);
      if (fault) throw new PageError(fault);
      return response?.status() ?? 200;
    });
  }

  act(action: PageAction, limits: PageLimits): Promise<number | undefined> {
    return this.#within(limits, async (page) => {
      const { verb, target } = action;
      const on =
        target &&
        (await ('ref' in target ? this.#references.locate(page, target.ref) : locateNamed(page, target, verb, limits)));
      const reached = await this.#originReachedBy(page, on, action);
      if (reached && reached !== action.site)
        throw new PageError(`Nothing was done. ${this.#requests.whyBlocked(reached)}`);
      this.#begin(isPassive(verb) ? { answer: action.answer } : action, limits);
      const { secrets } = this.#events;
      await secrets.learn(page);
      // A page may send a code off as soon as it is whole, and be gone before its field is read.
      if (verb === 'fill' && (await on?.evaluate(isAmong, SECRET_FIELDS))) secrets.add(action.text ?? '');
      const remark = await (verb === 'back' ? this.#back(page) : perform(page, on, action, this.#setup.workspace));
      if (remark) this.#events.add('notice', remark);
      await this.#settle(limits);
      // Such a call on an outside site is no write, so undo would not know of the file.
      if (!limits.readOnly && !(isPassive(verb) && action.site)) await this.#downloads.save(limits);
      return this.#requests.status;
    });
  }

  outline(limits: PageLimits) {
    return this.#within(limits, async (page) => {
      const { secrets } = this.#events;
      const tree = await this.#references.outline(page);
      await secrets.learn(page);
      return {
        address: shownAddress(secrets.hide(page.url())),
        site: this.#requests.outside(page.url()),
        title: secrets.hide(await page.title()),
        tree: secrets.hideInOutline(tree),
      };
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

  screenshot(limits: PageLimits, options = {}) {
    return this.#within(limits, async (page) => {
      const loadedAt = () => page.evaluate('performance.timeOrigin').catch(() => Number.NaN);
      // A dev server reloads a page when it likes, and one that is caught between two loads is blank.
      for (let retakes = 0; ; retakes++) {
        if (this.#requests.awaits(PARTS)) await this.#untilQuiet(limits, PARTS);
        const before = await loadedAt();
        const picture = await this.#screens.capture(page, options, limits.seconds);
        if (retakes === MAX_RETAKES || (before === (await loadedAt()) && !this.#requests.awaits(PARTS))) return picture;
      }
    });
  }

  takeEvents() {
    for (const name of this.#downloads.names)
      this.#events.add(
        'notice',
        `The download of "${name}" is not saved yet. The next action waits for it, and saves it.`,
      );
    return this.#events.take();
  }

  /** Closes its way onto the network. */
  disconnect(): Promise<void> {
    return this.#requests.proxy.close();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#context.close().catch(() => {});
    await this.disconnect();
  }

  #begin({ site, answer }: Pick<PageAction, 'site' | 'answer'>, { readOnly, noNetwork }: PageLimits): void {
    this.#requests.begin({ site, readOnly, noNetwork });
    this.#downloads.refusal = this.#setup.localOnly
      ? 'an exercise keeps no files'
      : readOnly
        ? 'this call is read-only'
        : undefined;
    this.#tabs.answer = answer;
    this.#tabs.isExpecting = false;
  }

  /** The outside origin of the form that an action submits, or else of the frame that it lands in. */
  async #originReachedBy(page: Page, on: Locator | undefined, action: PageAction): Promise<string | undefined> {
    const element = await (on ? on.elementHandle() : action.verb === 'press' && focused(page.mainFrame()));
    if (!element) return this.#requests.outsideOf(page.mainFrame());
    const frame = (await element.contentFrame()) ?? (await element.ownerFrame()) ?? page.mainFrame();
    return this.#requests.outside(await formAddress(element, action)) ?? this.#requests.outsideOf(frame);
  }

  async #back(page: Page): Promise<undefined> {
    const { currentIndex, entries } = await this.#send(page, 'Page.getNavigationHistory');
    const before = entries[currentIndex - 1]?.url ?? 'about:blank';
    if (before !== 'about:blank') await this.#navigate(page, before, () => page.goBack({ waitUntil: 'commit' }));
    else if (this.#tabs.count > 1) await page.close();
    else throw new PageError('There is no page before this one.');
  }

  async #navigate<T>(page: Page, url: string, go: () => Promise<T>): Promise<T | undefined> {
    this.#requests.goingTo = url;
    try {
      return await go();
    } catch (error) {
      const message = messageOf(error);
      if (message.includes('Download is starting') && !this.#downloads.refusal) return undefined;
      const code = /net::\w+/.exec(message)?.[0];
      // Chromium's error page comes a moment later, and would cut into the next call.
      if (code && code !== 'net::ERR_ABORTED')
        await page.waitForURL(/^chrome-error:/, { timeout: 1000 }).catch(() => {});
      else await this.#send(page, 'Page.stopLoading');
      const why = message.includes('Download is starting')
        ? `It is a download, and ${this.#downloads.refusal}.`
        : message.includes('Timeout')
          ? 'It did not answer in time.'
          : (this.#requests.failureOf(url) ?? (code && `${code}.`));
      throw why ? new PageError(`${oneLine(shownAddress(url), 200)} was not opened. ${why}`) : error;
    } finally {
      this.#requests.goingTo = undefined;
    }
  }

  async #send<Method extends 'Page.stopLoading' | 'Page.getNavigationHistory'>(page: Page, method: Method) {
    const channel = await this.#context.newCDPSession(page);
    return channel.send(method).finally(() => void channel.detach().catch(() => {}));
  }

  /** Waits for what an action set off: a new page until the limit, and other requests for a moment. */
  async #settle(limits: PageLimits): Promise<void> {
    await this.#untilQuiet(limits, PARTS);
    // No rule sees a redirect before it is followed.
    const landed = this.#setup.localOnly && this.#requests.outside(this.#tabs.shown?.url());
    if (landed) throw new PageError(`The page was redirected. ${this.#requests.whyBlocked(landed)}`);
  }

  /** Waits for the page's own requests of the `awaited` kinds until the limit, and for any others a moment longer. */
  async #untilQuiet({ seconds, signal }: PageLimits, awaited: readonly string[]): Promise<void> {
    const requests = this.#requests;
    const startedAt = performance.now();
    let neededAt = startedAt;
    requests.changedAt = startedAt;
    for (;;) {
      await sleep(POLL_MS, undefined, { signal });
      const now = performance.now();
      if (requests.pending.size === 0 && !this.#tabs.isExpecting && now - requests.changedAt >= QUIET_MS) return;
      const page = this.#tabs.shown;
      if (!page) return;
      if (requests.awaits(awaited)) neededAt = now;
      const isLate = now - startedAt >= seconds * 1000;
      if (!isLate && now - neededAt < MAX_SETTLING_MS) continue;
      // A script from another site can hold the parser up too. The document may be replaced while it is asked.
      const isParsing = () => page.evaluate('document.readyState === "loading"').catch(() => true);
      if (!requests.awaits(PARTS) && !(await isParsing())) return;
      neededAt = now;
      if (!isLate) continue;
      // A tab that is waiting for its next page answers nothing else.
      await this.#send(page, 'Page.stopLoading');
      throw new PageError(`The page had not wholly arrived after ${seconds} s, so loading was stopped.`);
    }
  }

  /** Closes the tabs if the work hangs or is cancelled, so that nothing of it can land later. */
  async #within<T>({ seconds, signal }: PageLimits, work: (page: Page) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    const page = this.#tabs.shown;
    const gone = () =>
      this.#context.browser()?.isConnected()
        ? new PageError('The page has crashed or closed. Open it again.')
        : new HeddleError('not_ready', 'The browser has ended unexpectedly. Open the page again.');
    if (!page) throw gone();
    page.setDefaultTimeout(seconds * 1000);
    const done = new AbortController();
    // The limit holds for the action, and again for what it sets off.
    const hung = sleep(2 * seconds * 1000 + GRACE_MS, undefined, { signal: AbortSignal.any([signal, done.signal]) });
    try {
      const working = this.#screens.fit(page).then(() => work(page));
      const outcome = await Promise.race([working.then((value) => ({ value })), hung]);
      if (outcome) return outcome.value;
      await this.#tabs.keep(0);
      throw new PageError('The page hung, and was closed. A script of it may be in an endless loop.');
    } catch (error) {
      if (signal.aborted) void this.#tabs.keep(0);
      signal.throwIfAborted();
      if (error instanceof HeddleError) throw error;
      if (!this.isOpen) throw gone();
      // A page's script can choose these words.
      this.#events.add('notice', `The browser said: ${messageOf(error).split('\n')[0]}`);
      throw new PageError('The browser could not do that.');
    } finally {
      done.abort();
    }
  }
}
