import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { StringDecoder } from 'node:string_decoder';
import { type Context, findProgram, HeddleError } from '../../kernel/index.ts';
import { clip } from '../../lib/clip.ts';
import { type Reach, Runner } from '../runner.ts';

interface Ran {
  readonly code: number;
  readonly bytes: Buffer;
  /** Standard output, less its last line end. */
  readonly text: string;
  readonly errors: string;
}

interface Options {
  readonly input?: Buffer | string;
  readonly env?: Readonly<Record<string, string>>;
  /** The caller looks at the exit code itself. */
  readonly mayFail?: boolean;
  /** On the host. Git waits for ever on a file of rules that is a pipe. */
  readonly seconds?: number;
}

export type Program = (argv: readonly string[], options?: Options) => Promise<Ran>;

const MAX_SECONDS = 600;
const KILLED = 137;
const MAX_ERROR_CHARACTERS = 100_000;

/** The names that git prints with `-z`. */
export const namesIn = (text: string): string[] => text.split('\0').filter(Boolean);

function ran(argv: readonly string[], code: number, bytes: Buffer, errors: string, { mayFail }: Options): Ran {
  if (code !== 0 && !mayFail)
    throw new HeddleError('git_failed', `"${argv.slice(0, 2).join(' ')}" failed: ${clip(errors.trim(), 2000)}`);
  return {
    code,
    bytes,
    errors,
    get text() {
      return bytes.toString().replace(/\n$/, '');
    },
  };
}

/** Runs a program where the run's commands run. Whatever the repository can make git do, such as a hook, happens there. */
export function confined(ctx: Context, reach: Reach): Program {
  return async (argv, options = {}) => {
    const stdout: Buffer[] = [];
    // A hook or a filter may print without end, so the middle of what it says is dropped.
    let errors = '';
    const decoder = new StringDecoder();
    const process = await (await ctx.require(Runner)).spawn({
      argv,
      env: options.env,
      ...reach,
      onOutput(data, stream) {
        if (stream === 'stdout') stdout.push(data);
        else errors = clip(errors + decoder.write(data), MAX_ERROR_CHARACTERS);
      },
    });
    const limit = AbortSignal.any([ctx.signal, AbortSignal.timeout(MAX_SECONDS * 1000)]);
    const kill = () => void process.kill();
    limit.addEventListener('abort', kill);
    if (options.input) process.write(options.input);
    process.endInput();
    const code = await process.exited;
    limit.removeEventListener('abort', kill);
    ctx.signal.throwIfAborted();
    return ran(argv, code, Buffer.concat(stdout), errors, options);
  };
}

/** The repository's own configuration cannot overrule these. */
const NO_PROGRAMS = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'protocol.allow=never', 'gc.auto=0'].flatMap(
  (setting) => ['-c', setting],
);

export function findGit(ctx: Context): string {
  const git = findProgram('git', ctx);
  if (!git) throw new HeddleError('not_found', 'git is not installed. Install it, as with: apt-get install git');
  return git;
}

/** Runs git on the host. Only for plumbing that reads no file of the work tree, so that no filter or hook can run. */
export function onHost(ctx: Context, cwd: string): Program {
  const git = findGit(ctx);
  const inherited = Object.fromEntries(
    Object.entries(ctx.env).filter(([name]) => !/^GIT_(?!AUTHOR_|COMMITTER_|CONFIG_(GLOBAL|SYSTEM))/.test(name)),
  );
  return async (argv, options = {}) => {
    const env = { ...inherited, GIT_NO_LAZY_FETCH: '1', ...options.env };
    const { status, stdout, stderr } = spawnSync(git, [...NO_PROGRAMS, ...argv.slice(1)], {
      cwd,
      env,
      input: options.input,
      maxBuffer: 1e9,
      timeout: Math.ceil((options.seconds ?? MAX_SECONDS) * 1000),
      killSignal: 'SIGKILL',
    });
    return ran(argv, status ?? KILLED, stdout, String(stderr), options);
  };
}

/** Git on the repository's objects and index, but with none of its configuration, which could name filters to run. */
export async function withoutConfiguration(
  ctx: Context,
  root: string,
  host: Program,
  work: (git: Program) => Promise<void>,
): Promise<void> {
  const ask = async (...args: string[]) => (await host(['git', 'rev-parse', ...args])).text;
  const folder = mkdtempSync(join(ctx.home, '.git-'));
  try {
    await host([
      'git',
      'init',
      '-q',
      '--bare',
      '--template=',
      `--object-format=${await ask('--show-object-format')}`,
      folder,
    ]);
    const env = {
      GIT_DIR: folder,
      GIT_WORK_TREE: folder,
      GIT_OBJECT_DIRECTORY: resolve(root, await ask('--git-path', 'objects')),
      GIT_INDEX_FILE: resolve(root, await ask('--git-path', 'index')),
    };
    const git = onHost(ctx, folder);
    // Git would put the shared half of a split index in that folder, which is about to go.
    await work(([, ...args], options) => git(['git', '-c', 'core.splitIndex=false', ...args], { ...options, env }));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
