import { type Context, defineSettings } from 'heddle/pack';
import * as z from 'zod';
import { parseAllowance } from '../../lib/network/address.ts';

const EXPECTED =
  'expected a host, host:port or range, such as wiki.corp, localhost:3000 or 10.0.0.0/8. Loopback needs its port';

export const webSettings = defineSettings({
  section: 'web',
  schema: z.strictObject({
    allow: z
      .array(z.string().refine(parseAllowance, EXPECTED))
      .default([])
      .describe('Private hosts, host:port pairs and ranges that fetch and the browser may reach'),
    max_mb: z.number().positive().max(100).default(20).describe('The most that fetch takes, after decompression'),
    max_seconds: z.number().positive().max(600).default(30).describe('The time for one download or search'),
  }),
  pinned: true,
  joined: ['allow'],
  needsTrust: () => true,
});

const address = () =>
  z
    .string()
    .trim()
    .refine(
      (text) => /^https?:\/\//i.test(text) && URL.canParse(text),
      'expected an address that starts with http:// or https://',
    );
const key = (whose: string) => z.string().trim().min(1).optional().describe(`The key for ${whose}`);

/** Apart from `[web]`, because a pinned section is stored with each run, and this one holds keys. */
export const searchSettings = defineSettings({
  section: 'web_search',
  schema: z.strictObject({
    backend: z.enum(['searxng', 'brave', 'tavily']).optional().describe('The backend to use, if several are set up'),
    searxng_url: address().optional().describe('The address of a SearXNG server'),
    brave_api_key: key('Brave Search'),
    brave_url: address().default('https://api.search.brave.com').describe("The address of Brave Search's API"),
    tavily_api_key: key('Tavily'),
    tavily_url: address().default('https://api.tavily.com').describe("The address of Tavily's API"),
  }),
  env: {
    SEARXNG_URL: 'searxng_url',
    BRAVE_API_KEY: 'brave_api_key',
    BRAVE_SEARCH_API_KEY: 'brave_api_key',
    TAVILY_API_KEY: 'tavily_api_key',
  },
  needsTrust: () => true,
  isSecret: (name) => name.endsWith('api_key'),
});

export interface SearchBackend {
  readonly name: 'searxng' | 'brave' | 'tavily';
  readonly url: string;
  /** Empty for SearXNG. */
  readonly key: string;
}

/** The backend that was named, or else the first that is set up. */
export async function findBackend(ctx: Context): Promise<SearchBackend | undefined> {
  const set = await ctx.settings(searchSettings);
  const ready: SearchBackend[] = [];
  if (set.searxng_url) ready.push({ name: 'searxng', url: set.searxng_url, key: '' });
  if (set.brave_api_key) ready.push({ name: 'brave', url: set.brave_url, key: set.brave_api_key });
  if (set.tavily_api_key) ready.push({ name: 'tavily', url: set.tavily_url, key: set.tavily_api_key });
  return ready.find(({ name }) => name === (set.backend ?? name));
}
