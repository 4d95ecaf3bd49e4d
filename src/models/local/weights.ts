import { existsSync, statSync } from 'node:fs';
import { freemem, totalmem } from 'node:os';
import { join, resolve } from 'node:path';
import { type Context, HeddleError } from '../../kernel/index.ts';
import { formatBytes } from '../../lib/format.ts';
import { expandHome } from '../../lib/paths.ts';
import { AUTO, ORIGINALS, type Purpose } from './purposes.ts';
import type { Format } from './runtime.ts';

// Where a local model's weights are, or will be.

export interface Weights {
  readonly name: string;
  readonly path: string;
  readonly format: Format;
}

export const cachedWeights = (home: string, name: string, format: Format): Weights => ({
  name,
  format,
  path: join(home, 'models', `${name.replace('/', '--')}.${format}`),
});

export const findCached = (home: string, repo: string, { converted }: Purpose): Weights | undefined =>
  [converted, 'gguf' as const].map((format) => cachedWeights(home, repo, format)).find(({ path }) => existsSync(path));

export const sidecarOf = (path: string): string => `${path}.json`;

/** What a name after `local/` stands for, as far as can be told without the network. */
export type Source =
  | ({ readonly kind: 'file' } & Weights)
  | ({ readonly kind: 'folder' } & Weights)
  | { readonly kind: 'hub'; readonly repos: readonly string[] };

const REPO = /^\w[\w.-]*\/\w[\w.-]*$/;

function usableMemory(): number {
  const limit = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  // Only Linux counts the file cache as free. Elsewhere "free" memory is nearly always small.
  return process.platform === 'linux' ? Math.min(limit, freemem()) : limit * 0.7;
}

function rankedRepos({ ranking, noun, otherwise }: Purpose): string[] {
  const memory = usableMemory();
  const repos = ranking.filter((candidate) => (candidate.memory ?? 0) <= memory).map(({ repo }) => repo);
  if (repos.length > 0) return repos;
  throw new HeddleError(
    'not_ready',
    `No local ${noun} fits in the ${formatBytes(memory)} of memory that is free. Free some, or ${otherwise}.`,
  );
}

export function sourceOf(name: string, ctx: Context, purpose: Purpose): Source {
  if (name !== AUTO) {
    const path = resolve(ctx.cwd, expandHome(name));
    const found = existsSync(path) ? statSync(path) : undefined;
    // An embedder's name is kept with its vectors, and must mean the same from any folder.
    const named = { name: purpose.kind === 'chat' ? name : path, path };
    if (found?.isDirectory()) return { kind: 'folder', ...named, format: purpose.converted };
    if (found) return { kind: 'file', ...named, format: 'gguf' };
    if (!REPO.test(name) || /\.gguf$/i.test(name)) {
      const forms = `After "local/" comes "auto", the path of a GGUF file, or a hub repository such as ${purpose.ranking[0]?.repo}.`;
      throw new HeddleError('not_ready', `${path} does not exist. ${forms}`);
    }
  }
  const repos = name === AUTO ? rankedRepos(purpose) : [ORIGINALS.get(name) ?? name];
  const [cached] = repos.flatMap((repo) => findCached(ctx.home, repo, purpose) ?? []);
  return cached ? { kind: 'file', ...cached } : { kind: 'hub', repos };
}
