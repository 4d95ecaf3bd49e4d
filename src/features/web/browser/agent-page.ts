import {
  Browser,
  type BrowserPage,
  type Context,
  failed,
  HeddleError,
  type Outcome,
  outputLimitOf,
  PageError,
  type PageLimits,
  produced,
  renderPrompt,
  tellOnResume,
} from 'heddle/pack';
import { oneAtATime, pollUntil } from '../../../lib/async.ts';
import { showEvents, showPage } from './format-page.ts';
import { type ActInput, type OpenInput, parseViewport, type ReadInput } from './inputs.ts';
import { isDirection } from './scroll.ts';
import { showScreenshot } from './show-screenshot.ts';

const OPEN_SECONDS = 30;
const SECONDS = 10;
const POLL_MS = 100;
const NO_ADDRESS = /^(about:blank|chrome-error:)/;
const NO_PAGE = failed('no_page', 'No page is open. Open one with browser_open.');

type View = Omit<ReadInput, 'waitFor'>;
type Work = (page: BrowserPage) => Promise<unknown>;

const limitsOf = (seconds: number, { signal, guards }: Context): PageLimits => ({
  seconds,
  signal,
  readOnly: guards.readOnly,
  noNetwork: guards.noNetwork,
});

const flat = (text: string) => text.replace(/\s+/g, ' ').toLowerCase();

async function waitFor(page: BrowserPage, text: string, limits: PageLimits): Promise<void> {
  const isShown = async () => flat(await page.text(limits)).includes(flat(text));
  if (await pollUntil(isShown, limits, POLL_MS)) return;
  throw new PageError(`The text did not appear within ${limits.seconds} s.`);
}

function checkFields({ action, ref, text }: ActInput): void {
  const lacks = (field: string) => new HeddleError('invalid_input', `"${action}" needs "${field}".`);
  if (!ref && !['press', 'scroll', 'back'].includes(action)) throw lacks('ref');
  if (action === 'fill' ? text === undefined : !text && ['select', 'press', 'upload'].includes(action))
    throw lacks('text');
  if (action === 'scroll' && text && !isDirection(text.toLowerCase()))
    throw new HeddleError(
      'invalid_input',
      '"scroll" goes "up", "down", "left" or "right", in the page or in the pane that holds "ref".',
    );
}

/** The one page of a run, as the model's tools see it. */
export class AgentPage {
  #page: BrowserPage | undefined;
  /** The reads of one reply come at once, and a run's children share its page. */
  readonly #inTurn = oneAtATime(<T>(work: () => Promise<T>) => work());

  open(address: URL | string, view: Omit<OpenInput, 'url'>, ctx: Context): Promise<Outcome<string>> {
    const limits = limitsOf(view.timeoutSeconds ?? OPEN_SECONDS, ctx);
    return this.#inTurn(async () => {
      if (!this.#page?.isOpen) {
        const lost = this.#page;
        await lost?.[Symbol.asyncDispose]();
        this.#page = await (await ctx.require(Browser)).newPage();
        if (lost) await this.#page.resize(lost.viewport, limits);
      }
      tellOnResume(ctx, 'browser', await renderPrompt(ctx, 'browser.reset'));
      return this.#show(this.#page, view, ctx, (page) => page.open(address, limits));
    });
  }

  act(input: ActInput, ctx: Context): Promise<Outcome<string>> {
    checkFields(input);
    const { action: verb, ref, text, site, answer, timeoutSeconds: seconds = SECONDS } = input;
    const action = { verb, target: ref ? { ref } : undefined, text, site: site && new URL(site).origin, answer };
    return this.#onPage(input, ctx, (page) => page.act(action, limitsOf(seconds, ctx)));
  }

  read(input: ReadInput, ctx: Context): Promise<Outcome<string>> {
    const { timeoutSeconds: seconds = SECONDS } = input;
    return this.#onPage(input, ctx, async (page) => {
      if (input.waitFor) await waitFor(page, input.waitFor, { seconds, signal: ctx.signal });
    });
  }

  #onPage(view: View, ctx: Context, work: Work): Promise<Outcome<string>> {
    return this.#inTurn(async () => (this.#page ? this.#show(this.#page, view, ctx, work) : NO_PAGE));
  }

  /** The page follows a fault too, because what to try next depends on it. */
  async #show(page: BrowserPage, view: View, ctx: Context, work: Work): Promise<Outcome<string>> {
    let fault: string | undefined;
    const note = (error: unknown) => {
      if (!(error instanceof PageError)) throw error;
      fault = error.message;
      return undefined;
    };
    const limits = { seconds: view.timeoutSeconds ?? SECONDS, signal: ctx.signal };
    const viewport = view.viewport && parseViewport(view.viewport);
    await (viewport ? page.resize(viewport, limits) : Promise.resolve()).then(() => work(page)).catch(note);
    const wantsPicture = !fault && (view.screenshot || view.question);
    const said = wantsPicture ? await showScreenshot(page, view, ctx).catch(note) : undefined;
    const outline = page.isOpen || !fault ? await page.outline(limits).catch(note) : undefined;
    const first = fault ?? said;
    const room = outputLimitOf(ctx) - (first?.length ?? 0);
    // The proxy's refusal comes as a fault, as a failed request and as the page.
    const events = page.takeEvents().filter(({ text }) => !fault || !text.includes(fault));
    const isBlank = !outline || (fault && (NO_ADDRESS.test(outline.address) || outline.tree.includes(fault)));
    const shown = isBlank ? showEvents(events) : showPage(outline, events, view, room);
    const text = [first, shown].filter(Boolean).join('\n');
    return fault ? failed('page_fault', text) : produced(text);
  }
}
