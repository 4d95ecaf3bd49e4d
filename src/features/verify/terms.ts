import { type AskedTerms, type Context, HeddleError, type Terms, warning } from 'heddle/pack';
import { verifySettings } from './settings.ts';

/** A resume may add checks, or turn verification on, and never the reverse. An imported run's checks are not the user's. */
export async function verificationTerms(asked: AskedTerms, ctx: Context): Promise<Pick<Terms, 'verify' | 'checks'>> {
  const { input, before, imported, hasWorkspace, isFallback } = asked;
  const { enabled, checks: configured } = await ctx.settings(verifySettings);
  const checks = [...new Set([...(before && !imported ? (before.checks ?? []) : configured), ...input.check])];
  for (const check of before?.checks?.filter((check) => !checks.includes(check)) ?? [])
    ctx.emit(warning(`This run was imported, so its check "${check}" is left out. Pass it with --check to run it.`));
  if (checks.length > 0 && !hasWorkspace)
    throw new HeddleError(
      'invalid_input',
      `The check "${checks[0]}" needs a workspace to run in. Name one with --workspace.`,
    );
  const verify = before
    ? before.verify || input.verify || (imported && (enabled ?? !isFallback))
    : (input.verify ?? enabled ?? (!isFallback || input.requireVerified));
  return { verify: verify || undefined, checks: checks.length > 0 ? checks : undefined };
}
