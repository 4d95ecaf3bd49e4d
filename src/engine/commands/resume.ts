import { existsSync } from 'node:fs';
import { type Context, defineCommand, frontEndOf, HeddleError } from '../../kernel/index.ts';
import {
  isRemote,
  type JournalEntry,
  produced,
  type QueuedResult,
  type RunRecord,
  type RunResult,
} from '../../protocol/index.ts';
import { findRun } from '../../store/find.ts';
import { Journal, type Lease } from '../../store/journal.ts';
import { Budget, SharedBudget } from '../budget.ts';
import { replay } from '../fold.ts';
import type { RunRequest } from '../hooks.ts';
import { type ResumeInput, resumeInput } from '../inputs.ts';
import { resultOf } from '../result.ts';
import { openQuestion } from '../state.ts';
import { limitsFor } from '../terms.ts';
import { answerEvent, askUser } from '../tools/ask-user.ts';
import { resumeRun, throughHooks } from '../turn.ts';
import { exitCode, renderResult, summary } from './cli-result.ts';

type Resume = Extract<RunRequest, { kind: 'resume' }>;

/** Whether a resume would only arrive at the same stop, in which case nothing is spent or stored. */
function staysStopped({ state, entries, input }: Resume, canAsk: boolean, ctx: Context): boolean {
  const { stop } = state.stopped ?? {};
  if (input.check.some((check) => !state.terms.checks?.includes(check))) return false;
  if (stop === 'answered') return true;
  const newLimits = JSON.stringify(limitsFor(input, state.terms.limits)) !== JSON.stringify(state.terms.limits);
  if (input.verify && !state.terms.verify) return false;
  const { guards, requireVerified, chosenModel } = state.terms;
  const isTighter =
    (input.readOnly && !guards.readOnly) ||
    (!input.network && !guards.noNetwork) ||
    (!input.ask && !guards.withheld?.includes(askUser.name)) ||
    (input.requireVerified && !requireVerified);
  if (newLimits || isTighter || (input.model && input.model !== chosenModel)) return false;
  if (stop === 'waiting') return input.answer === undefined && !canAsk;
  return (
    stop === 'budget_exhausted' &&
    new Budget({ state, clockMs: entries.at(-1)?.clock ?? 0 }, ctx.bound(SharedBudget)).nearlySpent !== undefined
  );
}

/** Emits and gives the run's result again, if it stays stopped. `canAsk` says that its question can be put to a person. */
export function standingResult(request: Resume, { canAsk }: { canAsk: boolean }, ctx: Context): RunResult | undefined {
  const { runId, state, entries } = request;
  if (!state.stopped || !staysStopped(request, canAsk, ctx)) return undefined;
  const result = resultOf({ runId, seq: entries.at(-1)?.seq ?? 0 }, state, state.stopped);
  ctx.emit(result);
  return result;
}

async function resumeHere(request: Resume, ctx: Context): Promise<RunResult> {
  const standing = standingResult(request, { canAsk: frontEndOf(ctx).ask !== undefined }, ctx);
  if (standing) return standing;
  const { record, lease, entries, input, answer, imported } = request;
  const state = record.importedSeq ? await (await import('./imported-run.ts')).adopt(request, ctx) : request.state;
  const { place, pinned = {} } = state.start;
  if (place.workspace !== null && !existsSync(place.workspace)) {
    throw new HeddleError(
      'not_ready',
      `This run's workspace, ${place.workspace}, is gone. Put it back to resume the run.`,
    );
  }
  return resumeRun({ lease, entries, state }, { input, place, pinned, imported, following: answer }, ctx);
}

async function goOn(run: RunRecord, lease: Lease, asked: ResumeInput, ctx: Context): Promise<RunResult | QueuedResult> {
  const { runId } = lease;
  const entries = await (await ctx.require(Journal)).read(runId);
  const state = replay(entries);
  const input = isRemote(ctx.caller) ? await (await import('./client-limits.ts')).resumeFor(asked, state, ctx) : asked;
  const last = entries.at(-1) as JournalEntry;
  if (input.seq !== undefined && input.seq !== last.seq)
    throw new HeddleError('conflict', `Run ${runId} has moved on since then. Look at it again before you answer.`);
  const asking = openQuestion(state);
  if (input.answer !== undefined && !asking) {
    const { sessionId } = state.start;
    const advice = isRemote(ctx.caller)
      ? `To say more, start a run with "session": ${JSON.stringify(sessionId)}.`
      : `To say more, start a turn with: heddle run --session ${sessionId} "…"`;
    throw new HeddleError('invalid_input', `Run ${runId} is not waiting for an answer. ${advice}`);
  }
  const answer = asking?.question && input.answer ? [answerEvent(asking.index, asking.question, input.answer)] : [];
  // Only a resume sets new terms. A cancel or a compaction adds entries too, and must not pass for one.
  const { importedSeq } = run;
  const imported =
    !!importedSeq && !entries.some(({ seq, event }) => seq > importedSeq && event.type === 'run.resumed');
  const request = { kind: 'resume', runId, record: run, imported, lease, entries, state, input, answer } as const;
  return throughHooks(request, ctx, (final) => resumeHere(final, ctx));
}

export const resume = defineCommand({
  name: 'resume',
  description: 'Go on with a run that is waiting, was interrupted, failed or reached a limit.',
  permissions: ['write'],
  surfaces: ['cli', 'mcp', 'http'],
  input: resumeInput,
  async run(input, ctx) {
    const journal = await ctx.require(Journal);
    const run = await findRun(input.run, ctx);
    if (run.transcript) {
      const advice = `To go on from it, start a turn with: heddle run --session ${run.sessionId} "…"`;
      throw new HeddleError('invalid_input', `Run ${run.id} only holds an imported transcript. ${advice}`);
    }
    const lease = await journal.acquire(run.id);
    return produced(await goOn(run, lease, input, ctx).finally(() => journal.release(lease)));
  },
  render: renderResult,
  cli: { positional: ['run'], stdin: 'answer', piped: 'warn', events: true, summary, exitCode },
});
