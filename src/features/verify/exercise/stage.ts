import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import {
  type BrowserPage,
  type Http,
  type Reach,
  type Runner,
  type RunnerProcess,
  type SpawnOptions,
  shellArgv,
} from 'heddle/pack';
import type { Screen } from './screen.ts';

/** The most output of a command, or body of a response, that is judged. */
export const MAX_BYTES = 2_000_000;
const POLL_MS = 15;

/** A process that an exercise started, and the end of its output. */
export class Program {
  process!: RunnerProcess;
  /** Undefined while it runs. */
  exitCode?: number;
  /** How much it has written in all. */
  bytes = 0;
  readonly #pieces: Buffer[] = [];
  #kept = 0;

  add(data: Buffer): void {
    this.bytes += data.length;
    this.#kept += data.length;
    this.#pieces.push(data);
    while (this.#kept > MAX_BYTES && this.#pieces.length > 1) this.#kept -= this.#pieces.shift()?.length ?? 0;
  }

  get output(): string {
    return stripVTControlCharacters(Buffer.concat(this.#pieces).toString()).replaceAll('\r\n', '\n');
  }
}

/** What one exercise has started. Disposing of it ends them all. */
export class Stage implements AsyncDisposable {
  readonly runner: Runner;
  readonly http: Http;
  /** By port, with the latest last. */
  readonly servers = new Map<number, Program>();
  /** The latest terminal program, which gets the keys. */
  terminal?: { readonly program: Program; readonly screen: Screen };
  /** Set from the start, if any step needs it. */
  page?: BrowserPage;
  /** What puts its programs' windows on the desktop. */
  env: SpawnOptions['env'];
  readonly #reach: Reach;
  readonly #signal: AbortSignal;
  readonly #programs: Program[] = [];
  readonly #cleanUps: (() => void)[] = [];

  constructor(runner: Runner, http: Http, reach: Reach, signal: AbortSignal) {
    this.runner = runner;
    this.http = http;
    this.#reach = reach;
    this.#signal = signal;
  }

  async start(command: string, options: Partial<Pick<SpawnOptions, 'env' | 'terminal' | 'onOutput'>> = {}) {
    this.#signal.throwIfAborted();
    const program = new Program();
    const onOutput = (data: Buffer) => program.add(data);
    const env = { ...this.env, ...options.env };
    program.process = await this.runner.spawn({ argv: shellArgv(command), onOutput, ...options, env, ...this.#reach });
    void program.process.exited.then((exitCode) => Object.assign(program, { exitCode }));
    this.#programs.push(program);
    return program;
  }

  limits(seconds: number) {
    return { seconds, signal: this.#signal };
  }

  pause(milliseconds: number): Promise<void> {
    return sleep(milliseconds, undefined, { signal: this.#signal });
  }

  /** False if the time ran out first. */
  async until(seconds: number, holds: () => boolean | Promise<boolean>, everyMs = POLL_MS): Promise<boolean> {
    const deadline = performance.now() + seconds * 1000;
    while (!(await holds())) {
      if (performance.now() >= deadline) return false;
      await this.pause(everyMs);
    }
    return true;
  }

  atEnd(cleanUp: () => void): void {
    this.#cleanUps.push(cleanUp);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.page?.[Symbol.asyncDispose]();
    await Promise.allSettled(this.#programs.map(({ process }) => process.kill()));
    for (const cleanUp of this.#cleanUps) cleanUp();
  }
}
