// The tabs of a browser context, and the events that they report.
import type { PageEvent } from 'heddle/pack';
import type { BrowserContext, Dialog, Page } from 'playwright-core';
import { oneLine } from '../../../lib/clip.ts';
import type { Downloads } from './downloads.ts';
import { FieldSecrets } from './secret-fields.ts';
import { FILES_ORIGIN } from './workspace-files.ts';

const MAX_TABS = 8;
const MAX_OF_A_KIND = 8;
const MAX_LENGTH = 400;
const LABELS = { exception: 'Uncaught: ', console: 'Console error: ', request: 'Failed request: ', notice: '' };

/** What has happened since the last call. Each kind has room of its own, so that noise cannot hide an exception. */
export class PageEvents {
  readonly secrets = new FieldSecrets();
  #items: PageEvent[] = [];
  #dropped = 0;

  add(kind: PageEvent['kind'], whole: string): void {
    const text = oneLine(this.secrets.hide(whole).replaceAll(`${FILES_ORIGIN}/`, ''), MAX_LENGTH);
    const alike = this.#items.filter((item) => item.kind === kind);
    if (alike.some((item) => item.text === text)) return;
    if (alike.length < MAX_OF_A_KIND) this.#items.push({ kind, text, line: LABELS[kind] + text });
    else this.#dropped++;
  }

  take(): PageEvent[] {
    const items = this.#items
      .splice(0)
      .map(({ kind, text, line }) => ({ kind, text: this.secrets.hide(text), line: this.secrets.hide(line) }));
    const text = `${this.#dropped} more messages were left out.`;
    if (this.#dropped > 0) items.push({ kind: 'notice', text, line: text });
    this.#dropped = 0;
    return items;
  }
}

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
  readonly #events: PageEvents;
  readonly #downloads: Downloads;

  constructor(context: BrowserContext, events: PageEvents, downloads: Downloads, onChange: () => void) {
    this.#downloads = downloads;
    this.#events = events;
    context.on('page', (page) => this.#add(page, onChange));
    // It fails only if the tab has closed meanwhile.
    context.on('dialog', (dialog) => this.#answerDialog(dialog).catch(() => {}));
    context.on('weberror', (error) => events.add('exception', describeException(error.error())));
    context.on('console', (message) => {
      const isRequest = message.text().startsWith('Failed to load resource');
      if (message.type() === 'error' && !isRequest) events.add('console', message.text());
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
      this.#events.add('notice', `A new tab was closed, because ${MAX_TABS} are open.`);
      return void this.keep(MAX_TABS);
    }
    if (this.count > 1) this.#events.add('notice', 'A new tab opened, and is shown. "back" returns from it.');
    // It fails only if the tab has closed meanwhile.
    this.#watch(page).catch(() => {});
    page.on('framenavigated', onChange);
    page.on('close', () => {
      if (!this.#open.includes(page)) return;
      if (page === this.shown && this.count > 1) this.#events.add('notice', 'The tab closed. The one before is shown.');
      this.#open.splice(this.#open.indexOf(page), 1);
      onChange();
    });
    page.on('crash', () => {
      this.#events.add('notice', 'The page crashed.');
      void this.keep(0);
    });
    page.on('download', (download) => this.#downloads.add(download));
    // With a listener, no file dialog of the system's opens.
    page.on('filechooser', () => {});
    page.on('websocket', (socket) =>
      socket.on('socketerror', (error) => this.#events.add('request', `${socket.url()}: ${error}`)),
    );
    onChange();
  }

  /** Playwright tells of a tab only once it has loaded something, which can be long after the click, and never of a download's size. */
  async #watch(page: Page): Promise<void> {
    const channel = await page.context().newCDPSession(page);
    channel.on('Page.windowOpen', () => {
      this.isExpecting = true;
    });
    const urls = new Map<string, string>();
    channel.on('Page.downloadWillBegin', ({ guid, url }) => urls.set(guid, url));
    channel.on('Page.downloadProgress', ({ guid, receivedBytes, totalBytes }) =>
      this.#downloads.progress(urls.get(guid), Math.max(receivedBytes, totalBytes)),
    );
    await channel.send('Page.enable');
  }

  #answerDialog(dialog: Dialog): Promise<void> {
    const type = dialog.type();
    if (type === 'beforeunload') return dialog.accept();
    const isAccepted = type === 'alert' || this.answer !== undefined;
    const fate = isAccepted ? 'accepted' : 'dismissed (to accept it, repeat the action with "answer")';
    this.#events.add('notice', `A dialog (${type}) was ${fate}: ${dialog.message()}`);
    return isAccepted ? dialog.accept(this.answer || dialog.defaultValue()) : dialog.dismiss();
  }
}
