import { hash } from 'node:crypto';
import { tmpdir } from 'node:os';
import { Carrier, Cleanup, type Context, type Loader, Queue, type Queued, Repositories, requireAll } from 'heddle/pack';
import { makeScratchIn, removeScratch, sweepScratch } from '../../lib/scratch.ts';

/** Where one worker drives one segment of a run. No two share a folder, so a worker that was paused harms no other. */
export interface Site extends AsyncDisposable {
  readonly workspace: string | null;
  readonly load: Loader['load'];
}

const prefixFor = ({ home }: Context) => `heddle-run-${hash('sha256', home).slice(0, 8)}-`;

async function vacate(workspace: string, ctx: Context): Promise<void> {
  removeScratch(workspace);
  for (const [, cleanup] of await requireAll(ctx, Cleanup)) await cleanup.workspace?.(workspace, ctx);
}

/** Clears up after the workers of this home that were killed. */
export async function sweepSites(ctx: Context): Promise<void> {
  for (const workspace of sweepScratch(tmpdir(), prefixFor(ctx))) await vacate(workspace, ctx);
}

const NO_SITE: Site = { workspace: null, load: (store) => store(undefined), async [Symbol.asyncDispose]() {} };

/** The run's commit, with all that the run has changed so far. `signal` gives up the making of it, and no more. */
export async function openSite(runId: string, queued: Queued, signal: AbortSignal, ctx: Context): Promise<Site> {
  const { revision, given } = queued;
  if (!revision && !given) return NO_SITE;
  // It cannot be under Heddle's home, which no tool may touch.
  const workspace = makeScratchIn(tmpdir(), prefixFor(ctx));
  try {
    if (revision) await (await ctx.require(Repositories)).checkOut(revision, workspace, ctx.with({ signal }));
    const cargo = await (await ctx.require(Queue)).cargoOf(runId);
    const loader = await (await ctx.require(Carrier)).follow(runId, workspace, cargo, ctx);
    return {
      workspace,
      load: (...given) => loader.load(...given),
      async [Symbol.asyncDispose]() {
        await loader[Symbol.asyncDispose]();
        await vacate(workspace, ctx);
      },
    };
  } catch (error) {
    await vacate(workspace, ctx);
    throw error;
  }
}
