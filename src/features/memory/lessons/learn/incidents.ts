import type { JournalEntry, JournalEvent } from 'heddle/pack';
import { oneLine } from '../../../../lib/clip.ts';
import { type CallSummary, callsIn, describeCall } from './call-summaries.ts';
import { isAction, recoveriesIn } from './recoveries.ts';

// Finds in a run's journal what went wrong and was put right.

const MAX_CALLS = 6;

/** Something that went wrong and was put right. */
export interface Incident {
  /** In Heddle's words and the user's. */
  readonly heading: string;
  readonly calls: readonly CallSummary[];
}

export const lastOf = <Type extends JournalEvent['type']>(entries: readonly JournalEntry[], type: Type) =>
  entries.findLast(({ event }) => event.type === type)?.event as Extract<JournalEvent, { type: Type }> | undefined;

export const isRejected = (entries: readonly JournalEntry[]): boolean =>
  lastOf(entries, 'assessed')?.verdict === 'rejected';

const passedActions = (calls: readonly CallSummary[]) => calls.filter((call) => call.passed && isAction(call));

/**
 * The planner's word decides, so a turn that changed nothing corrects nothing. Where no planner can be asked, a turn may
 * correct the one before it if that was cancelled or rejected.
 */
function corrections(
  entries: readonly JournalEntry[],
  previous: readonly JournalEntry[],
  calls: CallSummary[],
): Incident[] {
  const planned = lastOf(entries, 'planned');
  const [before, start] = [lastOf(previous, 'run.started'), lastOf(entries, 'run.started')];
  if (!before || before.imported || before.goal === start?.goal) return [];
  const fate = lastOf(previous, 'run.stopped')?.stop === 'cancelled' ? 'cancelled' : isRejected(previous) && 'rejected';
  const isPlanned = planned ? !planned.failed : start?.verify;
  if (!(isPlanned ? planned?.corrects : fate)) return [];
  const relation = isPlanned ? 'corrects the turn before it' : `follows a turn that was ${fate}, and may correct it`;
  const heading = `That request ${relation}, in which the user had asked:\n${oneLine(before.goal, 400)}`;
  const done = passedActions(calls);
  return [{ heading: done.length > 0 ? `${heading}\nAfter the new request, this was done:` : heading, calls: done }];
}

const steerings = (entries: readonly JournalEntry[], calls: readonly CallSummary[]): Incident[] =>
  entries.flatMap(({ seq, event }) => {
    if (event.type !== 'steered') return [];
    const heading = `During the work, the user said this, which may correct it:\n${oneLine(event.text, 400)}`;
    return [{ heading, calls: passedActions(calls.filter((call) => call.seq > seq)) }];
  });

/** An objection's own words quote output, so only the user's checks are told. A lack of proof or a broken test was the task's own affair. */
function objections(entries: readonly JournalEntry[], calls: readonly CallSummary[]): Incident[] {
  const last = lastOf(entries, 'assessed');
  return entries.flatMap(({ seq, event }, i): Incident[] => {
    if (event.type !== 'reviewed' || !event.objection || !['checks', 'originals'].includes(event.by)) return [];
    const after = passedActions(calls.filter((call) => call.seq > seq));
    // An answer that came before any work was only early.
    if (after.length === 0 || passedActions(calls).length === after.length) return [];
    const failed = (lastOf(entries.slice(0, i), 'assessed')?.receipt.checks ?? [])
      .filter(({ chosenBy }) => chosenBy === 'user')
      .filter(({ passed, passedOnOriginals }) => (event.by === 'checks' ? !passed : passedOnOriginals === false))
      .map(({ name }) => name);
    const isMet = failed.every((name) => last?.receipt.checks.some((check) => check.name === name && check.passed));
    const heading = `The user's check \`${oneLine(failed.join('; '), 200)}\` failed on the first answer, and passed after this:`;
    return failed.length > 0 && isMet ? [{ heading, calls: after }] : [];
  });
}

/** What a run could teach, with what came from the user first. `previous` is the journal of the turn before it. */
export function incidentsOf(entries: readonly JournalEntry[], previous: readonly JournalEntry[]): Incident[] {
  const calls = callsIn(entries);
  const refusals = calls.flatMap((call, i) =>
    call.refusal === undefined ? [] : [[call, ...passedActions(calls.slice(i + 1)).slice(0, 1)]],
  );
  return [
    ...corrections(entries, previous, calls),
    ...steerings(entries, calls),
    ...refusals.map((some) => ({ heading: 'The user refused a call:', calls: some })),
    ...objections(entries, calls),
    ...recoveriesIn(calls).map((some) => ({ heading: 'A call failed, and a later one passed:', calls: some })),
  ].map(({ heading, calls: all }) => ({ heading, calls: all.filter((_, i) => i === 0 || i > all.length - MAX_CALLS) }));
}

export const describeIncident = ({ heading, calls }: Incident): string =>
  [heading, ...calls.map(describeCall)].join('\n');
