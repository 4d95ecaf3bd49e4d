import { type Context, HeddleError } from 'heddle/pack';
import { searchSettings } from './settings.ts';

export interface Backend {
  readonly name: 'searxng' | 'brave' | 'tavily';
  readonly url: string;
  /** Empty for SearXNG. */
  readonly key: string;
}

export const HOW_TO_SET = 'Set SEARXNG_URL, BRAVE_API_KEY or TAVILY_API_KEY.';

/** The backend that was named, or else the first that is set up. */
export async function findBackend(ctx: Context): Promise<Backend | undefined> {
  const set = await ctx.settings(searchSettings);
  const ready: Backend[] = [];
  if (set.searxng_url) ready.push({ name: 'searxng', url: set.searxng_url, key: '' });
  if (set.brave_api_key) ready.push({ name: 'brave', url: set.brave_url, key: set.brave_api_key });
  if (set.tavily_api_key) ready.push({ name: 'tavily', url: set.tavily_url, key: set.tavily_api_key });
  return ready.find(({ name }) => name === (set.backend ?? name));
}

export async function whyNoBackend(ctx: Context): Promise<HeddleError> {
  const { backend } = await ctx.settings(searchSettings);
  const problem = backend ? `backend in [web_search] is "${backend}", which is not set up` : 'No search backend is set';
  return new HeddleError('not_ready', `${problem}. ${HOW_TO_SET}`);
}
