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
  localIndex,
  machineLocks,
  NOWHERE,
  type Resumption,
  resumeRun,
  toFailure,
  unlessFailed,
  valueAt,
} from 'heddle/pack';
import { messageOf } from '../../lib/errors.ts';
import { narrow } from './narrow-settings.ts';
import type { WorkerInput } from './worker-flags.ts';

function explainDistrust(error: unknown): never {
  if (toFailure(error).code !== 'untrusted_config') throw error;
  const advice = 'Read the file, then give --trust both to the run and to the workers.';
  throw new HeddleError('untrusted_config', messageOf(error).replace(/Read the file, then .*/s, advice));
}

/** Drives a queued run in the workspace that a worker has made for it. */
export async function driveQueued(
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
  // A lesson belongs to a workspace, and this one lasts for a single segment.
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
    const taken = { worker, workspace, system, withheld: withheld.length > 0 ? withheld : undefined };
    return { taken };
  };
  // The run may move to another folder.
  const workspaceName = 'a private checkout, whose changes become a patch';
  await resumeRun(from, { input, place, pinned, workspaceName, describe, write }, ctx);
}
