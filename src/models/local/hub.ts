import * as z from 'zod';
import { type Context, HeddleError, Http, type HttpResponse, messageOf, systemCode } from '../../kernel/index.ts';
import { parseJson } from '../../lib/json.ts';
import type { Purpose } from './purpose.ts';
import { localSettings } from './settings.ts';

export interface HubFile {
  readonly path: string;
  readonly size: number;
  readonly sha256?: string;
}

/** What must be fetched to have a repository's model. */
export interface Offer {
  readonly repo: string;
  readonly format: 'gguf' | 'safetensors';
  readonly files: readonly HubFile[];
}

const LISTING_MS = 20_000;
// Encoders are small, and lose more by being made smaller.
const QUANTISATIONS = { chat: [/q4_k_m/i, /q8_0/i, /./], encoder: [/q8_0/i, /f16/i, /./] };
const listing = z.array(
  z.object({ path: z.string(), size: z.number(), lfs: z.object({ oid: z.string() }).optional() }),
);

export async function askHub(
  ctx: Context,
  path: string,
  signal: AbortSignal,
  headers: Record<string, string> = {},
): Promise<HttpResponse> {
  const { hub_url, hub_token } = await ctx.settings(localSettings);
  const http = await ctx.require(Http);
  const authorised = hub_token ? { ...headers, authorization: `Bearer ${hub_token}` } : headers;
  try {
    // Weights are large, and go to the disk as they come.
    const mostBytes = path.startsWith('api/') ? undefined : Infinity;
    return await http.fetch(`${hub_url.replace(/\/+$/, '')}/${path}`, { headers: authorised, signal, mostBytes });
  } catch (error) {
    ctx.signal.throwIfAborted();
    const cause = signal.aborted ? 'it did not answer' : (systemCode(error) ?? messageOf(error));
    const advice = 'Check the connection, or name a model that is on disk or at a provider.';
    throw new HeddleError('not_ready', `Cannot reach ${hub_url} to fetch a local model (${cause}). ${advice}`);
  }
}

/** What a repository offers, or why it is of no use. */
export async function findOffer(ctx: Context, repo: string, purpose: Purpose): Promise<Offer | string> {
  const needed = [...purpose.files, 'model.safetensors'];
  const response = await askHub(
    ctx,
    `api/models/${repo}/tree/main${needed.some((path) => path.includes('/')) ? '?recursive=true' : ''}`,
    AbortSignal.any([ctx.signal, AbortSignal.timeout(LISTING_MS)]),
  );
  const entries = listing.safeParse(parseJson(await response.text())).data;
  if (!response.ok || !entries)
    return response.ok ? 'the hub sent no file list' : `the hub answered HTTP ${response.status}`;
  // Names become paths on disk, so only plain ones are taken.
  const files = entries
    .filter(({ path }) => needed.includes(path) || /^\w[\w.-]*$/.test(path))
    .map(({ path, size, lfs }) => ({ path, size, sha256: lfs?.oid }));

  const whole = files.filter(({ path }) => /\.gguf$/i.test(path) && !/-\d+-of-\d+\.|^mmproj/i.test(path));
  const preferred = QUANTISATIONS[purpose.kind === 'chat' ? 'chat' : 'encoder'];
  const [gguf] = preferred.flatMap((pattern) => whole.filter(({ path }) => pattern.test(path)));
  if (gguf) return { repo, format: 'gguf', files: [gguf] };

  const parts = needed.flatMap((name) => files.filter(({ path }) => path === name));
  const missing = needed.findLast((name) => !parts.some(({ path }) => path === name));
  return missing ? `it has neither a GGUF file nor ${missing}` : { repo, format: 'safetensors', files: parts };
}
