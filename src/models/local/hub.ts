import { createHash } from 'node:crypto';
import { createReadStream, existsSync, statSync } from 'node:fs';
import { open, rename, rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { type Context, HeddleError, Http, type HttpResponse, messageOf, systemCode } from '../../kernel/index.ts';
import { parseJson } from '../../lib/json.ts';
import type { Purpose } from './purposes.ts';
import { localSettings } from './settings.ts';

// Lists and downloads the files of a repository on the Hugging Face hub.

interface HubFile {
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
// Encoders are small, and lose more by being quantised.
const QUANTISATIONS = { chat: [/q4_k_m/i, /q8_0/i, /./], encoder: [/q8_0/i, /f16/i, /./] };
const listing = z.array(
  z.object({ path: z.string(), size: z.number(), lfs: z.object({ oid: z.string() }).optional() }),
);

async function askHub(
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
    const maxBytes = path.startsWith('api/') ? undefined : Infinity;
    return await http.fetch(`${hub_url.replace(/\/+$/, '')}/${path}`, { headers: authorised, signal, maxBytes });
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

const IDLE_MS = 120_000;
const TRIES_WITHOUT_PROGRESS = 3;

// The digest is in the name, so that a file that changed on the hub is not resumed from the old one.
const partialOf = (target: string, file: HubFile) =>
  `${target}.${file.sha256?.replace(/\W/g, '').slice(0, 12) ?? file.size}.partial`;
const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** How much of a file is on disk already. */
export const bytesPresent = (target: string, file: HubFile): number =>
  sizeOf(target) || sizeOf(partialOf(target, file));

async function fetchRest(
  ctx: Context,
  url: string,
  partial: string,
  size: number,
  onBytes: (done: number) => void,
): Promise<void> {
  const stalled = new AbortController();
  const idle = setTimeout(() => stalled.abort(), IDLE_MS);
  try {
    const have = sizeOf(partial);
    const response = await askHub(
      ctx,
      url,
      AbortSignal.any([ctx.signal, stalled.signal]),
      have > 0 ? { range: `bytes=${have}-` } : {},
    );
    if (!response.ok) {
      await response.body.cancel();
      throw new Error(`the hub answered HTTP ${response.status}`);
    }
    // A server that ignores the range sends the whole file again.
    let done = response.status === 206 ? have : 0;
    await using file = await open(partial, done > 0 ? 'a' : 'w', 0o600);
    for await (const chunk of response.body) {
      idle.refresh();
      done += chunk.length;
      if (done > size) throw new Error('the hub sent more than it listed');
      await file.appendFile(chunk);
      onBytes(done);
    }
    if (done < size) throw new Error('the connection closed early');
  } finally {
    clearTimeout(idle);
  }
}

async function digestOf(path: string, signal: AbortSignal): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path, { signal, highWaterMark: 1 << 22 })) hash.update(chunk);
  return hash.digest('hex');
}

/** Fetches a file from where an earlier try left off. It gets its name only once it is whole and its digest is right. */
export async function download(
  ctx: Context,
  repo: string,
  file: HubFile,
  target: string,
  onBytes: (done: number) => void,
): Promise<void> {
  if (existsSync(target)) return;
  const partial = partialOf(target, file);
  for (let failures = 0, best = sizeOf(partial); sizeOf(partial) < file.size; ) {
    try {
      await fetchRest(ctx, `${repo}/resolve/main/${file.path}`, partial, file.size, onBytes);
    } catch (error) {
      ctx.signal.throwIfAborted();
      failures = sizeOf(partial) > best ? 1 : failures + 1;
      best = Math.max(best, sizeOf(partial));
      const full = systemCode(error) === 'ENOSPC';
      if (full || failures === TRIES_WITHOUT_PROGRESS) {
        const cause = full ? 'the disk is full' : messageOf(error).replace(/\.$/, '');
        const code = best === 0 && !full ? 'model_unavailable' : 'not_ready';
        throw new HeddleError(
          code,
          `Could not fetch ${file.path} of ${repo}: ${cause}. Run again to go on from where it stopped.`,
        );
      }
      await sleep(500 * failures, undefined, { signal: ctx.signal });
    }
  }
  if (file.sha256 && (await digestOf(partial, ctx.signal)) !== file.sha256) {
    await rm(partial);
    throw new HeddleError(
      'not_ready',
      `${file.path} of ${repo} arrived damaged, and was deleted. Run again to fetch it afresh.`,
    );
  }
  await rename(partial, target);
}
