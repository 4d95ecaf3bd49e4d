import {
  type Context,
  canRun,
  defineCommand,
  defineService,
  failed,
  type HealthCheck,
  HeddleError,
  nothing,
  outputLimitOf,
  produced,
} from 'heddle/pack';
import * as z from 'zod';
import { head, oneLine } from '../../lib/clip.ts';
import { numbered } from '../../lib/format.ts';
import { untrusted } from '../../lib/untrusted.ts';
import { MAX_ADDRESS_LENGTH, webAddress } from './address.ts';
import { webGateway } from './gateway/index.ts';
import type { Page } from './load-page.ts';
import type { Result } from './search.ts';
import { findBackend, searchSettings } from './settings.ts';

const WEB_GROUP = {
  name: 'web',
  description: 'read web pages and PDFs by address, and search if set up',
  // A small model never thinks of loading it, and a large one is saved a step.
  cue: /\bhttps?:\/\/\S/i,
};

/** Leaves room for the marks around untrusted text, and the note that says how to see more. */
const outputRoom = (ctx: Context): number => outputLimitOf(ctx) - 400;

/** The long pages that a run read last, so that their parts fit together even if the site has changed since. */
const longPages = defineService('run', () => new Map<string, Page>());
const MAX_KEPT = 8;
const MIN_PART = 200;

export interface Part extends Page {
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
    "and after code and the shell. localhost is your server, or else the user's.",
  permissions: ['read'],
  // The run's own server may change files, even for a GET.
  permissionsFor: async ({ url }, ctx) => [
    (await ctx.require(webGateway)).isOwn(webAddress(url)) ? 'write' : 'network',
  ],
  confined: true,
  paths: () => [],
  // With no network it is of use only to a run that can start a server.
  available: (ctx) => !ctx.guards.noNetwork || (!ctx.guards.readOnly && canRun(ctx, 'shell')),
  group: WEB_GROUP,
  surfaces: ['model'],
  input: () =>
    z.strictObject({
      url: z.string().min(1).max(MAX_ADDRESS_LENGTH).describe('An http or https address'),
      offset: z.int().min(0).optional().describe('The character of a long page to go on from'),
    }),
  async run({ url: address, offset = 0 }, ctx) {
    const url = webAddress(address);
    await (await ctx.require(webGateway)).admit(url, { command: 'fetch', input: { url: address } }, ctx);
    const kept = await ctx.require(longPages);
    const page = (offset > 0 && kept.get(url.href)) || (await (await import('./load-page.ts')).loadPage(url, ctx));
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

const HOW_TO_SET = 'Set SEARXNG_URL, BRAVE_API_KEY or TAVILY_API_KEY.';

async function whyNoBackend(ctx: Context): Promise<HeddleError> {
  const { backend } = await ctx.settings(searchSettings);
  const problem = backend ? `backend in [web_search] is "${backend}", which is not set up` : 'No search backend is set';
  return new HeddleError('not_ready', `${problem}. ${HOW_TO_SET}`);
}

const listOf = (results: readonly Result[]) =>
  numbered(results.map(({ title, url, snippet }) => [title, url, snippet].filter(Boolean).join('\n   ')));

export const webSearch = defineCommand({
  name: 'web_search',
  description:
    'Search the web, for what the workspace does not say. It gives titles, addresses and snippets; fetch reads a result.',
  permissions: ['read', 'network'],
  paths: () => [],
  available: async (ctx) => (await findBackend(ctx)) !== undefined,
  group: WEB_GROUP,
  surfaces: ['model'],
  input: () => z.strictObject({ query: z.string().trim().min(1).max(400).describe('The words to search for') }),
  async run({ query }, ctx) {
    const backend = await findBackend(ctx);
    if (!backend) throw await whyNoBackend(ctx);
    const found = await (await import('./search.ts')).search(backend, query, ctx);
    const results = found.filter(
      (_, index) => index === 0 || listOf(found.slice(0, index + 1)).length <= outputRoom(ctx),
    );
    return results.length > 0 ? produced({ results }) : nothing('The search found nothing. Try fewer or other words.');
  },
  render: ({ results }) => listOf(results),
  observe: ({ results }) => untrusted('a web search', listOf(results)),
});

export const checkSearch: HealthCheck = async (ctx) => {
  const backend = await findBackend(ctx);
  if (backend) return `${backend.name}, at ${new URL(backend.url).host}`;
  if ((await ctx.settings(searchSettings)).backend) throw await whyNoBackend(ctx);
  return { missing: `No backend, so web_search is not offered. ${HOW_TO_SET}` };
};
