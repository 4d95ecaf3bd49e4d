import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { clip } from './clip.ts';
import { HeddleError } from './errors.ts';
import { removeScratch } from './scratch.ts';

export interface ProgramResult {
  readonly code: number;
  readonly bytes: Buffer;
  /** Standard output, less its last line end. */
  readonly text: string;
  readonly errors: string;
}

export interface ProgramOptions {
  readonly input?: Buffer | string;
  /** The caller looks at the exit code itself. */
  readonly mayFail?: boolean;
  /** Git waits for ever on a file of rules that is a pipe. */
  readonly seconds?: number;
}

type Env = Readonly<Record<string, string | undefined>>;

export const MAX_GIT_SECONDS = 600;
const KILLED = 137;

/** The repository's own configuration cannot overrule these. */
const NO_PROGRAMS = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'protocol.allow=never', 'gc.auto=0'];

/** The names that git prints with `-z`. */
export const namesIn = (text: string): string[] => text.split('\0').filter(Boolean);

/** As git reads names from its input. */
export const linesOf = (lines: readonly string[]): string => lines.map((line) => `${line}\n`).join('');

/** With "./", no name is read as a pathspec's magic. */
export const literalPaths = (paths: readonly string[]): string => paths.map((path) => `./${path}\0`).join('');

export const gitModeOf = ({ kind, mode }: { kind: 'file' | 'link'; mode: number }): string =>
  kind === 'link' ? '120000' : mode & 0o100 ? '100755' : '100644';

export const blobIdOf = (bytes: Buffer, algorithm: 'sha1' | 'sha256' = 'sha1'): string =>
  createHash(algorithm).update(`blob ${bytes.length}\0`).update(bytes).digest('hex');

export function programResult(
  argv: readonly string[],
  { code, bytes, errors }: Omit<ProgramResult, 'text'>,
  mayFail = false,
): ProgramResult {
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

export function requireGit(program: string | undefined): string {
  if (!program) throw new HeddleError('not_found', 'git is not installed. Install it, as with: apt-get install git');
  return program;
}

/** Runs git outside the sandbox. Only for plumbing that reads no file of the work tree, so that no filter or hook can run. */
export class HostGit {
  readonly #program: string;
  readonly #cwd: string;
  #env: Env;
  #settings = NO_PROGRAMS;

  constructor(program: string | undefined, cwd: string, env: Env) {
    const isInherited = ([name]: [string, unknown]) => !/^GIT_(?!AUTHOR_|COMMITTER_|CONFIG_(GLOBAL|SYSTEM))/.test(name);
    this.#program = requireGit(program);
    this.#cwd = cwd;
    this.#env = { ...Object.fromEntries(Object.entries(env).filter(isInherited)), GIT_NO_LAZY_FETCH: '1' };
  }

  /** The same git, with more variables. */
  with(env: Env, cwd = this.#cwd): HostGit {
    const git = new HostGit(this.#program, cwd, {});
    git.#env = { ...this.#env, ...env };
    return git;
  }

  run(args: readonly string[], { input, mayFail, seconds = MAX_GIT_SECONDS }: ProgramOptions = {}): ProgramResult {
    const settings = this.#settings.flatMap((setting) => ['-c', setting]);
    const limits = { maxBuffer: 1e9, timeout: Math.ceil(seconds * 1000), killSignal: 'SIGKILL' } as const;
    const { status, stdout, stderr } = spawnSync(this.#program, [...settings, ...args], {
      cwd: this.#cwd,
      env: this.#env,
      input,
      ...limits,
    });
    return programResult(
      ['git', ...args],
      { code: status ?? KILLED, bytes: stdout ?? Buffer.alloc(0), errors: String(stderr) },
      mayFail,
    );
  }

  /** What git prints, whatever its exit code. */
  ask(...args: string[]): string {
    return this.run(args, { mayFail: true }).text;
  }

  emptyTree(): string {
    return this.ask('hash-object', '-t', 'tree', '--stdin');
  }

  /**
   * Git on the repository's objects and index, but with none of its configuration, which could name filters to run. It
   * works in a temporary folder under `scratch`, until it is disposed.
   */
  withoutConfiguration(scratch: string): HostGit & Disposable {
    const ask = (...args: string[]) => this.run(['rev-parse', ...args]).text;
    const pathOf = (name: string) => resolve(this.#cwd, ask('--git-path', name));
    const shared = { GIT_OBJECT_DIRECTORY: pathOf('objects'), GIT_INDEX_FILE: pathOf('index') };
    const format = `--object-format=${ask('--show-object-format')}`;
    const folder = mkdtempSync(join(scratch, '.git-'));
    try {
      this.run(['init', '-q', '--bare', '--template=', format, folder]);
    } catch (error) {
      removeScratch(folder);
      throw error;
    }
    const git = this.with({ ...shared, GIT_DIR: folder, GIT_WORK_TREE: folder }, folder);
    // Git would put the shared half of a split index in that folder, which is about to go.
    git.#settings = [...NO_PROGRAMS, 'core.splitIndex=false'];
    return Object.assign(git, { [Symbol.dispose]: () => removeScratch(folder) });
  }
}
