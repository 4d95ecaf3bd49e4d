import type { BrowserContext, Dialog, Page } from 'playwright-core';
import type { News } from './news.ts';

const MAX_TABS = 8;

function describeException({ name, message, stack = '' }: Error): string {
  const [, where] = /^\s+at (.+)/m.exec(stack) ?? [];
  return `${name ? `${name}: ` : ''}${message}${where ? ` at ${where}` : ''}`;
}

/** The tabs of a context, of which the newest is shown, and what they have to tell. */
export class Tabs {
  /** What the latest action answers a dialog with. */
  answer: string | undefined;
  /** Whether a page has asked for a tab that has yet to appear. */
  isExpecting = false;
  readonly #open: Page[] = [];
  readonly #news: News;

  constructor(context: BrowserContext, news: News, onChange: () => void) {
    this.#news = news;
    context.on('page', (page) => this.#add(page, onChange));
    // It fails only if the tab has closed meanwhile.
    context.on('dialog', (dialog) => this.#settle(dialog).catch(() => {}));
    context.on('weberror', (error) => news.add('exception', describeException(error.error())));
    context.on('console', (message) => {
      const isRequest = message.text().startsWith('Failed to load resource');
      if (message.type() === 'error' && !isRequest) news.add('console', message.text());
    });
  }

  get shown(): Page | undefined {
    return this.#open.at(-1);
  }

  get count(): number {
    return this.#open.length;
  }

  /** Closes all but the oldest few. */
  async keep(count: number): Promise<void> {
    await Promise.allSettled(this.#open.splice(count).map((page) => page.close()));
  }

  #add(page: Page, onChange: () => void): void {
    this.isExpecting = false;
    if (this.#open.push(page) > MAX_TABS) {
      this.#news.add('notice', `A new tab was closed, because ${MAX_TABS} are open.`);
      return void this.keep(MAX_TABS);
    }
    if (this.count > 1) this.#news.add('notice', 'A new tab opened, and is shown. "back" returns from it.');
    // It fails only if the tab has closed meanwhile.
    this.#watchForTabs(page).catch(() => {});
    page.on('framenavigated', onChange);
    page.on('close', () => {
      if (!this.#open.includes(page)) return;
      if (page === this.shown && this.count > 1) this.#news.add('notice', 'The tab closed. The one before is shown.');
      this.#open.splice(this.#open.indexOf(page), 1);
      onChange();
    });
    page.on('crash', () => {
      this.#news.add('notice', 'The page crashed.');
      void this.keep(0);
    });
    page.on('download', (download) =>
      this.#news.add('notice', `The download of "${download.suggestedFilename()}" was refused.`),
    );
    // With a listener, no file dialog of the system's opens.
    page.on('filechooser', () => {});
    page.on('websocket', (socket) =>
      socket.on('socketerror', (error) => this.#news.add('request', `${socket.url()}: ${error}`)),
    );
    onChange();
  }

  /** Playwright tells of a tab only once it has loaded something, which can be long after the click. */
  async #watchForTabs(page: Page): Promise<void> {
    const channel = await page.context().newCDPSession(page);
    channel.on('Page.windowOpen', () => {
      this.isExpecting = true;
    });
    await channel.send('Page.enable');
  }

  #settle(dialog: Dialog): Promise<void> {
    const type = dialog.type();
    if (type === 'beforeunload') return dialog.accept();
    const isAccepted = type === 'alert' || this.answer !== undefined;
    const fate = isAccepted ? 'accepted' : 'dismissed (to accept it, repeat the action with "answer")';
    this.#news.add('notice', `A dialog (${type}) was ${fate}: ${dialog.message()}`);
    return isAccepted ? dialog.accept(this.answer || dialog.defaultValue()) : dialog.dismiss();
  }
}
