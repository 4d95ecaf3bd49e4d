import { type Context, StandingConsent } from '../../../kernel/index.ts';
import type { ApprovalRequest } from '../../../protocol/index.ts';
import { sandboxSettings } from '../settings.ts';

/** A call whose processes may ask for hosts. */
export interface HostCall {
  readonly ctx: Context;
  readonly command: string;
  readonly input: Readonly<Record<string, unknown>>;
  /** Told that a connection waits for a person, until the promise settles. */
  onAsking(answered: Promise<unknown>): void;
  /** Told of each connection, and why it was not made if so, in words for a model. */
  onConnection(problem?: string): void;
}

const standing = async (ctx: Context) =>
  ctx.names(StandingConsent).length > 0 ? ctx.require(StandingConsent) : undefined;

/** The patterns in the settings, in the rules and among the saved approvals. */
export async function allowedHosts(ctx: Context): Promise<string[]> {
  return [...(await ctx.settings(sandboxSettings)).hosts, ...((await standing(ctx))?.hosts?.() ?? [])];
}

/** Whether a rule gives this call the network, and so any host. */
export async function hasAnyHost({ ctx, command, input }: Pick<HostCall, 'ctx' | 'command' | 'input'>) {
  const request: ApprovalRequest = {
    command,
    input,
    permissions: ['network'],
    caller: ctx.caller,
    summary: '',
    hosts: [],
  };
  return (await standing(ctx))?.covers(request) ?? false;
}
