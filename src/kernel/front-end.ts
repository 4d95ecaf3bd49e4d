import type { Question } from '../protocol/index.ts';
import type { Context } from './command.ts';
import { defineContextKey } from './contract.ts';

/** What the front end that a call came through can do. It binds this in the call's scope. */
export interface FrontEnd {
  /** Set where one person works: the command line, the terminal and an editor. */
  readonly inPerson?: boolean;
  /** Puts a question to the person at hand. It gives undefined if they leave it for later. */
  ask?(question: Question, signal: AbortSignal): Promise<string | undefined>;
  /** Set where a person can speak during a run. What it gives, it gives once. */
  readonly inbox?: {
    /** What the person has said since it was last asked. It steers the run's next decision. */
    messages(): string[];
    /** What the person has done since the last turn that the model should know of. */
    news(): string[];
    /** The files that a message of theirs names, to be attached to it. */
    mentions?(message: string): string[];
  };
  /** It shows each change as it is made, and so wants `file.diff` events. A stored run gives it those too, and its thinking. */
  readonly showsDiffs?: boolean;
  /** The flags of `run` that a server was started with. Its clients' runs have them, and may only tighten them. */
  readonly servedFlags?: Readonly<Record<string, unknown>>;
  /** Takes one of a server's slots for runs. It throws if none is free. */
  takeSlot?(): Disposable;
  /** Files such as `.mcp.json` are a client's own here, and may name this very process. They are read only on request. */
  readonly sharedFilesAreClients?: boolean;
  /** Once this is aborted, each run stops before its next step. */
  readonly stopping?: AbortSignal;
}

export const FrontEnd = defineContextKey<FrontEnd>('FrontEnd');

export const frontEndOf = (ctx: Context): FrontEnd => ctx.bound(FrontEnd) ?? {};
