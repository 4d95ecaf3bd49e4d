import { availableParallelism } from 'node:os';
import { type Document, HeddleError } from 'heddle/pack';
import type { ReaderSettings } from '../settings.ts';
import { Child } from './child.ts';
import type { Request } from './protocol.ts';

const MAX_WORKERS = Math.min(4, Math.max(2, availableParallelism() - 1));
// Small files travel together, because a round trip takes longer than reading one does.
const BATCH_FILES = 64;
const BATCH_BYTES = 256_000;

interface Job {
  readonly request: Request;
  readonly signal: AbortSignal;
  resolve(document: Document): void;
  reject(reason: unknown): void;
  /** Set once a worker has died on it after reading other files, which may have been the cause. */
  suspect?: true;
}

interface Worker {
  readonly child: Child;
  /** Sent and unanswered, oldest first. */
  readonly jobs: Job[];
  used: boolean;
}

/** Shares files among a few worker processes, and replaces those that die. */
export class Pool {
  readonly #limits: ReaderSettings;
  readonly #env: NodeJS.ProcessEnv;
  readonly #workers = new Set<Worker>();
  readonly #watched = new WeakSet<AbortSignal>();
  #waiting: Job[] = [];
  #due = false;

  constructor(limits: ReaderSettings, env: NodeJS.ProcessEnv) {
    this.#limits = limits;
    this.#env = env;
  }

  run(request: Request, signal: AbortSignal): Promise<Document> {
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
    const children = Array.from(this.#workers, ({ child }) => child);
    for (const child of children) child.stop();
    await Promise.all(children.map((child) => child.closed));
  }

  #drop(unwanted: (job: Job) => boolean, reason: unknown): void {
    const recalled: Job[] = [];
    for (const { child, jobs } of this.#workers) {
      if (!jobs.some(unwanted)) continue;
      recalled.push(...jobs.splice(0));
      child.stop();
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
      const idle = [...this.#workers].filter(({ child, jobs }) => jobs.length === 0 && !child.stopped);
      let worker = idle.find(({ used }) => !(used && next.suspect));
      if (!worker && this.#workers.size < MAX_WORKERS) worker = this.#start();
      if (!worker) {
        idle[0]?.child.stop();
        return;
      }
      worker.jobs.push(...this.#takeBatch());
      worker.child.send(worker.jobs.map(({ request }) => request));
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

  #start(): Worker {
    const jobs: Job[] = [];
    const child = new Child(this.#limits, this.#env, {
      answered: (reply) => {
        worker.used = true;
        const job = jobs.shift();
        if ('document' in reply) job?.resolve(reply.document);
        else job?.reject(new HeddleError(reply.fault, reply.message));
        if (jobs.length === 0) this.#schedule();
      },
      ended: ({ fault, message }) => {
        this.#workers.delete(worker);
        const [current] = jobs;
        if (current && worker.used && fault !== 'too_slow') current.suspect = true;
        else jobs.shift()?.reject(new HeddleError(fault, message));
        this.#waiting.unshift(...jobs);
        this.#schedule();
      },
    });
    const worker: Worker = { child, jobs, used: false };
    this.#workers.add(worker);
    return worker;
  }
}
