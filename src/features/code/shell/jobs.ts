import { StringDecoder } from 'node:string_decoder';
import {
  type Context,
  CurrentRun,
  defineService,
  HeddleError,
  MAX_LIVE_CHARACTERS,
  Output,
  outputLimitOf,
  type Reach,
  Runner,
  type RunnerProcess,
  remember,
  type SpawnOptions,
  secretsFrom,
} from 'heddle/pack';
import { isInTime } from '../../../lib/async.ts';
import type { Connections } from './connections.ts';

export interface Job {
  readonly id: number;
  readonly process: RunnerProcess;
  readonly output: Output;
  readonly reach: Reach;
  /** Those of the call that it works for, which changes if it is a resident. */
  connections: Connections;
  /** Undefined while it runs. */
  exitCode?: number;
  /** How much of the output the model has been shown. */
  seen: number;
  /** Gets the output as it comes, while a call waits on the job. */
  watcher?: (text: string) => void;
}

/** For the output of all of a run's jobs together. */
const MAX_BYTES_ON_DISK = 500_000_000;
const LAST_ID = 'last job';

/** The processes that a run has started since it began or was resumed. */
class JobTable implements AsyncDisposable {
  readonly #jobs = new Map<number, Job>();
  #lastId = 0;

  /** `divert` sees each piece of output first, and returns true to keep it out of the job's own. */
  async start(
    connections: Connections,
    options: Omit<SpawnOptions, 'onOutput'>,
    divert?: (data: Buffer, stream: string) => boolean,
  ): Promise<Job> {
    const { ctx } = connections;
    // Ids go on across resumes, so that an old one never names a new job.
    const id = Math.max(Number(ctx.bound(CurrentRun)?.recall(LAST_ID) ?? 0), this.#lastId) + 1;
    this.#lastId = id;
    const output = new Output(ctx.home, await secretsFrom(ctx));
    const decoder = new StringDecoder();
    let job: Job | undefined;
    const onOutput = (data: Buffer, stream: string) => {
      if (divert?.(data, stream)) return;
      output.add(data);
      this.#limitDisk();
      job?.watcher?.(decoder.write(data));
    };
    const call = () => job?.connections ?? connections;
    const process = await (await ctx.require(Runner)).spawn({ ...options, call, onOutput });
    const started: Job = { id, process, output, reach: options, connections, seen: 0 };
    job = started;
    // A resident is read only between its calls, when it has said all that it will.
    output.isOpen = !options.resident;
    void process.exited.then((code) => {
      started.exitCode = code;
      output.isOpen = false;
    });
    this.#jobs.set(id, started);
    remember(ctx, LAST_ID, String(this.#lastId));
    return started;
  }

  get(id: number): Job {
    const job = this.#jobs.get(id);
    if (job) return job;
    const known = this.#jobs.size > 0 ? `The jobs are: ${[...this.#jobs.keys()].join(', ')}.` : 'There are none.';
    throw new HeddleError(
      'not_found',
      `There is no job ${id}: jobs and their output end when a run stops or pauses. ${known}`,
    );
  }

  /** Of the outputs that take much room, the oldest gives way. */
  #limitDisk(): void {
    const outputs = Array.from(this.#jobs.values(), ({ output }) => output);
    const total = outputs.reduce((sum, { bytesOnDisk }) => sum + bytesOnDisk, 0);
    if (total > MAX_BYTES_ON_DISK)
      outputs.find(({ bytesOnDisk }) => bytesOnDisk * outputs.length >= total)?.[Symbol.dispose]();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const { output } of this.#jobs.values()) output[Symbol.dispose]();
  }
}

export const jobs = defineService('run', () => new JobTable());

export const outputRoom = (ctx: Context): number => Math.min(16_000, outputLimitOf(ctx) - 600);

/** What a job has written since the model last looked. */
export function takeUnread(job: Job, ctx: Context): string {
  const text = job.output.bothEnds(job.seen, outputRoom(ctx), `job with id ${job.id}`);
  job.seen = job.output.length;
  return text.replace(/\n$/, '');
}

/** The time that a person takes to answer about a host does not count. */
async function happensIn(event: Promise<unknown>, seconds: number, connections: Connections, signal: AbortSignal) {
  const deadline = connections.clock + seconds * 1000;
  while (!signal.aborted && connections.clock < deadline) {
    const happened = await isInTime(event, deadline - connections.clock, signal);
    if (happened && connections.isAsking) connections.onConnection('It ended while the user was asked about a host.');
    // A question stays until it is answered, so that the person is not asked again by the next call.
    await connections.answered();
    if (happened) return true;
  }
  return false;
}

/** Waits for `event`, showing the job's output meanwhile. False if the time ran out first. An abort kills the job. */
export async function waitOn(job: Job, event: Promise<unknown>, seconds: number, ctx: Context): Promise<boolean> {
  let shown = 0;
  job.watcher = (text) => {
    shown += text.length;
    if (shown <= MAX_LIVE_CHARACTERS) ctx.emit({ type: 'output.delta', text });
  };
  const inTime = !ctx.signal.aborted && (await happensIn(event, seconds, job.connections, ctx.signal));
  job.watcher = undefined;
  if (ctx.signal.aborted && !inTime) {
    await job.process.kill();
    ctx.signal.throwIfAborted();
  }
  // The job may have written a secret to its file, and printed it too.
  await (await secretsFrom(ctx))?.refresh();
  return inTime;
}
