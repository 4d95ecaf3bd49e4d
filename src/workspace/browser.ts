import { defineContract, HeddleError } from '../kernel/index.ts';
import type { Picture, PictureSize } from '../protocol/index.ts';

/** One thing that a person could do in a page. */
export interface PageAction {
  readonly verb: 'click' | 'fill' | 'select' | 'press' | 'check' | 'uncheck' | 'hover' | 'scroll' | 'upload' | 'back';
  /** An element, by a reference from the latest outline, or by its name, label or text. */
  readonly target?: { readonly ref: string } | { readonly name: string; readonly role?: string };
  /** What to fill in, or the option, key, direction or file. */
  readonly text?: string;
  /** The outside origin that the action may reach. Without it, an action that would reach one is refused. */
  readonly site?: string;
  /** Accepts a dialog that the action opens, and is the text for a prompt. Without it, a dialog is dismissed. */
  readonly answer?: string;
}

/** What bounds one call to a page. */
export interface PageLimits {
  readonly seconds: number;
  readonly signal: AbortSignal;
  /** Keeps what the call sets off from the run's own servers, which may change files. */
  readonly readOnly?: boolean;
  /** Keeps it from the user's servers, though the run may use them. */
  readonly noNetwork?: boolean;
}

/** In CSS pixels. Under 600 wide it is a phone's: touch, no hover, and the page's viewport tag is obeyed. */
export type Viewport = PictureSize;

/** A PNG with one pixel for each of the viewport's. */
export interface Screenshot extends Picture {
  readonly size: PictureSize;
  /** The size of the whole page. If it is wider than the viewport, the page overflows. */
  readonly pageSize: PictureSize;
}

interface ScreenshotOptions {
  readonly fullPage?: boolean;
  /** Leaves out pictures, canvases, videos and background images, and keeps the layout. */
  readonly withoutImages?: boolean;
}

/** Something that happened in a page. Its text is the page's word, and so untrusted. */
export interface PageEvent {
  readonly kind: 'exception' | 'console' | 'request' | 'notice';
  readonly text: string;
  /** The text after its kind, as it is shown: "Uncaught: …". */
  readonly line: string;
}

/** A page as a model reads it. */
export interface PageOutline {
  /** A URL, or the path of a workspace file. */
  readonly address: string;
  /** The origin, if it is an outside site. */
  readonly site?: string;
  readonly title: string;
  /** The accessibility tree, one element a line, with references. */
  readonly tree: string;
}

/** What a page did or lacked. Any other error means that the browser could not be used at all. */
export class PageError extends HeddleError {
  constructor(message: string) {
    super('page_fault', message);
  }
}

/** Cookies, storage and tabs of its own, of which the newest is shown. It takes one call at a time. */
export interface BrowserPage extends AsyncDisposable {
  /** False before the first `open`, and after a hang, a crash or a cancellation. */
  readonly isOpen: boolean;
  /** 1024×768 at first. */
  readonly viewport: Viewport;
  /** Holds from now on, and may come before the first `open`. An open page keeps its state. */
  resize(viewport: Viewport, limits: PageLimits): Promise<void>;
  /** Opens an http or https URL, or a file of the workspace, and gives the status. It throws if only a part arrives. */
  open(address: URL | string, limits: PageLimits): Promise<number>;
  /** Gives the status of the page that the action brought, if it brought one. */
  act(action: PageAction, limits: PageLimits): Promise<number | undefined>;
  outline(limits: PageLimits): Promise<PageOutline>;
  /** The text that a person would see, in every frame. */
  text(limits: PageLimits): Promise<string>;
  /**
   * Waits until the document has wholly arrived, or throws. Up to the limit it also waits for the data that the page has
   * asked its own server for since the latest action, which `open` and `act` wait for only briefly.
   */
  settle(limits: PageLimits): Promise<void>;
  /** Of the viewport, or of up to 16,000 pixels of the whole page, with fonts and pictures loaded and animations stopped. */
  screenshot(limits: PageLimits, options?: ScreenshotOptions): Promise<Screenshot>;
  /** What has happened since this was last asked. */
  takeEvents(): PageEvent[];
}

/** The user's installed browser, under the run's rules for the network. It starts on first use, and ends with the run. */
export interface Browser {
  /** A `localOnly` page may load scripts and the like from outside, but never goes there or sends anything. */
  newPage(options?: { readonly localOnly?: boolean }): Promise<BrowserPage>;
}

export const Browser = defineContract<Browser>('Browser');
