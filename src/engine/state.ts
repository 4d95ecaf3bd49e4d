import { parseJson } from '../lib/json.ts';
import type {
  CallPart,
  CallResult,
  Cause,
  Compaction,
  JournalEvent,
  Message,
  Permission,
  Question,
  ShownPicture,
  Terms,
} from '../protocol/index.ts';

export type EventOf<Type extends JournalEvent['type']> = Extract<JournalEvent, { type: Type }>;

/** Why a run stops. */
export type Ending = Pick<EventOf<'run.stopped'>, 'stop' | 'cause'>;

/** One of the calls of the latest decision. */
export interface Call extends CallPart {
  readonly index: number;
  /** The same for two calls that ask the same thing. */
  readonly key: string;
  /** The reply ended at the output limit inside or just after this call. */
  readonly cutOff: boolean;
  /** Set once `tool.started` is recorded. */
  readonly permissions?: readonly Permission[];
  /** For a call that was cut off on a worker, whether all that it did there went with that worker's checkout. */
  readonly leftNoTrace?: boolean;
  readonly question?: Question;
  readonly result?: CallResult;
}

/** Why a reply is of no use, which the model is told. Each has a prompt of its name. */
export type Flaw = 'empty' | 'cut_off' | 'miswritten';

/** What the latest decision leaves to be done. */
export type Phase =
  | { readonly kind: 'open' | 'answer' | 'reopened' }
  | { readonly kind: 'objected'; readonly mustCall?: true }
  | { readonly kind: 'unusable'; readonly flaw: Flaw }
  | { readonly kind: 'over'; readonly stop: 'no_decision' | 'budget_exhausted'; readonly cause: Cause };

export interface Spending {
  readonly modelCalls: number;
  readonly inputTokens: number;
  readonly outputTokens: number;
  /** What could be priced, estimates included. */
  readonly costUsd: number;
  /** Whether `costUsd` is the whole cost, and whether any of it is known. */
  readonly priced: 'none' | 'all' | 'some';
  /** A guess at the next request: the latest that succeeded, plus the results that have come since. */
  readonly next: { readonly costUsd: number; readonly ms: number; readonly inputPrice: number };
}

/** What one of Heddle's own messages is, which decides how long it stays in view. A `call` is what a call told the model. */
export type NoteKind = 'reminder' | 'call' | 'objection' | 'passing' | 'update';

/**
 * A user's message, or a step: the model's reply together with its results. Stored positions count these, and
 * `toMessages` makes a request's messages of them.
 */
export interface TurnMessage extends Message {
  readonly role: 'user' | 'assistant';
  /** Each is at the index of its call. */
  readonly results?: readonly (CallResult | undefined)[];
  /** Those that the user attached. */
  readonly pictures?: readonly ShownPicture[];
  readonly note?: NoteKind;
  readonly prefixEvent?: EventOf<'briefed'>;
}

/** All that is known of a run. It is made from the journal alone, by `replay`. */
export interface RunState {
  readonly start: EventOf<'run.started'>;
  readonly terms: Terms;
  /** This turn's conversation, from its goal on. */
  readonly messages: readonly TurnMessage[];
  /** What this turn has done to the prompt prefix. */
  readonly prefixEvents: readonly EventOf<'briefed' | 'compacted'>[];
  /** The latest of this turn. `messages` stay whole all the same. */
  readonly compaction?: Compaction;
  /** No decision has come since. */
  readonly isJustCompacted?: boolean;
  /** The tokens that the provider counted in the latest request. */
  readonly counted?: number;
  /** How many tokens it counted in the latest decision's request, for each that was estimated. */
  readonly density?: number;
  /** What calls have given to `tellOnResume`, by its key. A resume moves it to `lost`, until the model is told. */
  readonly live?: Readonly<Record<string, string>>;
  readonly lost?: Readonly<Record<string, string>>;
  readonly steps: number;
  /** The decisions of its children. */
  readonly childSteps: number;
  readonly spending: Spending;
  /** The calls of the latest decision. */
  readonly calls: readonly Call[];
  readonly phase: Phase;
  /** How many decisions in a row were unusable. */
  readonly unusableReplies: number;
  /** For each call that keeps coming back, how many times in a row it has failed. */
  readonly failures: Readonly<Record<string, number>>;
  readonly questions: number;
  readonly told: { readonly wrap_up?: true; readonly repeating?: true };
  /** Set once the model has been told that the next call is its last, to the limit that made it so. */
  readonly lastCall?: Cause;
  /** The error of the latest model request, if it failed. */
  readonly fault?: string;
  /** The best text so far. One that was meant as an answer outranks a remark made beside a call. */
  readonly attempt: {
    readonly text: string;
    readonly isAnswer: boolean;
    readonly reviewed?: Pick<EventOf<'reviewed'>, 'answer' | 'citations'>;
  };
  /** How often each hook has sent an answer back. */
  readonly objections: Readonly<Record<string, number>>;
  readonly files: readonly string[];
  /** What calls have given to `remember`. */
  readonly memory: Readonly<Record<string, string>>;
  /** What calls have stored with `kept` events, as JSON. */
  readonly kept: Readonly<Record<string, string>>;
  /** The pictures that were put into words in this turn. */
  readonly described?: readonly EventOf<'described'>[];
  readonly plan?: EventOf<'planned'>;
  readonly assessment?: EventOf<'assessed'>;
  readonly stopped?: EventOf<'run.stopped'>;
}

/** A call's arguments as a value, or as the model's own text if that is not JSON. */
export const inputOf = ({ args }: Pick<Call, 'args'>): unknown => (args.trim() ? (parseJson(args) ?? args) : {});

export const openQuestion = (state: RunState): Call | undefined =>
  state.calls.find((call) => call.question && !call.result);

/** Where `memory` has that a group of tools is loaded. */
export const groupKey = (group: string): string => `group ${group}`;
