import { spawn } from 'node:child_process';
import { addAbortListener, once } from 'node:events';
import { text } from 'node:stream/consumers';
import { type Context, findProgram, HeddleError } from 'heddle/pack';
import { oneLine } from '../../lib/clip.ts';
import { requireGit } from '../../lib/git.ts';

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
  const child = spawn(requireGit(findProgram('git', ctx)), [...settings, ...args], {
    cwd,
    env: { ...Object.fromEntries(inherited), ...UNATTENDED },
    detached: true,
  });
  const limit = AbortSignal.any([signal, AbortSignal.timeout(MAX_MINUTES * 60_000)]);
  const end = () => child.pid && child.exitCode === null && process.kill(-child.pid, 'SIGTERM');
  using _listening = addAbortListener(limit, end);
  child.stdin.on('error', () => {}).end(options.input);
  const [[code], output, errors] = await Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]);
  signal.throwIfAborted();
  if (code === 0) return output.replace(/\n$/, '');
  if (!options.failure) return '';
  const why = limit.aborted ? `git took over ${MAX_MINUTES} minutes` : oneLine(errors.replace(/^fatal: /gm, ''), 400);
  throw new HeddleError('git_failed', `${options.failure}: ${why.replace(/\.?$/, '.')}`);
}
