import { type ChildProcess, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { availableParallelism } from 'node:os';
import { dirname } from 'node:path';
import { type Document, HeddleError } from 'heddle/pack';
import { builtFile } from '../../../../lib/built-file.ts';
import type { ReaderSettings } from '../../settings.ts';
import { LIFELINE, type Refusal, type Reply, type Request } from './protocol.ts';

// Readers run in child processes, because a thread's memory limit does not cover buffers.
const PROGRAM = builtFile('readers/worker.js');
const IDLE_MS = 10_000;
const MAX_WORKERS = Math.min(4, Math.max(2, availableParallelism() - 1));
// Small files travel together, because a round trip takes longer than reading one does.
const BATCH_FILES = 64;
const BATCH_BYTES = 256_000;

interface Job {
  readonly request: Request;
  readonly signal: AbortSignal;
  resolve(result: Document | Uint8Array): void;
  reject(reason: unknown): void;
  /** Set once a worker has died on it after reading other files, which may have been the cause. */
  suspect?: true;
}

/** One worker process, with its clock. */
class WorkerProcess {
  /** Sent and unanswered, oldest first. */
  readonly jobs: Job[] = [];
  /** Why the process has gone. It concerns the oldest unanswered job, if there is one. */
  readonly closed: Promise<Refusal>;
  isUsed = false;
  isStopped = false;
  readonly #process: ChildProcess;
  readonly #maxSeconds: number;
  #clock: NodeJS.Timeout | undefined;
  #cause: Refusal | undefined;

  constructor({ max_memory_mb, max_seconds }: ReaderSettings, env: NodeJS.ProcessEnv, onIdle: () => void) {
    this.#maxSeconds = max_seconds;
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
      if (this.isStopped) return;
      if (reply !== 'progress') {
        this.isUsed = true;
        const job = this.jobs.shift();
        if ('result' in reply) job?.resolve(reply.result);
        else job?.reject(new HeddleError(reply.fault, reply.message));
      }
      this.#restartClock();
      if (this.jobs.length === 0) onIdle();
    });
    child.on('exit', () => this.#kill());
    this.closed = new Promise<string>((resolve) => {
      child.on('error', (error) => resolve(error.message));
      child.on('close', (code, signal) => resolve(signal ?? `exit code ${code}`));
    }).then((how) => {
      this.isStopped = true;
      clearTimeout(this.#clock);
      const message = `It crashed its reader (${how}). If it opens in another program, save a new copy from there.`;
      return this.#cause ?? { fault: 'corrupt', message };
    });
  }

  /** It must be idle. */
  send(jobs: readonly Job[]): void {
    this.jobs.push(...jobs);
    this.#restartClock();
    const requests = jobs.map(({ request }) => request);
    if (this.#process.connected) this.#process.send(requests, (error) => error && this.#kill());
  }

  stop(): void {
    if (this.isStopped) return;
    this.isStopped = true;
    // `closed` waits for both, and either may end last.
    this.#process.ref();
    this.#process.channel?.ref();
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
      this.jobs.length === 0
        ? setTimeout(() => this.stop(), IDLE_MS).unref()
        : setTimeout(() => this.#timeOut(), this.#maxSeconds * 1000);
  }

  #timeOut(): void {
    const clock = this.#clock;
    // If it was this process that was busy, the answer is waiting to be read.
    setTimeout(() => {
      if (this.#clock !== clock) return;
      const problem = `It took more than ${this.#maxSeconds} s to read`;
      this.#cause ??= { fault: 'too_slow', message: `${problem}. Split it, or raise max_seconds in [readers].` };
      this.stop();
    }, 50);
  }
}

/** Shares files among a few worker processes, and replaces those that die. */
export class Pool {
  readonly #limits: ReaderSettings;
  readonly #env: NodeJS.ProcessEnv;
  readonly #workers = new Set<WorkerProcess>();
  readonly #watched = new WeakSet<AbortSignal>();
  #waiting: Job[] = [];
  #due = false;

  constructor(limits: ReaderSettings, env: NodeJS.ProcessEnv) {
    this.#limits = limits;
    this.#env = env;
  }

  read(request: Omit<Request, 'place'>, signal: AbortSignal): Promise<Document> {
    return this.#run(request, signal) as Promise<Document>;
  }

  picture(request: Required<Request>, signal: AbortSignal): Promise<Uint8Array> {
    return this.#run(request, signal) as Promise<Uint8Array>;
  }

  #run(request: Request, signal: AbortSignal): Promise<Document | Uint8Array> {
    signal.throwIfAborted();
    // One listener for each signal, because thousands of reads may share it.
    if (!this.#watched.has(signal)) {
      this.#watched.add(signal);
      signal.addEventListener('abort', () => this.#drop((job) => job.signal === signal, signal.reason), { once: true });
    }
    return new Promise((resolve, reject) => {
      this.#waiting.push({ request, signal, resolve, reject });
      this.#schedule();
    });
  }

  async close(): Promise<void> {
    this.#drop(() => true, new Error('Heddle was closed before the file was read.'));
    for (const worker of this.#workers) worker.stop();
    await Promise.all(Array.from(this.#workers, ({ closed }) => closed));
  }

  #drop(unwanted: (job: Job) => boolean, reason: unknown): void {
    const recalled: Job[] = [];
    for (const worker of this.#workers) {
      if (!worker.jobs.some(unwanted)) continue;
      recalled.push(...worker.jobs.splice(0));
      worker.stop();
    }
    const all = recalled.concat(this.#waiting);
    this.#waiting = all.filter((job) => !unwanted(job));
    for (const job of all.filter(unwanted)) job.reject(reason);
  }

  #schedule(): void {
    if (this.#due) return;
    this.#due = true;
    setImmediate(() => {
      this.#due = false;
      this.#dispatch();
    });
  }

  #dispatch(): void {
    for (let next = this.#waiting[0]; next; next = this.#waiting[0]) {
      const idle = [...this.#workers].filter(({ jobs, isStopped }) => jobs.length === 0 && !isStopped);
      let worker = idle.find(({ isUsed }) => !(isUsed && next.suspect));
      if (!worker && this.#workers.size < MAX_WORKERS) worker = this.#start();
      if (!worker) {
        idle[0]?.stop();
        return;
      }
      worker.send(this.#takeBatch());
    }
  }

  #takeBatch(): Job[] {
    let bytes = 0;
    const end = this.#waiting.findIndex(({ request, suspect }, index) => {
      bytes += request.file.bytes.length;
      return index > 0 && (suspect || index === BATCH_FILES || bytes > BATCH_BYTES);
    });
    return this.#waiting.splice(0, end === -1 ? BATCH_FILES : end);
  }

  #start(): WorkerProcess {
    const worker = new WorkerProcess(this.#limits, this.#env, () => this.#schedule());
    this.#workers.add(worker);
    worker.closed.then(({ fault, message }) => {
      this.#workers.delete(worker);
      const [current] = worker.jobs;
      if (current && worker.isUsed && fault !== 'too_slow') current.suspect = true;
      else worker.jobs.shift()?.reject(new HeddleError(fault, message));
      this.#waiting.unshift(...worker.jobs);
      this.#schedule();
    });
    return worker;
  }
}
