import { existsSync } from 'node:fs';
import { dirname, isAbsolute } from 'node:path';
import { type Context, HeddleError, messageOf } from '../../kernel/index.ts';
import { notice } from '../../protocol/index.ts';
import { indexLocks } from '../index-locks.ts';
import { sharedIndex } from '../postgres/index.ts';
import { isShared } from '../settings.ts';
import { storePath } from '../sqlite/database.ts';
import { localJournal } from '../sqlite/index.ts';
import { collectionFiles, summaryOf } from '../sqlite/search/dump.ts';
import { collectionPath } from '../sqlite/search/index.ts';
import { CollectionCopy, type LocalCollection } from './collection.ts';
import { CollectionOwner, type CopyPlan } from './collection-owner.ts';
import type { CollectionCounts, CopyReport } from './report.ts';
import { copyRuns, surveyRuns } from './runs.ts';

const foldersAbove = (path: string): string[] => [path, ...(dirname(path) === path ? [] : foldersAbove(dirname(path)))];

/** The local collections that hold anything, in order of name. For a file that records none, the likely names are tried. */
async function findCollections(
  owners: readonly CollectionOwner[],
  knownWorkspaces: readonly (string | null)[],
  leftOut: string[],
  { home }: Context,
): Promise<LocalCollection[]> {
  const files = [];
  for (const path of collectionFiles(home)) {
    const file = await summaryOf(path).catch((error) => void leftOut.push(messageOf(error)));
    if (file?.sample !== undefined) files.push(file);
  }
  // A path that such a file mentions, or a folder above it, is likely to be some collection's workspace.
  const mentioned = files.flatMap(({ name, sample = '', notes }) => (name === null ? [sample, ...notes.values()] : []));
  const workspaces = new Set([...knownWorkspaces, ...mentioned.filter(isAbsolute).flatMap(foldersAbove)]);
  const guesses = [...workspaces].flatMap((workspace) => owners.flatMap((owner) => owner.namesFor(workspace)));
  const named = files.flatMap((file) => {
    const name = file.name ?? guesses.find((guess) => collectionPath(home, guess) === file.path);
    if (name !== undefined) return { ...file, name };
    leftOut.push(
      `${file.path}, which holds "${file.sample}", does not say what it is the index of. Copy again from its workspace, or use it once without Postgres.`,
    );
    return [];
  });
  return named.sort((a, b) => (a.name < b.name ? -1 : 1));
}

export async function copyStore(options: { collection?: string }, ctx: Context): Promise<CopyReport> {
  if (!(await isShared(ctx)))
    throw new HeddleError(
      'not_ready',
      'There is no Postgres to copy to. Set HEDDLE_DATABASE_URL to postgres://USER:PASSWORD@HOST:PORT/DATABASE.',
    );
  const runs = existsSync(storePath(ctx.home)) ? await surveyRuns(await ctx.require(localJournal)) : undefined;
  const owners = await Promise.all(ctx.names(CollectionOwner).map((name) => ctx.require(CollectionOwner, name)));
  const planFor = (name: string): CopyPlan =>
    owners.map((owner) => owner.plan(name, options, ctx)).find(Boolean) ?? {
      label: `The index "${name}"`,
      noun: 'source',
    };

  const leftOut: string[] = [];
  const workspaces = [null, ctx.place.workspace, ...(runs?.workspaces ?? [])];
  const planned = (await findCollections(owners, workspaces, leftOut, ctx))
    .map((local) => ({ local, plan: planFor(local.name) }))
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
  for (const { local, plan } of planned) {
    using _held = await plan.begin?.();
    const target = await index.open(plan.into?.name ?? local.name);
    const copied = await new CollectionCopy(target, plan, skipped).from(local, ctx);
    if (!plan.isUnlisted) collections.push(copied.counts);
    leftOut.push(...copied.leftOut);
  }
  return { runs: counts, collections, leftOut };
}
