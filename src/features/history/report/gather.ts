import {
  type Cause,
  type Citation,
  type Context,
  findRun,
  Journal,
  type JournalEntry,
  type Outcome,
  type Question,
  type Receipt,
  type RunRecord,
  type RunResult,
  readHistory,
  Secrets,
  type Verdict,
  valueFrom,
} from 'heddle/pack';
import { loadPictures } from './pictures.ts';

export interface Call {
  readonly name: string;
  readonly input: unknown;
  readonly outcome: Outcome['kind'] | null;
  readonly observation: string | null;
  readonly delegated?: readonly Call[];
}

export interface Step {
  readonly step: number;
  readonly model: string;
  readonly reasoning: string;
  readonly text: string;
  readonly calls: readonly Call[];
  readonly notes: readonly string[];
}

/** What the page uses of the result of `runs show`. */
export interface Run extends RunRecord {
  readonly model: string;
  readonly answer: string;
  readonly verdict: Verdict;
  readonly receipt: Receipt;
  readonly citations: readonly Citation[];
  readonly cause: Cause | null;
  readonly question: Question | null;
  readonly files: readonly string[];
  readonly usage: RunResult['usage'];
  readonly ledger: readonly {
    readonly model: string;
    readonly role: string;
    readonly calls: number;
    readonly inputTokens: number;
    readonly cacheReadTokens: number;
    readonly outputTokens: number;
    readonly costUsd: number | null;
  }[];
  readonly seconds: number;
  readonly steps: readonly Step[];
}

/** The result of `runs diff`. */
export interface Diff {
  readonly files: readonly { readonly path: string; readonly change: string }[];
  readonly patch: string;
  readonly uncertain: readonly string[];
}

export interface Facts {
  readonly run: Run;
  readonly diff: Outcome<Diff>;
  readonly entries: readonly JournalEntry[];
  /** Data URLs, by name. */
  readonly pictures: ReadonlyMap<string, string>;
}

export async function gather(name: string, ctx: Context): Promise<Facts> {
  const run = valueFrom<Run>(await ctx.invoke('runs show', { run: (await findRun(name, ctx)).id }));
  // Its warning of uncertain changes names a flag that this command lacks. The page lists them instead.
  const diff = (await ctx.with({ onEvent() {} }).invoke('runs diff', { run: run.id, binary: false })) as Outcome<Diff>;
  // Read last, so that it covers every step of a run that is still going.
  const entries = await readHistory(await ctx.require(Journal), run.id);
  const secrets = await ctx.require(Secrets);
  await secrets.include(run.workspace);
  // The diff goes first, because it tells of secrets that are no longer on disk.
  return { ...secrets.hideAll({ diff, run, entries }), pictures: loadPictures(run.id, entries, ctx) };
}
