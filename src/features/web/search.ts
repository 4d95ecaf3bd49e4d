// Asks a search backend, in its own protocol.
import { decodeHTML } from 'entities';
import { type Context, HeddleError, Http, type HttpRequest } from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../lib/clip.ts';
import { messageOf, systemCode } from '../../lib/errors.ts';
import { parseJson } from '../../lib/json.ts';
import { credentialsFor } from '../../lib/network/sockets.ts';
import { readUpTo, within } from './limits.ts';
import { type SearchBackend, webSettings } from './settings.ts';

export interface Result {
  readonly title: string;
  readonly url: string;
  readonly snippet: string;
}

const MAX_RESULTS = 10;
const MAX_BYTES = 5e6;

const text = z.string().catch('');
const rows = z.array(z.object({ title: text, url: text, content: text, description: text }));

interface Protocol {
  readonly path: string;
  request(query: string, key: string): HttpRequest & { readonly parameters?: Record<string, string> };
  readonly answer: z.ZodType<z.output<typeof rows>>;
  /** The way forward when it turns a request away. */
  readonly refused: string;
}

const listed = z.object({ results: rows }).transform(({ results }) => results);

const PROTOCOLS: Readonly<Record<SearchBackend['name'], Protocol>> = {
  searxng: {
    path: '/search',
    request: (q) => ({ parameters: { q, format: 'json' } }),
    answer: listed,
    refused: 'Its settings.yml must list json in search.formats.',
  },
  brave: {
    path: '/res/v1/web/search',
    request: (q, key) => ({
      parameters: { q, count: String(MAX_RESULTS), text_decorations: 'false' },
      headers: { 'x-subscription-token': key },
    }),
    // With nothing found, there is no "web". Its text has HTML's entities even without decorations.
    answer: z
      .object({ web: listed.default([]) })
      .transform(({ web }) =>
        web.map((row) => ({ ...row, title: decodeHTML(row.title), content: decodeHTML(row.description) })),
      ),
    refused: 'Check BRAVE_API_KEY.',
  },
  tavily: {
    path: '/search',
    request: (query, key) => ({
      method: 'POST',
      headers: { authorization: `Bearer ${key}`, 'content-type': 'application/json' },
      body: JSON.stringify({ query, max_results: MAX_RESULTS }),
    }),
    answer: listed,
    refused: 'Check TAVILY_API_KEY.',
  },
};

async function send({ name, url: base, key }: SearchBackend, query: string, ctx: Context, signal: AbortSignal) {
  const { path, request } = PROTOCOLS[name];
  const { parameters, headers, ...rest } = request(query, key);
  const given = new URL(base);
  const url = new URL(given.origin + given.pathname.replace(/\/(search\/?)?$/, '') + path);
  url.search = String(new URLSearchParams(parameters));
  const all = {
    accept: 'application/json',
    'user-agent': 'Heddle',
    ...credentialsFor(given, 'authorization'),
    ...headers,
  };
  const response = await (await ctx.require(Http)).fetch(url.href, { ...rest, headers: all, signal });
  return { status: response.status, body: await readUpTo(response.body, MAX_BYTES) };
}

/** It goes past the gateway, because the user chose this address, which may be a private one. */
export async function search(backend: SearchBackend, query: string, ctx: Context): Promise<Result[]> {
  const fault = (problem: string) => `The search backend ${backend.name} at ${new URL(backend.url).host} ${problem}`;
  const checkAddress = `Check ${backend.name}_url in [web_search].`;
  const seconds = (await ctx.settings(webSettings)).max_seconds;
  const tooSlow = fault(`did not answer in ${seconds} s. Try again later.`);
  const { status, body } = await within({ seconds, tooSlow }, ctx.signal, (signal) =>
    send(backend, query, ctx, signal).catch((error) => {
      if (error instanceof HeddleError) throw error;
      const cause = systemCode(error) ?? messageOf(error);
      throw new HeddleError('unreachable', fault(`cannot be reached (${cause}). ${checkAddress}`));
    }),
  );

  const { answer, refused } = PROTOCOLS[backend.name];
  if (status !== 200) {
    const advice = status >= 429 ? 'It is busy, or its quota is spent. Try again later.' : checkAddress;
    throw new HeddleError(
      'http_error',
      fault(`answered ${status}. ${[401, 403, 422].includes(status) ? refused : advice}`),
    );
  }
  const found = answer.safeParse(parseJson(String(body))).data;
  if (!found) throw new HeddleError('bad_response', fault(`sent something other than results. ${checkAddress}`));
  return found
    .filter(({ url }) => /^https?:\/\/\S{1,2000}$/i.test(url))
    .slice(0, MAX_RESULTS)
    .map(({ title, url, content }) => ({ title: oneLine(title, 200), url, snippet: oneLine(content, 500) }));
}
