import type { Context } from '../../../kernel/index.ts';
import { lockFolders, type RunFolders } from '../run-folders.ts';
/** Takes a run's first snapshot in the background, while the model thinks. It gives way to each step. */
export class FirstSnapshot {
  /** Set once it has been taken, here or by a step, or is of no more use. */
  isDone = false;
  readonly #take: (signal: AbortSignal) => Promise<void>;
  #isWanted = false;
  #isPaused = false;
  #running: { readonly ended: Promise<void>; readonly stop: AbortController } | undefined;

  constructor(folders: RunFolders, canDestroy: boolean, ctx: Context) {
    this.#take = async (signal) => {
      using _lock = await lockFolders(ctx.with({ onEvent() {} }), folders.roots, signal);
      for (const root of folders.roots) await (await folders.open(root)).prepare(canDestroy, signal);
      this.isDone ||= !signal.aborted;
    };
  }

  start(): void {
    this.#isWanted = true;
    if (this.#isPaused || this.isDone || this.#running) return;
    const stop = new AbortController();
    // Whatever fails here, the first command meets again and reports.
    this.#running = { stop, ended: this.#take(stop.signal).catch(() => {}) };
  }

  /** Stops it until the result is disposed. What it has read is kept, so whoever scans next goes on from there. */
  async pause(): Promise<Disposable> {
    this.#isPaused = true;
    await this.stop();
    const resume = () => {
      this.#isPaused = false;
      if (this.#isWanted) this.start();
    };
    return { [Symbol.dispose]: resume };
  }

  async stop(): Promise<void> {
    this.#running?.stop.abort();
    await this.#running?.ended;
    this.#running = undefined;
  }
}
