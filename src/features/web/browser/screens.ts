// The screen that a page is laid out for, and pictures of it.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Screenshot, Viewport } from 'heddle/pack';
import type { CDPSession, Page } from 'playwright-core';
import { wakeFrames } from './elements.ts';
import { SECRET_FIELDS } from './secret-fields.ts';

/** No provider scales a picture of this size. */
export const DEFAULT_VIEWPORT: Viewport = { width: 1024, height: 768 };
const MAX_PHONE_WIDTH = 599;
/** Chromium cannot draw much more at once. */
const MAX_SIDE = 16_000;
const MAX_LOADING_MS = 5000;
const STILL = `* { caret-color: transparent !important } ${SECRET_FIELDS} { -webkit-text-security: disc !important }`;

/** As much of the DOM as is used here. */
interface Element {
  readonly shadowRoot: Root | null;
  loading: string;
  decode(): Promise<void>;
  toggleAttribute(name: string, isOn: boolean): void;
}
declare function getComputedStyle(element: Element, pseudo: string): { backgroundImage: string; content: string };
interface Root {
  adoptedStyleSheets: unknown[];
  querySelectorAll(selector: string): Iterable<Element>;
  getAnimations(): { finish(): void; cancel(): void; play(): void }[];
}
declare const document: Root & { fonts: { ready: Promise<unknown> } };
declare const CSSStyleSheet: new () => { replaceSync(css: string): void };

/** Runs in a frame. Waits for its fonts and pictures, and stops what moves. Gives the way to undo that. */
async function holdStill({ css, maxMs, withoutImages }: { css: string; maxMs: number; withoutImages: boolean }) {
  const roots: Root[] = [document];
  for (const root of roots)
    for (const { shadowRoot } of root.querySelectorAll('*')) if (shadowRoot) roots.push(shadowRoot);
  const pictures = roots.flatMap((root) => [...root.querySelectorAll('img')]);
  for (const picture of pictures) if (picture.loading === 'lazy') picture.loading = 'eager';
  const loaded = Promise.allSettled([document.fonts.ready, ...pictures.map((picture) => picture.decode())]);
  await Promise.race([loaded, new Promise((resolve) => setTimeout(resolve, maxMs))]);
  const sheet = new CSSStyleSheet();
  const rules = [css];
  const marked: [Element, string][] = [];
  if (withoutImages) {
    // A layer's important rules win over the page's own.
    const hide = (selector: string, how: string) => rules.push(`@layer { ${selector} { ${how} !important } }`);
    hide('img, picture, canvas, video, object, embed, image, input[type=image]', 'visibility: hidden');
    for (const pseudo of ['', '::before', '::after']) {
      const mark = `data-heddle-image${pseudo.replace('::', '-')}`;
      hide(`[${mark}]${pseudo}`, pseudo ? 'visibility: hidden' : 'background-image: none');
      for (const element of roots.flatMap((root) => [...root.querySelectorAll('*')])) {
        const { backgroundImage, content } = getComputedStyle(element, pseudo);
        if (`${backgroundImage}${content}`.includes('url(')) marked.push([element, mark]);
      }
    }
  }
  for (const [element, mark] of marked) element.toggleAttribute(mark, true);
  sheet.replaceSync(rules.join('\n'));
  for (const root of roots) root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet];
  const endless: ReturnType<Root['getAnimations']> = [];
  for (const animation of roots.flatMap((root) => root.getAnimations())) {
    try {
      animation.finish();
    } catch {
      animation.cancel();
      endless.push(animation);
    }
  }
  return () => {
    for (const root of roots) root.adoptedStyleSheets = root.adoptedStyleSheets.filter((each) => each !== sheet);
    for (const [element, mark] of marked) element.toggleAttribute(mark, false);
    for (const animation of endless) animation.play();
  };
}

/**
 * Playwright fixes a phone's behaviour when a context is made. So that a page can change size and keep its state, each
 * tab is emulated over a session of its own. Pictures go over it too, since one taken over another would reset it.
 */
export class Screens {
  viewport = DEFAULT_VIEWPORT;
  readonly #tabs = new WeakMap<Page, { readonly session: CDPSession; viewport: Viewport }>();

  /** Gives a tab the viewport, unless it has it. */
  async fit(page: Page): Promise<CDPSession> {
    const tab = this.#tabs.get(page) ?? { session: await page.context().newCDPSession(page), viewport: undefined };
    const { session } = tab;
    const { width, height } = this.viewport;
    if (tab.viewport?.width === width && tab.viewport.height === height) return session;
    const mobile = width <= MAX_PHONE_WIDTH;
    const version = page.context().browser()?.version();
    const phone = `Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/${version} Mobile Safari/537.36`;
    await page.setViewportSize({ width, height });
    const screen = { screenWidth: width, screenHeight: height, deviceScaleFactor: 1 };
    await session.send('Emulation.setDeviceMetricsOverride', { width, height, mobile, ...screen });
    await session.send('Emulation.setTouchEmulationEnabled', { enabled: mobile });
    await session.send('Emulation.setUserAgentOverride', { userAgent: mobile ? phone : '' });
    this.#tabs.set(page, { session, viewport: { width, height } });
    return session;
  }

  async capture(page: Page, { fullPage = false, withoutImages = false }, seconds: number): Promise<Screenshot> {
    const session = await this.fit(page);
    await wakeFrames(page);
    const maxMs = Math.min(MAX_LOADING_MS, seconds * 1000);
    // A frame may go away meanwhile, and one that may run no scripts has no timers.
    const held = page
      .frames()
      .map((frame) => frame.evaluateHandle(holdStill, { css: STILL, maxMs, withoutImages }).catch(() => {}));
    await Promise.race([Promise.all(held), sleep(maxMs + 1000, undefined, { ref: false })]);
    try {
      const { cssContentSize: content, cssVisualViewport: visible } = await session.send('Page.getLayoutMetrics');
      // A phone shrinks a page that is too wide for it.
      const { scale } = visible;
      const [width, height] = [Math.min(content.width, MAX_SIDE), Math.min(content.height, MAX_SIDE)];
      const whole = { clip: { x: 0, y: 0, width, height, scale }, captureBeyondViewport: true };
      const { data } = await session.send('Page.captureScreenshot', { format: 'png', ...(fullPage && whole) });
      // Chromium drops the touch screen to draw beyond the viewport.
      if (fullPage && this.viewport.width <= MAX_PHONE_WIDTH)
        for (const enabled of [false, true]) await session.send('Emulation.setTouchEmulationEnabled', { enabled });
      const bytes = Buffer.from(data, 'base64');
      return {
        mediaType: 'image/png',
        bytes,
        size: { width: bytes.readUInt32BE(16), height: bytes.readUInt32BE(20) },
        pageSize: { width: Math.round(content.width), height: Math.round(content.height) },
      };
    } finally {
      for (const each of held) void each.then((handle) => handle?.evaluate((undo) => undo())).catch(() => {});
    }
  }
}
