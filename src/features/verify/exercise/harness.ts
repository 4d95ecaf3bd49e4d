import type { Duplex } from 'node:stream';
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
import { pollUntil } from '../../../lib/async.ts';
import type { Camera } from './camera.ts';
import type { Screen } from './steps/terminal-screen.ts';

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
export class Harness implements AsyncDisposable {
  readonly runner: Runner;
  readonly http: Http;
  /** By port, with the latest last. */
  readonly servers = new Map<number, Program>();
  /** The latest terminal program, which gets the keys. */
  terminal?: { readonly program: Program; readonly screen: Screen };
  /** Set from the start, if any step needs it. */
  page?: BrowserPage;
  camera?: Camera;
  /** The servers that were running before it, by port, each with the way to it. */
  readonly running = new Map<number, () => Promise<Duplex>>();
  /** What puts its programs' windows on the desktop. */
  env: SpawnOptions['env'];
  readonly #reach: Reach;
  readonly #signal: AbortSignal;
  readonly #programs: Program[] = [];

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

  /** The port of the latest server, which a step means if it names none. */
  get port(): number {
    return [...this.servers.keys()].at(-1) ?? [...this.running.keys()][0] ?? 0;
  }

  connect(port: number): Promise<Duplex> {
    return (!this.servers.has(port) && this.running.get(port)?.()) || this.runner.connect(port);
  }

  limits(seconds: number) {
    return { seconds, signal: this.#signal };
  }

  pause(milliseconds: number): Promise<void> {
    return sleep(milliseconds, undefined, { signal: this.#signal });
  }

  /** False if the time ran out first. */
  until(seconds: number, holds: () => boolean | Promise<boolean>, everyMs = POLL_MS): Promise<boolean> {
    return pollUntil(holds, this.limits(seconds), everyMs);
  }

  /**
   * Looks again and again, until nothing has been unmet for `steadyMs`. `isOver` overrules that if it gives an answer.
   * `unmet` is what the last look found.
   */
  async watch(
    { seconds, steadyMs, everyMs }: { seconds: number; steadyMs: number; everyMs?: number },
    look: () => string | undefined | Promise<string | undefined>,
    isOver: () => boolean | undefined,
  ) {
    let unmet: string | undefined;
    let wrongAt = performance.now();
    const isSettled = async () => {
      unmet = await look();
      if (unmet) wrongAt = performance.now();
      return isOver() ?? (!unmet && performance.now() - wrongAt >= steadyMs);
    };
    return { inTime: await this.until(seconds + steadyMs / 1000, isSettled, everyMs), unmet };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.page?.[Symbol.asyncDispose]();
    await Promise.allSettled(this.#programs.map(({ process }) => process.kill()));
    this.terminal?.screen.close();
  }
}
