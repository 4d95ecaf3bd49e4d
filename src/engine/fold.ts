import { type JournalEntry, type JournalEvent, type ModelCall, shownAmong, userMessage } from '../protocol/index.ts';
import { startOf } from '../store/journal.ts';
import { handedOver, lostBy, moved } from './fold-queued.ts';
import { changeCall, decided, finished, withWork, workIn } from './fold-step.ts';
import { type EventOf, groupKey, type RunState, type Spending } from './state.ts';

export function begin(start: EventOf<'run.started'>): RunState {
  return {
    start,
    terms: start,
    messages: [{ ...userMessage(start.prompt ?? start.goal), ...shownAmong(start.pictures) }],
    prefixEvents: [],
    steps: 0,
    childSteps: 0,
    kept: {},
    spending: {
      modelCalls: 0,
      inputTokens: 0,
      outputTokens: 0,
      costUsd: 0,
      priced: 'none',
      next: { costUsd: 0, ms: 0, inputPrice: 0 },
    },
    calls: [],
    phase: { kind: 'open' },
    unusableReplies: 0,
    failures: {},
    questions: 0,
    told: {},
    attempt: { text: '', isAnswer: false },
    objections: {},
    files: [],
    memory: start.memory ?? {},
  };
}

/** What the next decision is expected to take. */
function nextAfter({ role, costUsd = 0, ms, inputPrice = 0 }: ModelCall, next: Spending['next']): Spending['next'] {
  // The request for criteria is small and ends at any time, so it must not make the next decision look cheap.
  const isAside = role === 'plan' ? costUsd < next.costUsd : ['embedder', 'judge', 'vision'].includes(role);
  return isAside ? next : { costUsd, ms, inputPrice };
}

function spent(spending: Spending, call: ModelCall): Spending {
  const { usage, costUsd, error } = call;
  if (error) return { ...spending, costUsd: spending.costUsd + (costUsd ?? 0) };
  return {
    modelCalls: spending.modelCalls,
    inputTokens: spending.inputTokens + (usage?.inputTokens ?? 0),
    outputTokens: spending.outputTokens + (usage?.outputTokens ?? 0),
    costUsd: spending.costUsd + (costUsd ?? 0),
    priced: usage && costUsd !== undefined && spending.priced !== 'some' ? 'all' : 'some',
    next: nextAfter(call, spending.next),
  };
}

function noted(state: RunState, { about, text, cause }: EventOf<'noted'>): RunState {
  return {
    ...state,
    messages: [...state.messages, { ...userMessage(text), note: about === 'reminder' ? about : 'passing' }],
    // A reset is no reply to the latest decision.
    phase: about === 'reset' ? state.phase : { kind: 'open' },
    lost: about === 'reset' ? undefined : state.lost,
    told: about === 'wrap_up' || about === 'repeating' ? { ...state.told, [about]: true } : state.told,
    lastCall: about === 'last_call' ? cause : state.lastCall,
  };
}

/** An answer that came before the user's words no longer ends the run. */
function steered(state: RunState, { text, attached = '', pictures, memory }: EventOf<'steered'>): RunState {
  const phase = state.phase.kind === 'answer' ? ({ kind: 'open' } as const) : state.phase;
  const message = { ...userMessage(text + attached), ...shownAmong(pictures) };
  return { ...state, phase, messages: [...state.messages, message], memory: { ...state.memory, ...memory } };
}

function compacted(state: RunState, compaction: EventOf<'compacted'>): RunState {
  const prefixEvents = [...state.prefixEvents, compaction];
  return { ...state, compaction, prefixEvents, isJustCompacted: true, memory: { ...state.memory, compacted: 'yes' } };
}

function briefed(state: RunState, prefixEvent: EventOf<'briefed'>): RunState {
  const { update } = prefixEvent;
  const prefixEvents = [...state.prefixEvents, prefixEvent];
  if (!update) return { ...state, prefixEvents };
  const tools = prefixEvent.tools.filter(({ name }) => update.added.includes(name));
  const message = { ...userMessage(update.text), tools, note: 'update', prefixEvent } as const;
  return { ...state, prefixEvents, messages: [...state.messages, message] };
}

function reviewed(
  state: RunState,
  { by, objection, mustCall, load, answer, citations }: EventOf<'reviewed'>,
): RunState {
  const before = state.attempt.reviewed;
  const attempt = {
    ...state.attempt,
    reviewed: { answer: answer ?? before?.answer, citations: citations ?? before?.citations },
  };
  if (!objection) return { ...state, attempt };
  return {
    ...state,
    attempt,
    messages: [...state.messages, { ...userMessage(objection), note: 'objection' }],
    phase: { kind: 'objected', mustCall },
    memory: load ? { ...state.memory, [groupKey(load)]: 'loaded' } : state.memory,
    objections: { ...state.objections, [by]: (state.objections[by] ?? 0) + 1 },
  };
}

/** A model that was told to stop, or that gave up, must be told to go on. */
function resumed(state: RunState, terms: EventOf<'run.resumed'>): RunState {
  const raised = JSON.stringify(terms.limits) !== JSON.stringify(state.terms.limits);
  const reopen =
    state.lost?.changes || state.lastCall || state.stopped?.stop === 'no_decision' || (raised && state.told.wrap_up);
  const lost = state.live ? { ...state.lost, ...state.live } : state.lost;
  const going = { ...state, terms, live: undefined, lost, stopped: undefined, fault: undefined };
  return reopen ? { ...going, phase: { kind: 'reopened' }, lastCall: undefined, told: {}, unusableReplies: 0 } : going;
}

function stopped(state: RunState, event: EventOf<'run.stopped'>): RunState {
  const { draft = '' } = event;
  const better = draft.length > (state.attempt.isAnswer ? state.attempt.text.length : 0);
  return {
    ...state,
    stopped: event,
    lost: lostBy(state, event),
    attempt: better ? { text: draft, isAnswer: false } : state.attempt,
  };
}

/** A run's state is this pure function, folded over its journal. */
export function apply(state: RunState, event: JournalEvent): RunState {
  switch (event.type) {
    case 'model.started':
      return { ...state, spending: { ...state.spending, modelCalls: state.spending.modelCalls + 1 } };
    case 'model.finished':
      return {
        ...state,
        fault: event.error?.message,
        counted: event.usage?.inputTokens,
        spending: spent(state.spending, event),
      };
    case 'decided':
      return decided(state, event);
    case 'noted':
      return noted(state, event);
    case 'planned': {
      // A stored run's note keeps its place, since stored positions count it, and stays in view as a call's does.
      const note = event.note ? [{ ...userMessage(event.note), note: 'call' } as const] : [];
      return { ...state, plan: event, messages: [...state.messages, ...note] };
    }
    case 'steered':
      return steered(state, event);
    case 'described':
      return { ...state, described: [...(state.described ?? []), event] };
    case 'compacted':
      return compacted(state, event);
    case 'briefed':
      return briefed(state, event);
    case 'kept':
      return { ...state, kept: { ...state.kept, [event.key]: event.json } };
    case 'child.recorded':
      return withWork(state, event);
    case 'delegated':
      return withWork(state, workIn(event.event));
    case 'assessed':
      return { ...state, assessment: event };
    case 'reviewed':
      return reviewed(state, event);
    case 'tool.started':
      return {
        ...state,
        calls: changeCall(state, event.index, { permissions: event.permissions, leftNoTrace: undefined }),
      };
    case 'asked':
      return {
        ...state,
        questions: state.questions + 1,
        calls: changeCall(state, event.index, { question: event.question }),
      };
    case 'tool.finished':
      return finished(state, event);
    case 'run.resumed':
      return resumed(event.taken ? moved(state, event.taken) : state, event);
    case 'run.queued':
      return handedOver(state);
    case 'run.stopped':
      return stopped(state, event);
    default:
      return state;
  }
}

/** Folds a journal, showing `visit` each event with the state just after it. */
export function replay(
  entries: readonly JournalEntry[],
  visit?: (event: JournalEvent, state: RunState) => void,
): RunState {
  return entries.reduce(
    (before, { event }) => {
      const state = apply(before, event);
      visit?.(event, state);
      return state;
    },
    begin(startOf(entries)),
  );
}
