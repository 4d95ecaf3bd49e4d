import {
  Browser,
  type BrowserPage,
  type Context,
  failed,
  HeddleError,
  keepPicture,
  Models,
  type Outcome,
  outputLimitOf,
  PageError,
  type PageLimits,
  produced,
  renderPrompt,
  tellOnResume,
} from 'heddle/pack';
import { oneAtATime, pollUntil } from '../../../lib/async.ts';
import { oneLine } from '../../../lib/clip.ts';
import { untrusted } from '../../../lib/untrusted.ts';
import { showEvents, showPage } from './format-page.ts';
import type { ActInput, ReadInput } from './inputs.ts';

const OPEN_SECONDS = 30;
const SECONDS = 10;
const POLL_MS = 100;
const NO_ADDRESS = /^(about:blank|chrome-error:)/;
const NO_PAGE = failed('no_page', 'No page is open. Open one with browser_open.');

type View = Pick<ReadInput, 'find' | 'offset'> & { readonly seconds?: number };
type Work = (page: BrowserPage) => Promise<string | undefined>;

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

async function screenshot(page: BrowserPage, question: string | undefined, ctx: Context): Promise<string> {
  const limits = { seconds: SECONDS, signal: ctx.signal };
  const picture = await page.screenshot(limits);
  keepPicture(picture, oneLine(question ?? (await page.outline(limits)).address, 200), ctx);
  if (!question) return 'A screenshot was kept for the report.';
  const system = await renderPrompt(ctx, 'browser.look');
  const answer = await (await ctx.require(Models)).look({ system, question, picture });
  return untrusted('a vision model that saw the page', answer);
}

function checkFields({ action, ref, text }: ActInput): void {
  const lacks = (field: string) => new HeddleError('invalid_input', `"${action}" needs "${field}".`);
  if (!ref && !['press', 'scroll', 'back'].includes(action)) throw lacks('ref');
  if (action === 'fill' ? text === undefined : !text && ['select', 'press', 'upload'].includes(action))
    throw lacks('text');
  if (action === 'scroll' && text && !/^(up|down)$/i.test(text))
    throw new HeddleError('invalid_input', '"scroll" goes "up" or "down", or to a "ref".');
}

/** The one page of a run, as the model's tools see it. */
export class AgentPage {
  #page: BrowserPage | undefined;
  /** The reads of one reply come at once, and a run's children share its page. */
  readonly #inTurn = oneAtATime(<T>(work: () => Promise<T>) => work());

  open(address: URL | string, seconds = OPEN_SECONDS, ctx: Context): Promise<Outcome<string>> {
    return this.#inTurn(async () => {
      if (!this.#page?.isOpen) {
        await this.#page?.[Symbol.asyncDispose]();
        this.#page = await (await ctx.require(Browser)).newPage();
      }
      tellOnResume(ctx, 'browser', await renderPrompt(ctx, 'browser.reset'));
      const page = this.#page;
      return this.#show(page, {}, ctx, async () => void (await page.open(address, limitsOf(seconds, ctx))));
    });
  }

  act(input: ActInput, ctx: Context): Promise<Outcome<string>> {
    checkFields(input);
    const { action: verb, ref, text, site, answer, timeoutSeconds: seconds = SECONDS } = input;
    const action = { verb, target: ref ? { ref } : undefined, text, site: site && new URL(site).origin, answer };
    return this.#onPage({ seconds }, ctx, async (page) => void (await page.act(action, limitsOf(seconds, ctx))));
  }

  read(input: ReadInput, ctx: Context): Promise<Outcome<string>> {
    const { timeoutSeconds: seconds = SECONDS } = input;
    return this.#onPage({ ...input, seconds }, ctx, async (page) => {
      if (input.waitFor) await waitFor(page, input.waitFor, { seconds, signal: ctx.signal });
      return input.screenshot || input.question ? screenshot(page, input.question, ctx) : undefined;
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
    const said = await work(page).catch(note);
    const limits = { seconds: view.seconds ?? SECONDS, signal: ctx.signal };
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
