import type * as z from 'zod';
import type { Approve, Assessment, Guards, Outcome, Permission, Place, Surface } from '../protocol/index.ts';
import type { Configuration } from './configuration.ts';
import type { ContextKey, Contract } from './contract.ts';
import type { Layer, Settings } from './settings.ts';

// A command, and the context that it runs in. Each refers to the other, so they share a file.

export interface Group {
  readonly name: string;
  readonly description: string;
  /** A goal that matches has the group loaded from the start. */
  readonly cue?: RegExp;
}

export interface Command<Input extends z.ZodObject = z.ZodObject, Value = unknown, Name extends string = string> {
  /** Lower-case words. `runs list` is `heddle runs list` to a person and `runs_list` to a model. */
  readonly name: Name;
  /** The help text, for people and models alike. */
  readonly description: string;
  /** The classes that every call has. */
  readonly permissions: readonly Permission[];
  /** Further classes that this particular call has. */
  permissionsFor?(
    input: z.output<Input>,
    ctx: Context,
  ): readonly Permission[] | Promise<readonly Permission[] | Assessment>;
  /**
   * The only files and folders that a call touches. Without it, a call may touch any. Vetoes see them, and only they are
   * snapshotted, unless the command is `confined`: a hook or a server that it wakes may write anywhere.
   */
  paths?(input: z.output<Input>, ctx: Context): readonly string[] | Promise<readonly string[]>;
  /** For a command with no `paths`: words of a call that may be paths. It is a guess, and no guard relies on it. */
  mentions?(input: z.output<Input>): readonly string[];
  /** What a call changes that undo cannot take back, such as a host, if anything. It names what the call is held for. */
  target?(input: z.output<Input>, permissions: readonly Permission[]): string | undefined;
  /** Set on a command that acts only by invoking others, each of which is gated and recorded by itself. */
  readonly nests?: boolean;
  /**
   * Set on a command that stores its progress in `kept` events, so that a call is safe to make again. A kill, a spent
   * budget or a model's outage stops the run with the call still open, and a resume goes on with it.
   */
  readonly resumable?: boolean;
  /** Set on a command that changes the workspace only through the `Runner`, whose sandbox can then guard it. */
  readonly confined?: boolean;
  /** Set on a confined command that changes the repository all the same. */
  readonly writesGit?: boolean;
  /** A model is offered the command only once it has loaded this group. */
  readonly group?: Group;
  /** Where the command is offered. The default is `cli` alone. */
  readonly surfaces?: readonly Surface[];
  /** False leaves the command out of a model's catalogue. It is no guard: a call must still fail by itself. */
  available?(ctx: Context): boolean | Promise<boolean>;
  /**
   * An input with `cliOnly: true` in its meta is refused from any other surface. One with `model: false` is not shown
   * to a model. `forClients` is its description for a server's clients, where the usual one speaks of the command line.
   */
  readonly input: Input;
  run(input: z.output<Input>, ctx: Context): Outcome<Value> | Promise<Outcome<Value>>;
  /** The result as a person reads it. The default is indented JSON. */
  render?(value: Value): string;
  /** The result as a model reads it. The default is JSON, or the value itself if it is a string. */
  observe?(value: Value): string;
  readonly cli?: {
    /** Inputs that are given by position, in order. The others are flags. */
    readonly positional?: readonly string[];
    /** The input that is read from stdin when its value is `-`. */
    readonly stdin?: string;
    /** What to do when text is piped in without `-`: add it to that input, or say that it is not read. */
    readonly piped?: 'attach' | 'warn';
    /** With `--json`, print each event as a line, in place of the result as a document. */
    readonly events?: boolean;
    /** Unless stdout is a terminal, the result keeps its control characters, as a patch must. */
    readonly verbatim?: boolean;
    /** A last line for stderr, such as what the command cost. */
    summary?(value: Value): string;
    exitCode?(value: Value, input: Readonly<Record<string, unknown>>): number;
  };
}

/**
 * The commands whose types are known, by name. The package's declarations fill it with the built-in ones, and a pack adds
 * its own with `declare module 'heddle/pack' { interface Commands { 'acme find': typeof find } }`.
 */
// biome-ignore lint/suspicious/noEmptyInterface: It is extended by declaration merging.
export interface Commands {}

/** What a caller gives a command. */
export type InputOf<Name extends keyof Commands> = Commands[Name] extends { input: infer Schema }
  ? z.input<Schema>
  : never;

/** What a command produces. */
export type ValueOf<Name extends keyof Commands> = Commands[Name] extends { render?(value: infer Value): string }
  ? Value
  : never;

/** Runs a command by name. A known one is typed in and out, and any other takes its value's type as an argument. */
export interface Invoke<Options extends unknown[] = []> {
  <Name extends keyof Commands>(
    name: Name,
    ...rest: Record<never, never> extends InputOf<Name>
      ? [input?: InputOf<Name>, ...Options]
      : [input: InputOf<Name>, ...Options]
  ): Promise<Outcome<ValueOf<Name>>>;
  <Value = unknown, Name extends string = string>(
    name: Exclude<Name, keyof Commands>,
    ...rest: [input?: unknown, ...Options]
  ): Promise<Outcome<Value>>;
}

/** Something that happened, for whoever is watching. Readers ignore types that they do not know. */
export interface Event {
  readonly type: string;
}

/** What a context derived from another may differ in. None of it can loosen a guard. */
interface Changes {
  /** Aborts the new context, as its parent's signal also does. */
  readonly signal?: AbortSignal;
  /** Receives the new context's events, in place of its parent's listener. */
  readonly onEvent?: (event: Event) => void;
  readonly guards?: Guards;
  /** What `require` and `bound` give for some keys and contracts, in the new context alone. */
  readonly bind?: readonly (readonly [ContextKey<unknown> | Contract<unknown>, unknown])[];
  /** Has every call judged as this surface's. There is no way back to `cli`. */
  readonly caller?: Exclude<Surface, 'cli'>;
}

export interface ScopeChanges extends Changes {
  readonly place?: Place;
  readonly trust?: boolean;
  /** Settings that win over every other source, as flags do, weakest first. */
  readonly settings?: readonly Layer[];
  /**
   * It has the `run` services, the loaded groups and the settings of the scope around it, and only its bindings are its
   * own. Give no `place`, `trust` or `settings` with this.
   */
  readonly shares?: true;
}

/** Something that is made on first use, and lasts as long as the host or as one run. Get it with `ctx.require`. */
export interface Service<T> {
  /** `host`: one for each `open()`. `run`: one for each run or top-level command. */
  readonly lifetime: 'host' | 'run';
  /** If the value has `Symbol.asyncDispose`, that is called when its lifetime ends. */
  create(ctx: Context): T | Promise<T>;
}

/** All that a command can reach. Nothing is shared between two runs but what they were both given. */
export interface Context {
  /** Heddle's own folder, `HEDDLE_HOME`. It may not exist yet. */
  readonly home: string;
  /** What relative paths from a person are relative to. */
  readonly cwd: string;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** False if an embedder gave the settings, and so has not asked for what the user's own files say. */
  readonly ambient: boolean;
  readonly place: Place;
  /** Whether a person vouched for the workspace's configuration for this call, as `--trust` does. */
  readonly trust: boolean;
  readonly caller: Surface;
  readonly guards: Guards;
  readonly signal: AbortSignal;
  readonly approve: Approve | undefined;

  emit<E extends Event>(event: E): void;

  /** Every registered section of settings. */
  sections(): readonly Settings[];
  /** The settings files, or what an embedder gave in their place: weakest first, and not yet validated. */
  layers(): Promise<readonly Layer[]>;
  configuration(): Promise<Configuration>;
  settings<Schema extends z.ZodObject>(settings: Settings<Schema>): Promise<z.output<Schema>>;

  /** A service, or what a pack provides for a contract. */
  require<T>(wanted: Contract<T> | Service<T>, name?: string): Promise<T>;
  /** The names under which a contract is provided. */
  names(contract: Contract<unknown>): string[];
  /** The value that this scope, or one around it, has bound. */
  bound<T>(key: ContextKey<T> | Contract<T>): T | undefined;

  /** The commands of which this caller could be allowed some call, or could be `ifWritable`. */
  catalogue(options?: { readonly ifWritable?: boolean }): Promise<Command[]>;
  /** A registered command, or one that this scope has loaded. */
  command(name: string): Command | undefined;
  /** As `command`, but it loads the group of a `CommandSource` that may have the name. Throws if that fails. */
  find(name: string): Promise<Command | undefined>;
  /** Brings a `CommandSource`'s group into this scope. For any other group it does nothing. */
  load(group: string): Promise<void>;
  /** The classes of a call, or undefined if there is no such command or the input is invalid. */
  permissionsOf(name: string, input: unknown): Promise<readonly Permission[] | undefined>;
  /** Validates, gates and runs a command. It rejects only when the signal is aborted. */
  readonly invoke: Invoke;

  /** The same scope, seen with some changes. */
  with(changes: Changes): Context;
  /** A new scope, with its own `run` provisions, which last until it is disposed. */
  scope(changes?: ScopeChanges): Scope;
}

export interface Scope extends Context, AsyncDisposable {
  /** Sets what `require` and `bound` give, here and in scopes inside this one. */
  bind<T>(wanted: ContextKey<T> | Contract<T> | Service<T>, value: T): void;
}

/** An `input` that is given as a function is made when it is first needed, which keeps it out of every start-up. */
export function defineCommand<Input extends z.ZodObject, Value, const Name extends string = string>(
  command: Omit<Command<Input, Value, Name>, 'input'> & { readonly input: Input | (() => Input) },
): Command<Input, Value, Name> {
  const { input } = command;
  if (typeof input !== 'function') return command as Command<Input, Value, Name>;
  let made: Input | undefined;
  return {
    ...command,
    get input() {
      made ??= input();
      return made;
    },
  };
}

/** A command's name in the one-word form that tool protocols require. */
export const toolName = (name: string): string => name.replaceAll(' ', '_');

export const surfacesOf = (command: Command): readonly Surface[] => command.surfaces ?? ['cli'];

/** A result as a model reads it. */
export const observeValue = (command: Command | undefined, value: unknown): string =>
  command?.observe?.(value) ?? (typeof value === 'string' ? value : (JSON.stringify(value) ?? 'Done.'));
