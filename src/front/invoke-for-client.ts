import { type Context, isTable } from '../kernel/index.ts';
import { Redactor } from '../lib/secrets/redactor.ts';
import type { Outcome } from '../protocol/index.ts';
import { Journal } from '../store/journal.ts';
import { publicEvent, runSecrets } from '../workspace/secrets/secrets.ts';

/** A queued run's work exists only as its patch, which `git apply` must be able to take. */
async function isPatchToApply(name: string, input: unknown, outcome: Outcome, ctx: Context): Promise<boolean> {
  if (ctx.caller !== 'http' || ctx.command(name)?.name !== 'runs diff' || outcome.kind !== 'produced') return false;
  if (isTable(input) && input.binary === false) return false;
  const [first] = await (await ctx.require(Journal)).read((outcome.value as { runId: string }).runId);
  return first?.event.type === 'run.started' && first.event.queued !== undefined;
}

/** Runs a command for a server's client, who gets no secret in its events or its outcome. */
export async function invokeForClient(ctx: Context, name: string, input: unknown): Promise<Outcome> {
  const secrets = await ctx.require(runSecrets).catch(() => undefined);
  // The settings are bad. The command will say so, unless it is the one that repairs them.
  if (!secrets) return new Redactor().hideAll(await ctx.invoke(name, input));
  // A run looks for the secret files while its model thinks.
  if (name !== 'run') await secrets.refresh();
  const outcome = await ctx
    .with({
      onEvent(event) {
        if (event.type === 'tool.finished' || event.type === 'result') secrets.recheck();
        ctx.emit(publicEvent(event, secrets));
      },
    })
    .invoke(name, input);
  return (await isPatchToApply(name, input, outcome, ctx)) ? outcome : secrets.hideAll(outcome);
}
