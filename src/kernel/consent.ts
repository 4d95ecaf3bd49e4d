import {
  type Approval,
  type ApprovalRequest,
  type Assessment,
  type Failed,
  failed,
  isRemote,
} from '../protocol/index.ts';
import type { Context } from './command.ts';
import { StandingConsent } from './hooks.ts';

/** A person's rules are for their runs. They give nothing to a call that a server's client makes itself. */
const standingConsent = async (ctx: Context) =>
  !isRemote(ctx.caller) && ctx.names(StandingConsent).length > 0 ? ctx.require(StandingConsent) : undefined;

/** Whether there is a person to ask about a command, or a rule that could cover some call of it. */
export async function couldBeConsented(command: string, ctx: Context): Promise<boolean> {
  return ctx.approve !== undefined || ((await standingConsent(ctx))?.mentions(command) ?? false);
}

/** Looks for a person's standing consent, then asks them. Gives the refusal, or undefined if they consent. */
export async function seekConsent(
  ctx: Context,
  { advice, ...asked }: Omit<ApprovalRequest, 'caller' | 'rule'> & Pick<Assessment, 'advice'>,
): Promise<Failed | undefined> {
  const request = { ...asked, caller: ctx.caller };
  const standing = await standingConsent(ctx);
  if (standing?.covers(request)) return undefined;
  if (!ctx.approve) {
    const why = `it needs a person's consent (${request.permissions.join(', ')}), and nobody is here to give it`;
    const more = request.summary === ctx.command(request.command)?.description ? '' : ` ${request.summary}`;
    return failed('consent_required', `"${request.command}" was refused: ${why}.${more}${advice ? ` ${advice}` : ''}`);
  }
  const rule = standing?.offer?.(request);
  // A call that waits for a host has begun, so it must not be taken for one that waits to begin.
  const command = request.hosts ? `connect to ${request.hosts[0]}` : request.command;
  ctx.emit({ type: 'consent.asked', command });
  let answer: Approval;
  try {
    answer = await ctx.approve(rule ? { ...request, rule } : request, { signal: ctx.signal });
  } finally {
    ctx.emit({ type: 'consent.answered', command });
  }
  ctx.signal.throwIfAborted();
  const { approved, reason, remember, byRule }: Exclude<Approval, boolean> =
    typeof answer === 'object' && answer ? answer : { approved: answer };
  if (approved !== true)
    return failed('consent_refused', `The user refused "${command}"${reason ? `: ${reason}` : '.'}`);
  if (remember) standing?.remember(byRule ? { ...request, rule } : request, remember);
  return undefined;
}
