import type { Citation } from './citation.ts';
import type { Cause, Question, Stop } from './events.ts';
import type { KeptPicture, ToolSpec } from './messages.ts';
import type { ChatRole, Decision, Effort, ModelCall } from './model-call.ts';
import type { Outcome } from './outcome.ts';
import type { Guards, Permission, Place } from './permission.ts';
import type { Evidence, Receipt, Verdict } from './verdict.ts';

export interface Limits {
  readonly maxSteps: number;
  readonly maxCalls: number;
  /** In US dollars. */
  readonly maxCost?: number;
  /** In seconds. */
  readonly timeout?: number;
}

export interface SpanIds {
  readonly traceId: string;
  readonly spanId: string;
}

/** The terms on which a run is driven, from its start or from a resume. */
export interface Terms {
  /** The first model of the agent's chain that was ready. */
  readonly model: string;
  /** What the person named with `--model`, which a resume keeps to. */
  readonly chosenModel?: string;
  /** What the person named with `--effort`, which a resume keeps to. */
  readonly effort?: Effort;
  /** The JSON Schema that the answer must fit. */
  readonly outputSchema?: Readonly<Record<string, unknown>>;
  readonly guards: Guards;
  readonly limits: Limits;
  readonly requireVerified?: boolean;
  /** Whether a change is tested and judged, and holds apply. */
  readonly verify?: boolean;
  /** The user's commands, which Heddle runs on the final tree. */
  readonly checks?: readonly string[];
  readonly span?: SpanIds;
}

/** A message from before a run. Those of an imported transcript have its ids and times, and any speakers' names. */
export interface PastMessage {
  readonly role: 'user' | 'assistant';
  readonly text: string;
  readonly id?: string;
  readonly speaker?: string;
  /** In ISO 8601. */
  readonly at?: string;
}

/** What comes with a person's message. */
export interface Attached {
  readonly pictures?: readonly KeptPicture[];
  /** As a call that read its files would `remember` them. */
  readonly memory?: Readonly<Record<string, string>>;
}

/** A message's place in a session. `index` counts from the turn's goal, and is negative in the turn's `history`. */
export interface Position {
  readonly runId: string;
  readonly index: number;
}

/** What the user said in a turn that has left the model's view, word for word. */
export interface Words {
  readonly turnId: string;
  readonly text: string;
  /** Whether it is a standing instruction. Absent until a model has said. */
  readonly standing?: boolean;
  /** It is out of view, but held in reserve for when there is more room. */
  readonly hidden?: true;
}

export interface Summary {
  /** The first and the last of the turns or steps that it covers. */
  readonly first: string;
  readonly last: string;
  readonly text: string;
}

/** How a session looks to the model from here on. It takes the place of every compaction before it. */
export interface Compaction {
  /** The first message that is still in view. `words` and `summaries` stand for those before it. */
  readonly from?: Position;
  /** The first message whose results are whole. */
  readonly whole: Position;
  /** Set if even the newest step, which is at `whole`, was too large: the length to which its texts are clipped. */
  readonly clip?: number;
  readonly words: readonly Words[];
  /** The room, in tokens, for which the `words` in view were chosen. */
  readonly room?: number;
  /** How many of the user's messages are no longer among `words`. */
  readonly omitted: number;
  readonly summaries: readonly Summary[];
  /** The size in tokens at which a model's provider refused a request, though its window was taken to be `assumed`. */
  readonly refused?: { readonly model: string; readonly assumed: number; readonly tokens: number };
}

/** The sections of the system prompt, by name and in order. */
export type Instructions = Readonly<Record<string, string>>;

export interface OfferedTool extends ToolSpec {
  readonly group?: string;
}

/** A commit, by its whole id, in a repository that workers can fetch. */
export interface Revision {
  readonly repository: string;
  readonly commit: string;
}

/** What a worker needs to set a run up. With neither `revision` nor `given`, the run has no workspace. */
export interface Queued {
  readonly revision?: Revision;
  /** The workspace's first files are in the run's snapshot bundle. `index` holds those to index. */
  readonly given?: { readonly index: readonly string[] };
  /** The named collection that `search` reads. */
  readonly collection?: string;
  /** Whether the person vouched for the commit's own configuration. */
  readonly trust?: boolean;
}

/** A worker that takes a queued run. The first to do so writes its `system` prompt. */
export interface Taken {
  readonly worker: string;
  readonly workspace: string | null;
  readonly system?: string;
  /** The settings that the run asked for, and that this worker does not allow. */
  readonly withheld?: readonly string[];
}

/** The call that started a child. `index` counts the calls of that step. */
export interface ParentCall {
  readonly runId: string;
  readonly step: number;
  readonly index: number;
}

/** All that a run records. These shapes are a storage format: add to them, and never change what one means. */
export type JournalEvent =
  | ({
      readonly type: 'run.started';
      readonly sessionId: string;
      readonly goal: string;
      /** What the model gets in place of a goal such as "/review". */
      readonly prompt?: string;
      /** The role whose model works on it, in place of its mode's. */
      readonly role?: ChatRole;
      readonly system: string;
      readonly place: Place;
      /** The folder in which it was started, whose rules it follows. */
      readonly cwd?: string;
      readonly mode?: string;
      /** The sections of the configuration that hold guards, as they were at the start. A resume keeps to them. */
      readonly pinned?: Readonly<Record<string, unknown>>;
      /** Earlier messages that the caller keeps. A session's earlier turns are in their own journals. */
      readonly history?: readonly PastMessage[];
      /** Set on a run that only holds an imported transcript, in `history`. Nobody said its goal. */
      readonly imported?: true;
      /** Set on a run that only workers drive. Its `place` is where it was queued from, and `system` is empty. */
      readonly queued?: Queued;
      /** Set on a child, which is no turn of its session. */
      readonly parent?: ParentCall;
      /** Set on a fork's copy of a turn. Its entries up to `seq` record work that was done, and paid for, in `runId`. */
      readonly inherited?: { readonly runId: string; readonly seq: number };
    } & Terms &
      Attached)
  | ({ readonly type: 'run.resumed'; readonly taken?: Taken } & Terms)
  /** The run is handed to the workers, by a person or by a worker that is stopping. */
  | { readonly type: 'run.queued' }
  | ({ readonly type: 'model.started' } & Pick<ModelCall, 'role' | 'model'>)
  | ({ readonly type: 'model.finished' } & ModelCall)
  /** `estimate` is the size that its request was taken to have, and `window` the model's, in tokens. */
  | ({ readonly type: 'decided'; readonly estimate?: number; readonly window?: number } & Decision)
  /**
   * What the model is told of its instructions and tools. With no `update` it is all of them, and the session's requests
   * start with them from here on. With one, it is those that are new or have changed, and `update` is the message that says so.
   */
  | {
      readonly type: 'briefed';
      readonly instructions: Instructions;
      readonly tools: readonly OfferedTool[];
      /** Every tool that has been described and cannot be used now. */
      readonly withdrawn?: readonly string[];
      readonly update?: { readonly text: string; readonly added: readonly string[] };
    }
  /** What the user said during the run. `attached` is the text of its files, which follows it. */
  | ({ readonly type: 'steered'; readonly text: string; readonly attached?: string } & Attached)
  /** The words that `model` gets in place of the picture with this id. With `refused`, it takes none at all. */
  | {
      readonly type: 'described';
      readonly picture: string;
      readonly model: string;
      readonly text: string;
      readonly refused?: true;
    }
  /** Heddle's own words to the model. A `last_call` has the limit that brought it about. */
  | {
      readonly type: 'noted';
      readonly about:
        | 'unusable'
        | 'reopened'
        | 'repeating'
        | 'wrap_up'
        | 'last_call'
        | 'reminder'
        | 'reset'
        | 'diagnostics';
      readonly text: string;
      readonly cause?: Cause;
    }
  /** `index` counts the calls of the latest decision. */
  | { readonly type: 'tool.started'; readonly index: number; readonly permissions: readonly Permission[] }
  | {
      readonly type: 'tool.finished';
      readonly index: number;
      readonly outcome: Outcome['kind'];
      readonly code?: string;
      readonly observation: string;
      readonly files?: readonly string[];
      /** What the call gave to `remember`. */
      readonly memory?: Readonly<Record<string, string>>;
      /** What the call gave to `tellModel`. */
      readonly notes?: readonly string[];
      /** What the call gave to `attest`. */
      readonly evidence?: Evidence;
      /** What the call gave to `showPicture` and `keepPicture`. The pictures themselves are files beside the store. */
      readonly pictures?: readonly KeptPicture[];
    }
  /** The call stays open until its `tool.finished`, whose observation is the user's own words. */
  | { readonly type: 'asked'; readonly index: number; readonly question: Question }
  /** What a `beforeFinish` hook made of the best attempt. With an `objection`, the model is told and the run goes on. */
  | {
      readonly type: 'reviewed';
      readonly by: string;
      readonly objection?: string;
      readonly mustCall?: true;
      readonly load?: string;
      readonly answer?: string;
      readonly citations?: readonly Citation[];
    }
  /** The criteria, in place of any before them. None for an errand, or if the call `failed`. Only stored runs have a `note`, which gave them to the model. */
  | {
      readonly type: 'planned';
      readonly criteria: readonly string[];
      readonly intent?: 'change' | 'refactor' | 'errand';
      /** Those that are about looks, by number, each with the pictures that the result must match. */
      readonly looks?: readonly { readonly criterion: number; readonly like: readonly string[] }[];
      /** How many of the user's messages they were written from. */
      readonly heard?: number;
      readonly failed?: true;
      /** The goal corrects what the turn before it did. */
      readonly corrects?: true;
      readonly note?: string;
    }
  /** `before` and `after` are the size of the next request, in tokens by estimate. */
  | ({ readonly type: 'compacted'; readonly before: number; readonly after: number } & Compaction)
  /** A piece of work that a `resumable` call has finished. */
  | { readonly type: 'kept'; readonly key: string; readonly json: string }
  /** The child of a call has recorded an entry. The other fields are what that entry adds to this run. */
  | {
      readonly type: 'child.recorded';
      readonly index: number;
      /** What follows the dot in the child's id. */
      readonly child: string;
      readonly seq: number;
      readonly isStep?: true;
      readonly files?: readonly string[];
      /** What a call gave to `tellOnResume`. */
      readonly live?: Readonly<Record<string, string>>;
    }
  /**
   * A child's event itself, which `readHistory` puts in place of a `child.recorded`. It is stored so in exports, in
   * older stores, and by a `Journal` that keeps no children.
   */
  | { readonly type: 'delegated'; readonly index: number; readonly event: JournalEvent }
  /** The verdict on the latest answer. It stands until the model's next decision. */
  | { readonly type: 'assessed'; readonly verdict: Verdict; readonly receipt: Receipt }
  /** `draft` is the text of a reply that was still streaming. */
  | { readonly type: 'run.stopped'; readonly stop: Stop; readonly cause?: Cause; readonly draft?: string };

export interface JournalEntry {
  readonly seq: number;
  /** Milliseconds since the epoch. */
  readonly at: number;
  /** Milliseconds for which the run had been at work. It stands still between resumes, and during a question. */
  readonly clock: number;
  readonly event: JournalEvent;
}

export interface RunRecord {
  readonly id: string;
  readonly sessionId: string;
  readonly workspace: string | null;
  /** The start of the goal. */
  readonly goal: string;
  /** `interrupted` is a run that never stopped and that nobody is driving. If a worker is to take it, it is `queued`. */
  readonly status: Stop | 'running' | 'queued' | 'interrupted';
  readonly startedAt: string;
  /** That of the last entry of its journal. */
  readonly seq: number;
  /** The entries up to this one came from a file, so nobody here agreed to the place, settings or commands in them. */
  readonly importedSeq?: number;
  /** Set on a run that only holds an imported transcript. */
  readonly transcript?: true;
  /** Set on a run that only workers drive. */
  readonly queued?: true;
  /** Given only if it is asked for. A run that has changed nothing and was not assessed has none. */
  readonly verdict?: Verdict;
}

/** All that the journal has of a session, with its oldest run first. */
export interface WholeSession {
  readonly id: string;
  readonly title: string;
  readonly runs: readonly { readonly id: string; readonly entries: readonly JournalEntry[] }[];
}

export interface SessionRecord {
  readonly id: string;
  readonly title: string;
  readonly turns: number;
  readonly updatedAt: string;
}

/** Whether a run will go on with nobody's help. */
export const isGoing = (status: RunRecord['status']): boolean => status === 'running' || status === 'queued';

/** A child's id is its parent's, a dot, and a name of its own. No other id has a dot. */
export const childId = (parentId: string, name: string): string => `${parentId}.${name}`;

export const isChildId = (id: string): boolean => id.includes('.');
