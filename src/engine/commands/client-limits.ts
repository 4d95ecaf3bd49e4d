import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { type Context, HeddleError, isTable, leaves, valueAt } from '../../kernel/index.ts';
import { isInside, realFolder } from '../../lib/paths.ts';
import type { Limits } from '../../protocol/index.ts';
import { checkOwnSession } from '../../store/find.ts';
import { type ResumeInput, type RunInput, servedFlags, settingsOf, type TermsInput } from '../inputs.ts';
import type { RunState } from '../state.ts';
import { configuredLimits } from '../terms.ts';

// What a server's client asks of a run, held to the server's own flags and settings.

const LIMITS = ['maxSteps', 'maxCalls', 'maxCost', 'timeout'] as const;

const refused = (why: string) => new HeddleError('forbidden', why);

/** A client may choose what an untrusted heddle.toml may: no other provider than the configured one, and no file. */
async function vetModel(model: string, ctx: Context): Promise<void> {
  const { sections, values } = await ctx.configuration();
  const configured = valueAt(values, ['models', 'agent']);
  const settings = sections.find(({ section }) => section === 'models');
  if (model !== configured && settings?.needsTrust?.('agent', model, configured))
    throw refused('A request may name only a model of the provider that this server is set to, and no local one.');
}

async function tightened<Input extends TermsInput>(asked: Input, ctx: Context, stored?: Limits): Promise<Input> {
  const served = servedFlags(ctx);
  const configured = await configuredLimits(ctx);
  const limits = LIMITS.map((name) => {
    const most = served[name] ?? configured[name];
    if (most === undefined) return [name, asked[name]];
    if ((asked[name] ?? 0) > most) throw refused(`"${name}" may be at most ${most} on this server.`);
    return [name, asked[name] ?? ((stored?.[name] ?? Infinity) > most ? most : undefined)];
  });
  if (served.model && asked.model && asked.model !== served.model)
    throw refused(`This server runs only the model ${served.model}.`);
  if (!served.model && asked.model) await vetModel(asked.model, ctx);
  return {
    ...asked,
    ...Object.fromEntries(limits),
    model: served.model ?? asked.model,
    effort: asked.effort ?? served.effort,
    verify: asked.verify ?? served.verify,
    check: [...served.check, ...asked.check],
    requireVerified: served.requireVerified || asked.requireVerified,
    readOnly: served.readOnly || asked.readOnly,
    network: served.network && asked.network,
    ask: served.ask && asked.ask,
  };
}

export async function startFor(asked: RunInput, ctx: Context): Promise<RunInput> {
  const { addDir, sandbox, sandboxNetwork, allow, showSecrets, queue, repo, commit } = servedFlags(ctx);
  return { ...(await tightened(asked, ctx)), addDir, sandbox, sandboxNetwork, allow, showSecrets, queue, repo, commit };
}

/** A run keeps the settings and folders that it began with. This names one that the server would not have given it. */
async function looserThanServed({ start }: RunState, outer: Context): Promise<string | undefined> {
  const served = servedFlags(outer);
  const folders = served.addDir.map((folder) => realFolder(resolve(outer.cwd, folder)));
  const extra = start.place.extraDirs.find((dir) => !folders.some((folder) => isInside(folder, dir)));
  if (extra) return `the folder ${extra}`;

  await using ctx = outer.scope({ settings: [settingsOf(served)] });
  const { sections, values } = await ctx.configuration();
  const looser = leaves(start.pinned ?? {}).find(([path, value]) => {
    const settings = sections.find(({ section }) => section === path[0]);
    const [key, now] = [path.slice(1).join('.'), valueAt(values, path)];
    const isWithin =
      settings?.joined?.includes(key) && Array.isArray(value) && Array.isArray(now)
        ? value.every((item) => now.includes(item))
        : isTable(value) || isDeepStrictEqual(value, now);
    return !isWithin && settings?.needsTrust?.(key, value, now);
  });
  return looser && `${looser[0].join('.')} = ${JSON.stringify(looser[1])}`;
}

export async function resumeFor(asked: ResumeInput, state: RunState, ctx: Context): Promise<ResumeInput> {
  await checkOwnSession(state.start.sessionId, ctx);
  const looser = await looserThanServed(state, ctx);
  if (looser)
    throw refused(`This run was started with ${looser}, which this server does not allow. Resume it at a terminal.`);
  return tightened(asked, ctx, state.terms.limits);
}
