import { hostname } from 'node:os';
import { join } from 'node:path';
import {
  type Context,
  cappedLimits,
  HeddleError,
  type HeldRun,
  InCheckout,
  Index,
  indexLocks,
  Journal,
  localIndex,
  machineLocks,
  NOWHERE,
  Queue,
  type Resumption,
  resumeRun,
  toFailure,
  unlessFailed,
  valueAt,
  watchLease,
} from 'heddle/pack';
import { messageOf } from '../../lib/errors.ts';
import { Checkout } from './checkout.ts';
import { narrow } from './narrow-settings.ts';
import type { WorkerInput } from './worker-flags.ts';

function explainDistrust(error: unknown): never {
  if (toFailure(error).code !== 'untrusted_config') throw error;
  const advice = 'Read the file, then give --trust both to the run and to the workers.';
  throw new HeddleError('untrusted_config', messageOf(error).replace(/Read the file, then .*/s, advice));
}

async function driveIn(
  from: HeldRun,
  { workspace, write }: { workspace: string | null } & Pick<Resumption, 'write'>,
  flags: WorkerInput,
  outer: Context,
): Promise<void> {
  const { start, terms } = from.state;
  const { runId } = from.lease;
  // A check runs whatever the guards, as a person's own command.
  if (flags.readOnly && terms.checks?.length)
    throw new HeddleError('forbidden', 'This run has a check to run, and the worker is read-only.');
  const { collection, given, trust: vouched = false } = start.queued ?? {};
  const place = { ...NOWHERE, workspace };
  // A lesson belongs to a workspace, and this one lasts only until the run next stops.
  const values = { lessons: { enabled: false }, search: { collection }, skills: { user: given && false } };
  const trust = flags.trust && vouched;
  await using ctx = outer.scope({ place, trust, settings: [{ values, origin: () => `run ${runId}` }] });
  ctx.bind(InCheckout, true);
  const { pinned, withheld } = narrow(start.pinned ?? {}, await ctx.configuration().catch(explainDistrust));
  if (given && workspace && given.index.length > 0) {
    ctx.bind(Index, await ctx.require(localIndex));
    ctx.bind(indexLocks, await ctx.require(machineLocks));
    unlessFailed(await ctx.invoke('index', { paths: given.index.map((path) => join(workspace, path)) }));
  }

  const { maxCost, timeout } = await cappedLimits(terms.limits, ctx);
  const input = {
    maxCost,
    timeout,
    check: workspace ? (valueAt((await ctx.configuration()).values, ['verify', 'checks']) as string[]) : [],
    readOnly: flags.readOnly,
    network: flags.network,
    requireVerified: false,
    ask: true,
    trust,
  };
  const describe = (prompt: string) => {
    const system = start.system ? undefined : prompt;
    const worker = `${hostname()}:${process.pid}`;
    return { taken: { worker, workspace, system, withheld: withheld.length > 0 ? withheld : undefined } };
  };
  // The run may move to another folder.
  const workspaceName = 'a private checkout, whose changes become a patch';
  await resumeRun(from, { input, place, pinned, workspaceName, describe, write }, ctx);
}

/** Drives a queued run to its next stop in a checkout of its own, and says how it stopped. */
export async function driveQueued(
  claim: HeldRun,
  flags: WorkerInput,
  stopping: AbortSignal,
  ctx: Context,
): Promise<string> {
  const { lease, state } = claim;
  const halt = new AbortController();
  using watching = watchLease(lease, await ctx.require(Journal), (reason) => halt.abort(reason));
  await using checkout = new Checkout(await ctx.require(Queue), ctx);
  await checkout.open(lease.runId, state.start.queued ?? {}, AbortSignal.any([stopping, halt.signal]));
  const write: Resumption['write'] = (entries) => {
    // From its first write, the run keeps its own lease alive.
    watching[Symbol.dispose]();
    return checkout.append(lease, entries);
  };
  await driveIn(claim, { workspace: checkout.workspace, write }, flags, ctx);
  const { ending } = checkout;
  if (!ending) throw new HeddleError('lease_lost', 'The worker lost the run, or the database, before it could end it.');
  return ending.type === 'run.queued' ? 'handed back' : ending.stop.replace('_', ' ');
}
