import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import type { PageAction, PageLimits, Workspace } from 'heddle/pack';
import type { BrowserContext, Frame, Request, Response, Route } from 'playwright-core';
import { messageOf } from '../../../lib/errors.ts';
import { type Target, targetOf } from '../../../lib/network/address.ts';
import { ProxyServer, REFUSAL_HEADER } from '../../../lib/network/proxy-server.ts';
import { BARRED, type Gateway } from '../gateway/gateway.ts';
import type { PageEvents } from './tabs.ts';
import { FILES_ORIGIN, pathOfUrl, readableFile } from './workspace-files.ts';

export interface PageSetup {
  readonly gateway: Gateway;
  readonly workspace: Workspace | undefined;
  readonly localOnly: boolean;
}

type Grant = Pick<PageAction, 'site'> & Pick<PageLimits, 'readOnly' | 'noNetwork'>;

const ONLY_READS = /^(GET|HEAD|OPTIONS)$/;
/** The page gave these up itself, or they were refused here and have been told of. */
const NOT_WORTH_REPORTING = /ERR_ABORTED|ERR_BLOCKED_BY_CLIENT/;

const originOf = (url: string) => (/^(blob:)?https?:/.test(url) ? URL.parse(url)?.origin : undefined);

/** A frame with no address of its own belongs to the one that holds it. */
const originOfFrame = (frame: Frame | null | undefined): string | undefined =>
  frame ? (originOf(frame.url()) ?? originOfFrame(frame.parentFrame())) : undefined;

function frameOf(request: Request): Frame | undefined {
  try {
    return request.frame();
  } catch {
    return undefined; // The first request of a new tab comes before its frame.
  }
}

/** Whether it asks for a tab's whole page. */
const isForTab = (request: Request): boolean => request.isNavigationRequest() && !frameOf(request)?.parentFrame();

/** The rules on what pages may ask for, beyond the proxy's, and what is known of their requests. */
export class Requests {
  /** Of the page that a tab has loaded since the latest call began. 0 if it failed to. */
  status: number | undefined;
  /** The address, while Heddle itself moves the tab there, and not the page. */
  goingTo: string | undefined;
  /** Each page has its own, so that a connection is known to be this page's. */
  readonly proxy = new ProxyServer((target, tunnelled, signal) =>
    this.#setup.gateway.connect(target, tunnelled, signal, () => this.#whyBarred(target, tunnelled)),
  );
  /** Those that began since the latest call did, and have not ended. */
  readonly pending = new Set<Request>();
  changedAt = 0;
  readonly #setup: PageSetup;
  readonly #events: PageEvents;
  /** The origin of the latest page that a tab showed. */
  #shown: string | undefined;
  /** What the latest call was allowed: the outside origin to act on, and whether it may change anything. */
  #grant: Grant = {};
  /** The requests to this machine that are under way, and that an outside site has made or redirected. */
  readonly #fromOutside = new Set<Request>();
  #context: BrowserContext | undefined;
  readonly #refused = new WeakSet<Request>();

  constructor(setup: PageSetup, events: PageEvents) {
    this.#setup = setup;
    this.#events = events;
  }

  async watch(context: BrowserContext): Promise<void> {
    this.#context = context;
    const ended = (request: Request) => {
      this.#fromOutside.delete(request);
      if (this.pending.delete(request)) this.changedAt = performance.now();
    };
    context.on('request', (request) => {
      if (request.resourceType() !== 'eventsource') this.pending.add(request);
      if (!this.outside(request.url()) && this.#isFromOutside(request)) this.#fromOutside.add(request);
    });
    context.on('requestfinished', ended);
    context.on('requestfailed', (request) => {
      ended(request);
      const error = request.failure()?.errorText ?? '';
      if (NOT_WORTH_REPORTING.test(error)) return;
      if (isForTab(request)) this.status = 0;
      this.#failed(request, this.failureOf(request.url()) ?? error);
    });
    context.on('response', (response) => {
      if (isForTab(response.request())) this.status = response.status();
      if (response.status() < 400 || this.#refused.has(response.request())) return;
      this.#failed(response.request(), this.failureIn(response) ?? `status ${response.status()}`);
    });
    await context.route(
      () => true,
      // It fails only if the tab has closed meanwhile.
      (route) => this.#route(route).catch(() => {}),
    );
  }

  begin(grant: Grant): void {
    this.#grant = grant;
    this.status = undefined;
    this.pending.clear();
  }

  /** Whether a tab's page is under way, or something of these kinds from the page's own site or this machine. */
  awaits(kinds: readonly string[]): boolean {
    const isNear = (url: string) => [undefined, this.#shown].includes(this.outside(url));
    return [...this.pending].some(
      (each) => isForTab(each) || (kinds.includes(each.resourceType()) && isNear(each.url())),
    );
  }

  shows(frame: Frame | undefined): void {
    this.#shown = originOfFrame(frame) ?? this.#shown;
  }

  /** The origin of an address, if it is neither a local server nor the workspace. */
  outside(url: string | undefined): string | undefined {
    const origin = url && originOf(url);
    return !origin || origin === FILES_ORIGIN || this.#setup.gateway.isOwn(new URL(origin)) ? undefined : origin;
  }

  outsideOf(frame: Frame): string | undefined {
    return this.outside(originOfFrame(frame) ?? this.#shown);
  }

  /** The proxy's words for a request that failed. */
  failureOf(url: string): string | undefined {
    return originOf(url) && this.proxy.failureOf(new URL(url));
  }

  /** The same, for a response that is the proxy's own. */
  failureIn(response: Response): string | undefined {
    return response.headers()[REFUSAL_HEADER] && this.failureOf(response.url());
  }

  /** Why an action may not reach an outside origin, and the way forward. */
  whyBlocked(origin: string): string {
    if (!this.#setup.localOnly)
      return `${origin} is an outside site. If you mean to act on it, repeat the action with "site":"${origin}". Scrolling, hovering and going back cannot.`;
    const advice = origin.startsWith('http://localhost')
      ? " That port is the user's, by web.allow, so serve on another."
      : '';
    return `${origin} is an outside site, and an exercise keeps to its own server and files.${advice}`;
  }

  #isFromOutside(request: Request): boolean {
    const before = request.redirectedFrom();
    if (before) return this.outside(before.url()) !== undefined || this.#isFromOutside(before);
    if (isForTab(request) && request.url() === this.goingTo?.replace(/#.*/, '')) return false;
    // A page can move the frames that it holds and the tabs that it has opened, whatever they show.
    if (request.isNavigationRequest() && this.#context?.pages().some((tab) => this.outside(tab.url()))) return true;
    return this.outside(originOfFrame(frameOf(request)) ?? this.#shown) !== undefined;
  }

  /** No route sees a redirect or a WebSocket, so the user's server is guarded where the connection is made. */
  #whyBarred({ port }: Target, tunnelled: boolean): string | undefined {
    if (this.#grant.noNetwork) return BARRED.offline;
    const isToPort = (url: string | undefined) => url && originOf(url) && targetOf(new URL(url)).port === port;
    if ([...this.#fromOutside].some((request) => isToPort(request.url()))) return BARRED.fromOutside;
    // A tunnel does not say which frame it is for.
    if (!tunnelled || (isToPort(this.goingTo) && !this.outside(this.goingTo))) return undefined;
    const frames = this.#context?.pages().flatMap((page) => page.frames()) ?? [];
    return frames.some((frame) => this.outside(frame.url())) ? BARRED.fromOutside : undefined;
  }

  #failed(request: Request, why: string): void {
    if (!request.url().endsWith('/favicon.ico'))
      this.#events.add('request', `${request.method()} ${request.url()}: ${why}`);
  }

  #refuse(request: Request, why: string): void {
    this.#refused.add(request);
    this.#failed(request, why);
  }

  async #route(route: Route): Promise<void> {
    const request = route.request();
    const frame = frameOf(request);
    const from = originOfFrame(frame) ?? this.#shown;
    if (originOf(request.url()) === FILES_ORIGIN) return this.#serve(route, from);
    const to = this.outside(request.url());
    const top = originOfFrame(frame?.page().mainFrame()) ?? this.#shown;
    const refusal = to ? this.#refusalToOutside(request, to, from, top) : this.#refusalToOwnServer(request, from);
    if (!refusal) return route.continue();
    this.#refuse(request, `not sent. ${refusal}`);
    // An aborted navigation leaves the page as it is, with what was filled in.
    return route.abort(request.isNavigationRequest() ? 'aborted' : 'blockedbyclient');
  }

  /** An outside page may send what it likes, since many need that to load at all. */
  #refusalToOutside(
    request: Request,
    to: string,
    from: string | undefined,
    top: string | undefined,
  ): string | undefined {
    const { site } = this.#grant;
    const isMeant = this.outside(top) !== undefined || (site !== undefined && [to, from].includes(site));
    const reads = ONLY_READS.test(request.method());
    return (this.#setup.localOnly ? reads && !isForTab(request) : reads || isMeant) ? undefined : this.whyBlocked(to);
  }

  /** An outside page may only send the tab back to the run's server, as a sign-in does. */
  #refusalToOwnServer(request: Request, from: string | undefined): string | undefined {
    if (!/^https?:/.test(request.url())) return undefined;
    if (this.#grant.readOnly) return "This call is read-only, and the run's server may change files.";
    const isReturn = isForTab(request) && (ONLY_READS.test(request.method()) || this.#grant.site !== undefined);
    const isFramedByUs =
      request.isNavigationRequest() &&
      !isForTab(request) &&
      !this.outside(originOfFrame(frameOf(request)?.parentFrame()));
    return !this.outside(from) || isReturn || isFramedByUs
      ? undefined
      : "An outside page may not call the run's own server.";
  }

  async #serve(route: Route, from: string | undefined): Promise<void> {
    const request = route.request();
    const isOurs = this.goingTo !== undefined && isForTab(request);
    if (from !== FILES_ORIGIN && !isOurs) {
      this.#refuse(request, 'only a page of the workspace may load its files.');
      return route.abort('aborted');
    }
    try {
      const path = readableFile(this.#setup.workspace, pathOfUrl(new URL(request.url())));
      const body = await readFile(path);
      // With no charset, Chromium would take a page that names none for Windows-1252.
      const type = /\.html?$/i.test(path) ? 'html' : /\.(txt|md|csv|log)$/i.test(path) && 'plain';
      const contentType = type && isUtf8(body) ? `text/${type}; charset=utf-8` : undefined;
      await route.fulfill({ path, body, contentType });
    } catch (error) {
      this.#refuse(request, messageOf(error));
      await route.fulfill({ status: 404, contentType: 'text/plain; charset=utf-8', body: messageOf(error) });
    }
  }
}
