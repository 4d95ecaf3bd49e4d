import type { ApprovalRequest, Outcome, Permission, RunRecord } from '../protocol/index.ts';
import type { Command, Context } from './command.ts';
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

/**
 * Sees each call that is not a person's own, before anyone is asked for consent. It gives a reason to stop the call, or
 * nothing. If it throws, the call fails. Provided under any name.
 */
export type Veto = (
  call: Omit<AllowedCall, 'command'> & { readonly command: string },
  ctx: Context,
) => string | undefined | Promise<string | undefined>;

export const Veto = defineContract<Veto>('Veto');

/** Consent that a person gave ahead of time. */
export interface StandingConsent {
  covers(request: ApprovalRequest): boolean;
  /** Whether some call of a command could be covered. */
  mentions(command: string): boolean;
  /** The tools and MCP servers that the rules in the settings name. */
  named?(): readonly string[];
  remember(request: ApprovalRequest, extent: 'session' | 'always'): void;
}

export const StandingConsent = defineContract<StandingConsent>('StandingConsent');

/** What a check found. Something optional that is `missing` is no problem, and comes with its install line. */
type Finding = string | { readonly missing: string };

/** A line of `heddle doctor`. It gives what it found, or throws the problem and its remedy. */
export type HealthCheck = (ctx: Context) => Finding | Promise<Finding>;

export const HealthCheck = defineContract<HealthCheck>('HealthCheck');

/** Removes what a pack keeps about a session, before its journals go and again after. */
export type Forget = (
  session: { readonly id: string; readonly runs: readonly RunRecord[] },
  ctx: Context,
) => Promise<void>;

export const Forget = defineContract<Forget>('Forget');

/** Removes what a pack keeps in Heddle's home about a workspace that is gone for good. Provided under any name. */
export type Vacate = (workspace: string, ctx: Context) => void | Promise<void>;

export const Vacate = defineContract<Vacate>('Vacate');
