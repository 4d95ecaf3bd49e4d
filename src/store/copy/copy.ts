import { type Context, HeddleError } from '../../kernel/index.ts';
import { notice } from '../../protocol/index.ts';
import { indexLocks } from '../index-locks.ts';
import { sharedIndex } from '../postgres/index.ts';
import { isShared } from '../settings.ts';
import { localJournal } from '../sqlite/index.ts';
import { localStore } from '../sqlite/search/stored.ts';
import { CollectionCopy } from './collection.ts';
import { recognise } from './recognise.ts';
import type { CollectionCounts, CopyReport } from './report.ts';
import { copyRuns, surveyRuns } from './runs.ts';
import { CollectionOwner, type CopyPlan } from './types.ts';

export async function copyStore(options: { collection?: string }, ctx: Context): Promise<CopyReport> {
  if (!(await isShared(ctx)))
    throw new HeddleError(
      'not_ready',
      'There is no Postgres to copy to. Set HEDDLE_DATABASE_URL to postgres://USER:PASSWORD@HOST:PORT/DATABASE.',
    );
  const local = localStore(ctx.home);
  const runs = local.hasJournal ? await surveyRuns(await ctx.require(localJournal)) : undefined;
  const owners = await Promise.all(ctx.names(CollectionOwner).map((name) => ctx.require(CollectionOwner, name)));
  const planFor = (name: string): CopyPlan =>
    owners.map((owner) => owner.plan(name, options, ctx)).find(Boolean) ?? {
      label: `The index "${name}"`,
      noun: 'source',
    };

  const leftOut: string[] = [];
  const workspaces = [null, ctx.place.workspace, ...(runs?.workspaces ?? [])];
  const planned = (await recognise(local.collections, owners, workspaces, leftOut))
    .map(({ name, file }) => ({ name, file, plan: planFor(name) }))
    .filter(({ plan }) => !plan.staysLocal);
  if (!runs?.count && planned.length + leftOut.length === 0)
    throw new HeddleError(
      'not_ready',
      `${ctx.home} has no sessions and no indexes to copy. If they are in another folder, set HEDDLE_HOME to it.`,
    );
  if (options.collection && !planned.some(({ plan }) => plan.into))
    throw new HeddleError(
      'invalid_input',
      `--collection names the documents of this workspace, and none are indexed for ${ctx.place.workspace}. Nothing was copied. Choose the workspace with --workspace.`,
    );

  const onWait = () => ctx.emit(notice('Another copy into this database is under way. Waiting for it.'));
  using _lock = await (await ctx.require(indexLocks)).acquire('store copy', { signal: ctx.signal, onWait });
  const { counts, skipped } = await copyRuns(runs, leftOut, ctx);
  const index = await ctx.require(sharedIndex);
  const collections: CollectionCounts[] = [];
  for (const { name, file, plan } of planned) {
    using _held = await plan.begin?.();
    const copied = await new CollectionCopy(await index.open(plan.into?.name ?? name), plan, skipped).from(file, ctx);
    if (!plan.isUnlisted) collections.push(copied.counts);
    leftOut.push(...copied.leftOut);
  }
  return { runs: counts, collections, leftOut };
}
