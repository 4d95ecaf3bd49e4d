import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type Context, HeddleError } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { findGit } from './programs.ts';

const MAX_MINUTES = 30;

const SETTINGS = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'gc.auto=0', 'maintenance.auto=false'];

/** These would point git at another repository than the one that it is given. */
const MISLEADING =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES)$/;

const UNATTENDED = {
  GIT_TERMINAL_PROMPT: '0',
  GIT_LFS_SKIP_SMUDGE: '1',
  GIT_ALLOW_PROTOCOL: 'file:git:http:https:ssh',
};

interface Options {
  readonly input?: string;
  readonly settings?: readonly string[];
  /** In place of the context's. */
  readonly signal?: AbortSignal;
  /** What a failure means, as the start of a sentence. Without it, a failure gives no output. */
  readonly failure?: string;
}

/** Runs git on the host with the user's own credentials, and gives its output. No hook runs, and nothing can prompt. */
export async function git(cwd: string, args: readonly string[], ctx: Context, options: Options = {}): Promise<string> {
  const { signal = ctx.signal } = options;
  signal.throwIfAborted();
  const settings = [...SETTINGS, ...(options.settings ?? [])].flatMap((setting) => ['-c', setting]);
  const inherited = Object.entries(ctx.env).filter(([name]) => !MISLEADING.test(name));
  // Detached, it has no terminal for ssh to ask at, and its helpers end with it.
  const child = spawn(findGit(ctx), [...settings, ...args], {
    cwd,
    env: { ...Object.fromEntries(inherited), ...UNATTENDED },
    detached: true,
  });
  const limit = AbortSignal.any([signal, AbortSignal.timeout(MAX_MINUTES * 60_000)]);
  const end = () => child.pid && child.exitCode === null && process.kill(-child.pid, 'SIGTERM');
  limit.addEventListener('abort', end);
  child.stdin.on('error', () => {}).end(options.input);
  const read = async (stream: AsyncIterable<Buffer>) => Buffer.concat(await Array.fromAsync(stream)).toString();
  const [[code], output, errors] = await Promise.all([
    once(child, 'close'),
    read(child.stdout),
    read(child.stderr),
  ]).finally(() => limit.removeEventListener('abort', end));
  signal.throwIfAborted();
  if (code === 0) return output.replace(/\n$/, '');
  if (!options.failure) return '';
  const why = limit.aborted ? `git took over ${MAX_MINUTES} minutes` : oneLine(errors.replace(/^fatal: /gm, ''), 400);
  throw new HeddleError('git_failed', `${options.failure}: ${why.replace(/\.?$/, '.')}`);
}
