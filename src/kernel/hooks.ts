import type * as z from 'zod';
import type { ApprovalRequest, Outcome, Permission, RunRecord } from '../protocol/index.ts';
import type { Command, Commands, Context } from './command.ts';
import { defineContract } from './contract.ts';

/** A call that has been validated and allowed. */
export interface AllowedCall {
  readonly command: Command;
  readonly input: Readonly<Record<string, unknown>>;
  readonly permissions: readonly Permission[];
}

/** Wraps every call. It runs the call with `next`, or gives an outcome in its place. Provided under any name. */
export type CallHook = (call: AllowedCall, ctx: Context, next: () => Promise<Outcome>) => Promise<Outcome>;

export const CallHook = defineContract<CallHook>('CallHook');

/** The name of a command whose type is not known. Those of packs have a hyphen, and so never match a built-in one. */
type OtherName = [keyof Commands] extends [never] ? string : `${string}-${string}` | `mcp__${string}`;

/** A call as a veto sees it. Comparing `command` with a name gives `input` that command's type. */
export type VetoedCall = {
  readonly permissions: readonly Permission[];
  /**
   * Every file that the call will touch, however it names them: relative to the workspace, with forward slashes, and
   * with the target of a link beside the link. A folder stands for all that is in it. It is undefined for a call that may
   * touch any file, as a shell command may.
   */
  readonly files: readonly string[] | undefined;
  /** A call that makes several changes is seen whole, and then each change as a call of its own. This names the whole. */
  readonly partOf?: string;
} & (
  | {
      [Name in keyof Commands]: {
        readonly command: Name;
        readonly input: Commands[Name] extends { input: infer Schema } ? z.output<Schema> : never;
      };
    }[keyof Commands]
  | { readonly command: OtherName; readonly input: Readonly<Record<string, unknown>> }
);

/**
 * Sees each call that is not a person's own, before anyone is asked for consent. It gives a reason to stop the call, or
 * nothing. If it throws, the call fails. Provided under any name.
 */
export type Veto = (call: VetoedCall, ctx: Context) => string | undefined | Promise<string | undefined>;

export const Veto = defineContract<Veto>('Veto');

/** Consent that a person gave ahead of time. */
export interface StandingConsent {
  covers(request: ApprovalRequest): boolean;
  /** Whether some call of a command could be covered. */
  mentions(command: string): boolean;
  /** The tools and MCP servers that the rules in the settings name. */
  named?(): readonly string[];
  /** The patterns of the hosts that sandboxed commands may reach. */
  hosts?(): readonly string[];
  /** The rule to offer a person who is asked about a request. */
  offer?(request: ApprovalRequest): ApprovalRequest['rule'];
  /** Keeps the request's `rule` if it has one, and otherwise the call alone. */
  remember(request: ApprovalRequest, extent: 'session' | 'always'): void;
}

export const StandingConsent = defineContract<StandingConsent>('StandingConsent');

/** What a check found. Something optional that is `missing` is no problem, and comes with its install line. */
type Finding = string | { readonly missing: string };

/** A line of `heddle doctor`. It gives what it found, or throws the problem and its remedy. */
export type HealthCheck = (ctx: Context) => Finding | Promise<Finding>;

export const HealthCheck = defineContract<HealthCheck>('HealthCheck');

/** Removes what a pack keeps about something that is gone for good. Provided under any name. */
export interface Cleanup {
  /** Called before a session's journals are deleted, and again after. */
  session?(session: { readonly id: string; readonly runs: readonly RunRecord[] }, ctx: Context): Promise<void>;
  /** For a workspace that was made for one run. */
  workspace?(workspace: string, ctx: Context): Promise<void>;
}

export const Cleanup = defineContract<Cleanup>('Cleanup');
