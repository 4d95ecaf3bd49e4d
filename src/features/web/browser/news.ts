import type { PageNews } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { FILE_SITE } from './file-site.ts';

const MAX_OF_A_KIND = 8;
const LONGEST = 400;

/** What has happened since the last call. Each kind has room of its own, so that noise cannot hide an exception. */
export class News {
  #items: PageNews[] = [];
  #dropped = 0;

  add(kind: PageNews['kind'], whole: string): void {
    const text = oneLine(whole.replaceAll(`${FILE_SITE}/`, ''), LONGEST);
    const alike = this.#items.filter((item) => item.kind === kind);
    if (alike.some((item) => item.text === text)) return;
    if (alike.length < MAX_OF_A_KIND) this.#items.push({ kind, text });
    else this.#dropped++;
  }

  take(): PageNews[] {
    const items = this.#items.splice(0);
    if (this.#dropped > 0) items.push({ kind: 'notice', text: `${this.#dropped} more messages were left out.` });
    this.#dropped = 0;
    return items;
  }
}
