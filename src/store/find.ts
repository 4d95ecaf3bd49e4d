import * as z from 'zod';
import { type Context, HeddleError } from '../kernel/index.ts';
import { isChildId, isRemote, type Place, type RunRecord, type SessionRecord } from '../protocol/index.ts';
import { type Filter, Journal } from './journal.ts';

/** The input that names a run or a session. */
export const runName = z.string().trim().min(1).describe('An id, a prefix of one, or "last"');

async function find<T extends { id: string }>(
  kind: string,
  name: string,
  ctx: Context,
  list: (filter: Filter) => Promise<T[]>,
): Promise<T> {
  const isLast = name.toLowerCase() === 'last';
  const { workspace } = ctx.place;
  const found = await list(
    isLast ? { workspace, limit: 1 } : { idPrefix: name, ...(isRemote(ctx.caller) && { workspace }) },
  );
  const match = found.find(({ id }) => id === name) ?? (found.length === 1 ? found[0] : undefined);
  if (match) return match;
  if (found.length > 1) {
    const ids = found.slice(0, 6).map(({ id }) => id);
    throw new HeddleError('invalid_input', `"${name}" fits several ${kind}s: ${ids.join(', ')}. Give more of the id.`);
  }
  const problem = isLast ? `This workspace has no ${kind}s yet` : `No ${kind}'s id starts with "${name}"`;
  if (isRemote(ctx.caller)) throw new HeddleError('not_found', `${problem}.`);
  throw new HeddleError('invalid_input', `${problem}. "heddle ${kind}s list --all" shows every ${kind}.`);
}

/** A child is found wherever its parent is. That of a queued run is itself filed under a worker's checkout. */
async function listChildren(prefix: string, filter: Filter, journal: Journal): Promise<RunRecord[]> {
  const [parentId] = prefix.split('.');
  const parent = (await journal.list({ ...filter, idPrefix: parentId })).find(({ id }) => id === parentId);
  return parent ? journal.list({ idPrefix: prefix, sessionId: parent.sessionId }) : [];
}

/** The run that an id, a prefix of one or "last" names. A child is refused, unless the caller can take one. */
export async function findRun(name: string, ctx: Context, { orChild = false } = {}): Promise<RunRecord> {
  const journal = await ctx.require(Journal);
  const wanted = name.toLowerCase();
  const run = await find('run', wanted, ctx, (filter) =>
    isChildId(wanted) ? listChildren(wanted, filter, journal) : journal.list({ ...filter, workOnly: !filter.idPrefix }),
  );
  if (orChild || !isChildId(run.id)) return run;
  const [parentId] = run.id.split('.');
  throw new HeddleError(
    'invalid_input',
    `Run ${run.id} is a child, and its work belongs to run ${parentId}. Name that one.`,
  );
}

/** Where a stored run may act, and its pinned settings. A file chooses neither, so an imported run has the caller's. */
export function placeOfRun(
  run: RunRecord,
  start: { readonly place: Place; readonly pinned?: Readonly<Record<string, unknown>> },
  ctx: Context,
): typeof start {
  if (run.queued) {
    const advice = `Its work is a patch, which this applies here: heddle runs diff ${run.id} | git apply`;
    throw new HeddleError('invalid_input', `Run ${run.id} worked in a worker's own checkout. ${advice}`);
  }
  if (run.importedSeq === undefined) return start;
  if (run.workspace === ctx.place.workspace) return { place: ctx.place };
  const where = run.workspace === null ? 'with no workspace' : `into ${run.workspace}`;
  throw new HeddleError('invalid_input', `Run ${run.id} was imported ${where}. Give this command the same workspace.`);
}

/** The session that an id, a prefix of one or "last" names. */
export async function findSession(name: string, ctx: Context): Promise<SessionRecord> {
  const journal = await ctx.require(Journal);
  const session = await find('session', name, ctx, (filter) => journal.sessions(filter));
  await checkOwnSession(session.id, ctx);
  return session;
}

/** A session brings all of its turns with it, so a server's client may not have one with a turn in another workspace. */
export async function checkOwnSession(sessionId: string, ctx: Context): Promise<void> {
  const turns = isRemote(ctx.caller) ? await (await ctx.require(Journal)).list({ sessionId }) : [];
  if (turns.some(({ workspace }) => workspace !== ctx.place.workspace))
    throw new HeddleError(
      'forbidden',
      `The session "${sessionId}" has turns outside the served workspace. Use another.`,
    );
}
