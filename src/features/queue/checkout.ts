import { hash } from 'node:crypto';
import { tmpdir } from 'node:os';
import {
  type Bundler,
  CANCELLED_BY_COMMAND,
  Cleanup,
  type Context,
  type JournalEntry,
  type JournalEvent,
  type Lease,
  type Queue,
  type Queued,
  requireAll,
  type SnapshotBundle,
  snapshotBundles,
  toFailure,
} from 'heddle/pack';
import { makeScratchIn, removeScratch, sweepScratch } from '../../lib/scratch.ts';
import { clone, ignoredIn } from './clone.ts';

const prefixFor = ({ home }: Context) => `heddle-run-${hash('sha256', home).slice(0, 8)}-`;

async function removeCheckout(workspace: string, ctx: Context): Promise<void> {
  removeScratch(workspace);
  for (const [, cleanup] of await requireAll(ctx, Cleanup)) await cleanup.workspace?.(workspace, ctx);
}

/** Clears up after the workers of this home that were killed. */
export async function sweepCheckouts(ctx: Context): Promise<void> {
  for (const workspace of sweepScratch(tmpdir(), prefixFor(ctx))) await removeCheckout(workspace, ctx);
}

type Ending = Extract<JournalEvent, { type: 'run.stopped' | 'run.queued' }>;

/** Whether a run stopped for the worker's own reasons, and so the run is to go on elsewhere. */
const isHandBack = ({ stop, cause }: Extract<Ending, { type: 'run.stopped' }>) =>
  stop === 'cancelled' ? cause?.message !== CANCELLED_BY_COMMAND.message : cause?.code === 'store_unreachable';

/** Where one worker drives a run until its next stop. No two share a folder, so a worker that was paused harms no other. */
export class Checkout implements AsyncDisposable {
  /** Null for a run that has no files. */
  workspace: string | null = null;
  /** How the run stopped, once that is stored. */
  ending: Ending | undefined;
  readonly #queue: Queue;
  readonly #ctx: Context;
  #bundler: Bundler | undefined;

  constructor(queue: Queue, ctx: Context) {
    this.#queue = queue;
    this.#ctx = ctx;
  }

  /** Makes the run's commit, with all that the run has changed so far. `signal` gives that up, and no more. */
  async open(runId: string, { revision, given }: Queued, signal: AbortSignal): Promise<void> {
    if (!revision && !given) return;
    const ctx = this.#ctx;
    // It cannot be under Heddle's home, which no tool may touch.
    const root = makeScratchIn(tmpdir(), prefixFor(ctx));
    this.workspace = root;
    if (revision) await clone(revision, root, ctx.with({ signal }));
    const { Bundler } = await ctx.require(snapshotBundles);
    this.#bundler = new Bundler(runId, root, ctx.home, (paths) => ignoredIn(root, paths, ctx));
    await this.#bundler.restore(await this.#queue.bundleOf(runId));
  }

  /** Stores some entries, with the changes that the run has made to its files since the last. */
  async append(lease: Lease, entries: readonly JournalEntry[]): Promise<void> {
    const last = entries.at(-1) as JournalEntry;
    const store = (event: JournalEvent, mode?: 'last' | 'salvage') => {
      const write = (bundle?: SnapshotBundle) =>
        this.#queue.append(lease, entries.with(-1, { ...last, event }), bundle);
      return this.#bundler ? this.#bundler.flush(write, mode) : write();
    };
    if (last.event.type !== 'run.stopped') return store(last.event);
    let ending: Ending = isHandBack(last.event) ? { type: 'run.queued' } : last.event;
    try {
      await store(ending, last.event.stop === 'answered' ? 'last' : undefined);
    } catch (error) {
      const { code, reason: message } = toFailure(error);
      if (code !== 'too_large') throw error;
      ending = { type: 'run.stopped', stop: 'failed', cause: { code, message } };
      await store(ending, 'salvage');
    }
    this.ending = ending;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#bundler?.[Symbol.asyncDispose]();
    if (this.workspace) await removeCheckout(this.workspace, this.#ctx);
  }
}
