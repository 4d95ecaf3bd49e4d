import {
  type CallPart,
  type Context,
  callsOf,
  childrenOf,
  type Decision,
  HeddleError,
  inputOf,
  Journal,
  type JournalEntry,
  type JournalEvent,
  type Outcome,
  type RunRecord,
  readHistory,
  replay,
  summaryOf,
  textOf,
} from 'heddle/pack';
import { shownInput } from '../../lib/typed-text.ts';
import { ledgerOf } from './ledger.ts';

// What a stored run did, as `runs show` gives it and a report shows it.

/** One that never finished has a null outcome and observation. */
export interface Call {
  readonly name: string;
  readonly input: unknown;
  outcome: Outcome['kind'] | null;
  observation: string | null;
  /** The calls of the child that it started. */
  delegated?: Call[];
}

export interface Step extends Pick<Decision, 'model' | 'tier'> {
  readonly step: number;
  readonly reasoning: string;
  readonly text: string;
  readonly calls: Call[];
  /** What Heddle told the model after this step. */
  readonly notes: string[];
}

const unfinished = (call: CallPart): Call => ({
  name: call.name,
  input: shownInput(call.name, inputOf(call)),
  outcome: null,
  observation: null,
});

function noteIn(event: JournalEvent): string | undefined {
  if (event.type === 'steered') return `The user said: ${event.text}`;
  if (event.type === 'reviewed') return event.objection;
  return event.type === 'noted' ? event.text : undefined;
}

function stepsOf(events: readonly JournalEvent[]): Step[] {
  const steps: Step[] = [];
  const childEvents = new Map<Call, JournalEvent[]>();
  for (const event of events) {
    const step = steps.at(-1);
    const call = 'index' in event ? step?.calls[event.index] : undefined;
    const note = noteIn(event);
    if (note) step?.notes.push(note);
    if (event.type === 'decided') {
      const { model, tier, parts } = event;
      const said = { reasoning: textOf(parts, 'reasoning'), text: textOf(parts) };
      steps.push({ step: steps.length + 1, model, tier, ...said, calls: callsOf(parts).map(unfinished), notes: [] });
    } else if (call && event.type === 'tool.finished') {
      call.outcome = event.outcome;
      call.observation = event.observation;
    } else if (call && event.type === 'delegated') {
      childEvents.set(call, [...(childEvents.get(call) ?? []), event.event]);
    }
  }
  for (const [call, own] of childEvents) call.delegated = stepsOf(own).flatMap(({ calls }) => calls);
  return steps;
}

const workersOf = (events: readonly JournalEvent[]) =>
  events.flatMap((event) =>
    event.type === 'run.resumed' && event.taken
      ? { name: event.taken.worker, withheld: event.taken.withheld ?? [] }
      : [],
  );

function describe(run: RunRecord, history: readonly JournalEntry[], children: readonly RunRecord[]) {
  const state = replay(history);
  const { goal, queued, parent } = state.start;
  const events = history.map(({ event }) => event);
  return {
    ...run,
    ...(queued && { revision: queued.revision ?? null, workers: workersOf(events) }),
    goal,
    model: state.terms.model,
    limits: state.terms.limits,
    ...summaryOf(state),
    ledger: ledgerOf(history),
    seconds: (history.at(-1)?.clock ?? 0) / 1000,
    steps: stepsOf(events),
    ...(parent && { parent }),
    ...(children.length > 0 && { children: children.map(({ id, goal, status }) => ({ id, goal, status })) }),
  };
}

export type RunDetails = ReturnType<typeof describe>;

export async function readRun(run: RunRecord, ctx: Context) {
  if (run.transcript) {
    const advice = `See it with: heddle sessions show ${run.sessionId}`;
    throw new HeddleError('invalid_input', `Run ${run.id} only holds an imported transcript. ${advice}`);
  }
  const journal = await ctx.require(Journal);
  const history = await readHistory(journal, run.id);
  return { history, details: describe(run, history, await childrenOf(journal, run.id)) };
}
