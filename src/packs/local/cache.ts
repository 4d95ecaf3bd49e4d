import { existsSync, statSync } from 'node:fs';
import { freemem, homedir, totalmem } from 'node:os';
import { join, resolve } from 'node:path';
import { type Context, HeddleError } from '../../kernel/index.ts';
import { formatBytes } from '../../text/format.ts';
import { AUTO, RANKING } from './ranking.ts';

export const cachedFile = (home: string, repo: string): string =>
  join(home, 'models', `${repo.replace('/', '--')}.gguf`);

/** What a name after `local/` stands for, as far as can be told without the network. */
export type Source =
  | { readonly kind: 'file' | 'folder'; readonly name: string; readonly path: string }
  | { readonly kind: 'hub'; readonly repos: readonly string[] };

const REPO = /^\w[\w.-]*\/\w[\w.-]*$/;

function usableMemory(): number {
  const limit = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  // Only Linux counts the file cache as free. Elsewhere "free" memory is nearly always small.
  return process.platform === 'linux' ? Math.min(limit, freemem()) : limit * 0.7;
}

function rankedRepos(): string[] {
  const memory = usableMemory();
  const repos = RANKING.filter((candidate) => candidate.memory <= memory).map(({ repo }) => repo);
  if (repos.length > 0) return repos;
  const advice = "Free some, or set a provider's key, such as ANTHROPIC_API_KEY.";
  throw new HeddleError(
    'not_ready',
    `No local model fits in the ${formatBytes(memory)} of memory that is free. ${advice}`,
  );
}

export function sourceOf(name: string, ctx: Context): Source {
  if (name !== AUTO) {
    const path = resolve(
      ctx.cwd,
      name.replace(/^~(?=[/\\])/, () => homedir()),
    );
    if (existsSync(path)) return { kind: statSync(path).isDirectory() ? 'folder' : 'file', name, path };
    if (!REPO.test(name) || /\.gguf$/i.test(name)) {
      const forms =
        'After "local/" comes "auto", the path of a GGUF file, or a hub repository such as Qwen/Qwen3-4B-GGUF.';
      throw new HeddleError('not_ready', `${path} does not exist. ${forms}`);
    }
  }
  const repos = name === AUTO ? rankedRepos() : [name];
  const cached = repos.find((repo) => existsSync(cachedFile(ctx.home, repo)));
  return cached ? { kind: 'file', name: cached, path: cachedFile(ctx.home, cached) } : { kind: 'hub', repos };
}
