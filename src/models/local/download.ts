import { createHash } from 'node:crypto';
import { createReadStream, existsSync, statSync } from 'node:fs';
import { open, rename, rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Context, HeddleError, messageOf, systemCode } from '../../kernel/index.ts';
import { askHub, type HubFile } from './hub.ts';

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
