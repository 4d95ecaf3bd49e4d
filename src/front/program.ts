import type { Command, Scope } from '../kernel/index.ts';
import type { Approve } from '../protocol/index.ts';

// What every front end is started with.

export interface Program {
  readonly version: string;
  readonly commands: readonly Command[];
  /** Why some packs' commands may be absent, as when the file that names them is not trusted. */
  readonly fault?: unknown;
  open(options: { cwd?: string; workspace?: string | false; trust?: boolean; approve?: Approve }): Scope;
}

/** The flags that every command takes. */
export interface Shared {
  readonly json?: boolean;
  readonly quiet?: boolean;
  readonly yes?: boolean;
  readonly trust?: boolean;
  readonly workspace?: string | false;
}

export interface Start {
  readonly program: Program;
  readonly shared: Shared;
  /** The flags of every run, `goal`: the first message, and `resume`: a session's name, or true to pick one. */
  readonly input: Readonly<Record<string, unknown>>;
}
