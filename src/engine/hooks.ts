import { type Context, defineContract, requireAll } from '../kernel/index.ts';
import type {
  ChatRole,
  Citation,
  Failed,
  Guards,
  JournalEntry,
  JournalEvent,
  Message,
  Permission,
  Place,
  QueuedResult,
  RunEvent,
  RunRecord,
  RunResult,
  SpanIds,
  Stop,
  Terms,
} from '../protocol/index.ts';
import type { Lease } from '../store/journal.ts';
import type { Attachments } from './attachments.ts';
import type { Budget } from './budget.ts';
import type { ResumeInput, RunInput, TermsInput } from './inputs.ts';
import type { Call, RunState } from './state.ts';

type Awaitable<T> = T | Promise<T>;

/**
 * How a pack takes part in runs. Verification, lessons and the queue are all made of these. Provided
 * under any name. They are listed in the order in which a run meets them, and packs are called in their own order.
 * A delegated child takes its terms and instructions from its parent, and so meets only `trace` and those from
 * `beforeRequest` on.
 */
export interface RunHooks {
  /** Gives a start whose goal is shorthand, such as "/review", its `prompt`. It comes first, so that a queued run has it too. */
  expandGoal?(request: StartRequest, ctx: Context): Promise<StartRequest>;
  /** Wraps a start or a resume, in its caller's context. It may refuse it, change it, or have it driven elsewhere. */
  aroundRun?(request: RunRequest, ctx: Context, next: (request: RunRequest) => Promise<Handled>): Promise<Handled>;
  /** It may emit notices, or throw to refuse. */
  beforeStart?(ctx: Context): Awaitable<void>;
  /** Adds to the terms that are stored with a start or a resume. */
  terms?(asked: AskedTerms, ctx: Context): Awaitable<Partial<Terms>>;
  /** Follows the journal until the next stop. Only the first that is given is used. */
  trace?(run: TracedRun, ctx: Context): Awaitable<Trace | undefined>;
  /** A section of the system prompt, which is known by the name of this provision. */
  instructions?(ctx: Context, start: { readonly cwd: string; readonly terms: Terms }): Awaitable<string | undefined>;
  /**
   * Words that follow the user's message, and so leave the cached prefix alone. Every run waits for each of these, so
   * one with nothing to say must cost next to nothing.
   */
  reminder?(opening: Opening, ctx: Context): Awaitable<string | undefined>;
  /** Before the model is asked. If it records anything, the loop chooses its next step afresh. */
  beforeRequest?(run: Run): Awaitable<void>;
  /**
   * Gives the call that the model meant by one in other words, such as another agent's name for a tool. That call is
   * stored, shown and gated in its place.
   */
  translateCall?(call: NamedCall, ctx: Context): NamedCall | undefined;
  /** Before each of the model's calls is gated, unless a guard forbids it. To wrap the call itself, provide a `CallHook`. */
  beforeCall?(call: Call, permissions: readonly Permission[], run: Run): Awaitable<Hold | undefined>;
  /** Looks at the best answer before the run stops. Later packs see it first, so verification has the last word. */
  beforeFinish?(finishing: Finishing, run: Run): Awaitable<Review | undefined>;
  /** The answer stands, and the run is about to stop. Its model requests are still the run's. If it throws, that is a warning. */
  afterAnswer?(run: Run): Awaitable<void>;
}

export const RunHooks = defineContract<RunHooks>('RunHooks');

export const hooksOf = (ctx: Context) => requireAll(ctx, RunHooks);

/** Sees every event of every turn. A run waits for it only at its end. If it throws, that is a warning. Provided under any name. */
export type Watcher = (event: RunEvent, ctx: Context) => unknown;

export const Watcher = defineContract<Watcher>('Watcher');

/** A run that is under way. */
export interface Run {
  readonly id: string;
  readonly ctx: Context;
  /** Set on a child: the run that started it, and whose budget it spends. */
  readonly parent: Run | undefined;
  readonly state: RunState;
  /** The session's turn before this one, if the model can still see it. */
  readonly previousTurn: RunState | undefined;
  readonly budget: Budget;
  /** The event takes effect at once. It is stored by `flush`, and before the run next acts outside the process. */
  record(event: JournalEvent): void;
  flush(): Promise<void>;
  /** The whole journal so far, with its children's events in place. */
  entries(): Promise<JournalEntry[]>;
  /** The conversation before this turn, without Heddle's notes. */
  earlier(): Promise<Message[]>;
  /** Whether one of Heddle's notes to the model is still in its view, word for word. */
  showsNote(text: string): Promise<boolean>;
  /** Gives the answer in the model's place. */
  answer(text: string): void;
}

/** A stored run whose lease is held. */
export interface HeldRun {
  readonly lease: Lease;
  readonly entries: readonly JournalEntry[];
  readonly state: RunState;
}

/** A start or a resume that has been asked for. */
export type RunRequest = { readonly runId: string } & (
  | {
      readonly kind: 'start';
      readonly input: RunInput;
      readonly sessionId: string;
      readonly place: Place;
      /** The files that came with the goal. Their text is in it already. */
      readonly attachments?: Attachments;
      /** What the model gets in place of the goal, which is still what people see. */
      readonly prompt?: string;
      /** In place of the mode's. */
      readonly role?: ChatRole;
      /** Added to those that the flags set. */
      readonly guards?: Guards;
    }
  | ({
      readonly kind: 'resume';
      readonly input: ResumeInput;
      readonly record: RunRecord;
      /** Its terms so far came from an imported file, so nobody here has agreed to them. */
      readonly imported: boolean;
      /** The event that answers the run's open question, if the input has an answer. */
      readonly answer: readonly JournalEvent[];
    } & HeldRun)
);

/** A start that has been asked for. */
export type StartRequest = Extract<RunRequest, { kind: 'start' }>;

/** How a request ended: at a stop, or with the run handed on. */
export type Handled = RunResult | QueuedResult;

/** What the terms of a start or a resume are made from. */
export interface AskedTerms {
  readonly input: TermsInput;
  /** The terms so far, for a resume. */
  readonly before?: Terms;
  /** Those came from an imported file, so nobody here has agreed to them. */
  readonly imported?: boolean;
  readonly hasWorkspace: boolean;
  /** The model is `local/auto`, which nobody chose. */
  readonly isFallback: boolean;
}

/** A run whose next segment may be traced. */
export interface TracedRun {
  readonly runId: string;
  readonly sessionId: string;
  /** Set on a child. Its model requests are in its parent's journal too. */
  readonly parentId?: string;
  /** The journal so far. */
  readonly earlier: readonly JournalEntry[];
}

/** Follows one segment of a run. Its methods never throw. */
export interface Trace {
  readonly ids: SpanIds;
  observe(entry: JournalEntry): void;
  end(result: RunResult): void;
}

/** A turn that is about to make its first request. */
export interface Opening {
  readonly goal: string;
  /** The most characters that a reminder may have. */
  readonly room: number;
  /** Whether any of the session has been taken out of the model's view. */
  readonly isCompacted: boolean;
  /** Whether the model can still see this text, word for word. */
  isInView(text: string): boolean;
}

/** A tool's name and its arguments, which have not been validated. */
export interface NamedCall {
  readonly name: string;
  readonly input: Readonly<Record<string, unknown>>;
}

/** What the model gets in place of a call's result, and what to `remember` with it. */
export interface Hold {
  readonly outcome: Failed;
  readonly memory?: Readonly<Record<string, string>>;
}

/** A run that is about to stop. */
export interface Finishing {
  readonly stop: Stop;
  /** As the hooks before this one have left it. Empty if the model has said nothing. */
  readonly answer: string;
  /** The calls of this run that succeeded, with what the model was shown. */
  readonly calls: readonly { readonly name: string; readonly input: unknown; readonly observation: string }[];
  /** Whether the run has the budget for another try. Without it, an objection is dropped. */
  readonly mayRetry: boolean;
  /** How often an answer has been sent back under the name of this provision. */
  readonly objections: number;
}

/** What a `beforeFinish` hook makes of the answer. */
export interface Review {
  /** Sends the answer back to the model with these words. */
  readonly objection?: string;
  /** What the objection is counted under, if not the name of this provision. */
  readonly by?: string;
  /** Words alone cannot meet the objection, so a small model is given no way to answer in words next. */
  readonly mustCall?: true;
  /** A group of tools that the model needs to meet the objection, and so need not load. */
  readonly load?: string;
  /** The answer as people are to see it, should no better one come. */
  readonly answer?: string;
  readonly citations?: readonly Citation[];
}
