import { canRun, defineCommand, defineContract, failed, nothing, produced } from 'heddle/pack';
import * as z from 'zod';
import { head, oneLine } from '../../lib/clip.ts';
import { untrusted } from '../../lib/untrusted.ts';
import { Gateway } from './gateway-contract.ts';
import { outputRoom, WEB_GROUP } from './group.ts';
import type { Page } from './page.ts';
import { MAX_ADDRESS_CHARACTERS, webAddress } from './web-address.ts';

/** The long pages that a run read last, so that their parts fit together even if the site has changed since. */
export const LongPages = defineContract<Map<string, Page>>('LongPages');
const MAX_KEPT = 8;
const MIN_PART = 200;

interface Part extends Page {
  readonly offset: number;
  readonly length: number;
  /** The offset of the next part, if there is one. */
  readonly next?: number;
}

const headingOf = ({ url, title, gaps }: Page) =>
  [oneLine(url, 300), title && `Title: ${title}`, gaps && `Left out: ${gaps}`].filter(Boolean).join('\n');

const moreOf = ({ offset, next, length }: Part) =>
  next ? `\n[Characters ${offset} to ${next} of ${length}. For more, fetch again with offset ${next}.]` : '';

/** As much as there is room for, ending with a line unless that would waste half of it. */
function partOf(text: string, room: number): string {
  const part = head(text, room);
  const lineEnd = part.lastIndexOf('\n') + 1;
  return part.length < text.length && lineEnd > room / 2 ? part.slice(0, lineEnd) : part;
}

export const fetchPage = defineCommand({
  name: 'fetch',
  description:
    "Read a web page's main content as Markdown, or a PDF, text or JSON. It runs no scripts: use it before the browser, " +
    'and after code and the shell. localhost is the server that this run started.',
  permissions: ['read'],
  // The run's own server may change files, even for a GET.
  permissionsFor: async ({ url }, ctx) => [(await ctx.require(Gateway)).isOwn(webAddress(url)) ? 'write' : 'network'],
  // With no network it is of use only to a run that can start a server.
  available: (ctx) => !ctx.guards.noNetwork || (!ctx.guards.readOnly && canRun(ctx, 'shell')),
  group: WEB_GROUP,
  surfaces: ['model'],
  input: () =>
    z.strictObject({
      url: z.string().min(1).max(MAX_ADDRESS_CHARACTERS).describe('An http or https address'),
      offset: z.int().min(0).optional().describe('The character of a long page to go on from'),
    }),
  async run({ url: address, offset = 0 }, ctx) {
    const url = webAddress(address);
    const kept = await ctx.require(LongPages);
    const page = (offset > 0 && kept.get(url.href)) || (await (await import('./page.ts')).loadPage(url, ctx));
    const { length } = page.text;
    if (length === 0) return nothing(`${url.host} sent no text. If scripts draw the page, open it in the browser.`);
    if (offset >= length)
      return failed('invalid_input', `The page has ${length} characters. Give an offset below that.`);

    const room = Math.max(MIN_PART, outputRoom(ctx) - headingOf(page).length);
    const text = partOf(page.text.slice(offset), room).toWellFormed();
    const end = offset + text.length;
    kept.delete(url.href);
    if (text.length < length) kept.set(url.href, page);
    for (const old of [...kept.keys()].slice(0, -MAX_KEPT)) kept.delete(old);
    return produced<Part>({ ...page, text, offset, length, ...(end < length && { next: end }) });
  },
  render: (part) => `${headingOf(part)}\n\n${part.text}${moreOf(part)}`,
  observe: (part) => untrusted(headingOf(part), `\n${part.text}`) + moreOf(part),
});
