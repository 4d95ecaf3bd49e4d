import { type Context, HeddleError, Runner, type RunnerProcess } from 'heddle/pack';
import { oneLine, tail } from '../../../lib/clip.ts';

export type Env = Readonly<Record<string, string>>;

const MAX_SECONDS = 120;
/** A dump of the largest screen that is of any use. */
const MAX_BYTES = 64 * 2 ** 20;

export const script = (text: string, ...args: readonly string[]): string[] => ['sh', '-c', text, 'sh', ...args];

/** A program of the desktop's own, which runs where the run's commands do. */
export class DesktopProcess {
  process!: RunnerProcess;
  alive = true;
  readonly #output: Buffer[] = [];
  readonly #listeners = new Set<() => void>();
  #bytes = 0;
  #stderr = '';

  static async start(ctx: Context, argv: readonly string[], env: Env, resident = false): Promise<DesktopProcess> {
    const started = new DesktopProcess();
    const runner = await ctx.require(Runner);
    const problem = await runner.problem({ start: true });
    if (problem) throw new HeddleError('not_ready', `There is no desktop, because ${problem}`);
    const onOutput = (data: Buffer, stream: string) => started.#add(data, stream);
    started.process = await runner.spawn({ argv, env, resident, onOutput });
    void started.process.exited.then(() => {
      started.alive = false;
    });
    return started;
  }

  get output(): Buffer {
    return Buffer.concat(this.#output);
  }

  get failure(): HeddleError {
    return new HeddleError(
      'desktop_failed',
      `The desktop failed: ${oneLine(this.#stderr, 400) || 'a program of it ended'}`,
    );
  }

  /** A line of its output, counted from 0, or undefined if it ends first. */
  line(index: number): Promise<string | undefined> {
    return new Promise((resolve) => {
      const check = () => {
        const lines = this.output.toString().split('\n');
        if (lines.length > index + 1) resolve(lines[index]);
      };
      this.#listeners.add(check);
      check();
      void this.process.exited.then(() => resolve(undefined));
    });
  }

  /** Waits for something of this program's, and ends it if that takes too long or the run is interrupted. */
  async within<T>(event: Promise<T>, { signal }: Context): Promise<T> {
    const limit = AbortSignal.any([signal, AbortSignal.timeout(MAX_SECONDS * 1000)]);
    const kill = () => void this.process.kill();
    limit.addEventListener('abort', kill);
    if (limit.aborted) kill();
    const result = await event.finally(() => limit.removeEventListener('abort', kill));
    signal.throwIfAborted();
    if (limit.aborted)
      throw new HeddleError(
        'timeout',
        `The desktop did not answer in ${MAX_SECONDS} s. Stop the program that holds it.`,
      );
    return result;
  }

  #add(data: Buffer, stream: string): void {
    if (stream === 'stderr') this.#stderr = tail(this.#stderr + data, 400);
    else if (this.#bytes < MAX_BYTES) {
      this.#bytes += data.length;
      this.#output.push(data);
      for (const listener of this.#listeners) listener();
    }
  }
}

/** Runs a program to its end, and gives its output. */
export async function runToEnd(ctx: Context, argv: readonly string[], env: Env = {}, input = ''): Promise<Buffer> {
  const started = await DesktopProcess.start(ctx, argv, env);
  if (input) started.process.write(input);
  started.process.endInput();
  if ((await started.within(started.process.exited, ctx)) !== 0) throw started.failure;
  return started.output;
}
