import { type ChildProcess, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { dirname } from 'node:path';
import { builtFile } from '../../../../lib/built-file.ts';
import type { ReaderSettings } from '../settings.ts';
import { LIFELINE, type Refusal, type Reply, type Request } from './protocol.ts';

const PROGRAM = builtFile('readers/worker.js');
const IDLE_MS = 10_000;

export interface Listener {
  answered(reply: Exclude<Reply, 'progress'>): void;
  /** The process is gone, for a reason that concerns its oldest unanswered request, if it had one. */
  ended(refusal: Refusal): void;
}

/** One worker process, with its clock. */
export class Child {
  readonly closed: Promise<void>;
  readonly #process: ChildProcess;
  readonly #limits: ReaderSettings;
  #clock: NodeJS.Timeout | undefined;
  #unanswered = 0;
  #cause: Refusal | undefined;
  #stopped = false;

  constructor(limits: ReaderSettings, env: NodeJS.ProcessEnv, listener: Listener) {
    this.#limits = limits;
    const { max_memory_mb } = limits;
    // V8 collects garbage in earnest only near its own limit, so that must be close to ours.
    const heap = `--max-old-space-size=${Math.ceil(max_memory_mb)}`;
    const child = spawn(process.execPath, [heap, PROGRAM, String(max_memory_mb * 1e6)], {
      cwd: dirname(PROGRAM),
      env,
      stdio: ['ignore', 'ignore', 'ignore', 'ipc', 'pipe'],
      serialization: 'advanced',
      detached: true,
      windowsHide: true,
    });
    this.#process = child;
    const outOfMemory: Refusal = {
      fault: 'out_of_memory',
      message: `It needed more than ${max_memory_mb} MB of memory to read. Split it, or raise max_memory_mb in [readers].`,
    };
    // While there is work, the clock keeps this process alive.
    const lifeline = child.stdio?.[LIFELINE] as Socket | undefined;
    lifeline?.on('error', () => this.#kill()).on('data', () => (this.#cause ??= outOfMemory));
    for (const handle of [child, child.channel, lifeline]) handle?.unref();

    child.on('message', (reply: Reply) => {
      if (this.#stopped) return;
      if (reply !== 'progress') this.#unanswered--;
      this.#restartClock();
      if (reply !== 'progress') listener.answered(reply);
    });
    child.on('exit', () => this.#kill());
    this.closed = new Promise<string>((resolve) => {
      child.on('error', (error) => resolve(error.message));
      child.on('close', (code, signal) => resolve(signal ?? `exit code ${code}`));
    }).then((how) => {
      this.#stopped = true;
      clearTimeout(this.#clock);
      const message = `It crashed its reader (${how}). If it opens in another program, save a new copy from there.`;
      listener.ended(this.#cause ?? { fault: 'corrupt', message });
    });
  }

  get stopped(): boolean {
    return this.#stopped;
  }

  send(requests: readonly Request[]): void {
    const wasIdle = this.#unanswered === 0;
    this.#unanswered += requests.length;
    if (wasIdle) this.#restartClock();
    if (this.#process.connected) this.#process.send(requests, (error) => error && this.#kill());
  }

  stop(): void {
    if (this.#stopped) return;
    this.#stopped = true;
    this.#process.ref();
    (this.#process.stdio?.[LIFELINE] as Socket | undefined)?.destroy();
    this.#kill();
  }

  #kill(): void {
    const { pid } = this.#process;
    try {
      if (pid) process.kill(process.platform === 'win32' ? pid : -pid, 'SIGKILL');
    } catch {
      // It has gone already.
    }
  }

  #restartClock(): void {
    clearTimeout(this.#clock);
    this.#clock =
      this.#unanswered === 0
        ? setTimeout(() => this.stop(), IDLE_MS).unref()
        : setTimeout(() => this.#timeOut(), this.#limits.max_seconds * 1000);
  }

  #timeOut(): void {
    const clock = this.#clock;
    // If it was this process that was busy, the answer is waiting to be read.
    setTimeout(() => {
      if (this.#clock !== clock) return;
      const problem = `It took more than ${this.#limits.max_seconds} s to read`;
      this.#cause ??= { fault: 'too_slow', message: `${problem}. Split it, or raise max_seconds in [readers].` };
      this.stop();
    }, 50);
  }
}
