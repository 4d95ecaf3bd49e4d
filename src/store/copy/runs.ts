import type { Context } from '../../kernel/index.ts';
import { progressOf } from '../../lib/progress.ts';
import type { RunRecord } from '../../protocol/index.ts';
import { childrenOf } from '../history.ts';
import type { Journal } from '../journal.ts';
import { sharedDatabase, sharedJournal } from '../postgres/index.ts';
import { takeRun } from '../postgres/take-run.ts';
import type { RunCounts } from './report.ts';

const PAGE = 500;

/** A journal lists the newest first, so this goes back through it once, and keeps only where each page begins. */
export async function surveyRuns(journal: Journal) {
  const newest = await journal.list({ limit: PAGE });
  const starts: string[] = [];
  const workspaces = new Set<string | null>();
  let count = 0;
  for (let page = newest; page.length > 0; page = await journal.list({ before: starts[0], limit: PAGE })) {
    for (const { workspace } of page) workspaces.add(workspace);
    count += page.length;
    starts.unshift((page.at(-1) as RunRecord).id);
  }
  async function* oldestFirst(): AsyncGenerator<RunRecord> {
    for (const before of starts) yield* (await journal.list({ before, limit: PAGE })).toReversed();
    yield* newest.toReversed();
  }
  return { journal, count, workspaces, oldestFirst };
}

export type Runs = Awaited<ReturnType<typeof surveyRuns>>;

const REASONS = {
  running: 'is running. Copy again once it has stopped',
  busy: 'has gone on here, and is running in Postgres too',
  other_run: 'differs from the run of that id in Postgres, which was kept',
  other_turns: 'would follow turns that only Postgres has in that session',
};

const isCopied = (result: string): result is keyof RunCounts => !(result in REASONS);

/** `skipped` has the runs whose entries Postgres does not have. */
export async function copyRuns(runs: Runs | undefined, leftOut: string[], ctx: Context) {
  const counts: RunCounts = { added: 0, extended: 0, present: 0 };
  const skipped = new Set<string>();
  if (!runs) return { counts, skipped };
  const { journal } = runs;
  const shared = await ctx.require(sharedJournal);
  const database = await ctx.require(sharedDatabase);
  const advance = progressOf(ctx, 'Copying', { count: runs.count, noun: 'run' });

  async function copy({ id, sessionId, status, seq, workspace, importedSeq }: RunRecord) {
    const [{ id: previous } = {}] = await journal.list({ sessionId, before: id, limit: 1 });
    // A turn must not come to stand before one that it followed.
    if (previous !== undefined && skipped.has(previous)) return `follows run ${previous}, which was left out`;
    const entries = await journal.read(id);
    if (entries.length === 0) return 'was deleted during the copy';
    if (status === 'running' || entries.length !== seq) return REASONS.running;
    const [{ title } = {}] = previous === undefined ? await journal.sessions({ sessionId }) : [];
    const result = await takeRun(database, { id, workspace, importedSeq, entries, previous, title });
    if (!isCopied(result)) return REASONS[result];
    counts[result]++;
    for (const child of await childrenOf(journal, id)) {
      const taken = await takeRun(database, { ...child, entries: await journal.read(child.id) });
      if (!isCopied(taken)) leftOut.push(`Run ${child.id} of session ${sessionId} ${REASONS[taken]}.`);
    }
    const [there] = title !== undefined && result !== 'added' ? await shared.sessions({ sessionId }) : [];
    if (there && there.title !== title)
      leftOut.push(`The title "${title}" of session ${sessionId}. In Postgres it stays "${there.title}".`);
    return undefined;
  }

  for await (const run of runs.oldestFirst()) {
    const reason = await copy(run);
    if (reason) {
      skipped.add(run.id);
      leftOut.push(`Run ${run.id} of session ${run.sessionId} ${reason}.`);
    }
    advance(1);
  }
  return { counts, skipped };
}
