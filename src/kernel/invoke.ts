import { resolve } from 'node:path';
import type * as z from 'zod';
import { displayPath, expandHome, realPath } from '../lib/paths.ts';
import { asSpelledOnDisk } from '../lib/spelling.ts';
import { suggest } from '../lib/suggest.ts';
import {
  type Assessment,
  type Failed,
  failed,
  isRemote,
  needsConsent,
  type Outcome,
  type Permission,
} from '../protocol/index.ts';
import { type Command, type Context, surfacesOf, toolName } from './command.ts';
import { couldBeConsented, seekConsent } from './consent.ts';
import { defineContextKey } from './contract.ts';
import { toFailure } from './errors.ts';
import { forbiddenBy } from './guards.ts';
import { type AllowedCall, CallHook, Veto } from './hooks.ts';
import { excessOf } from './input-limits.ts';
import { isTable } from './settings.ts';

type Input = Record<string, unknown>;

/** Why this caller may not reach a command at all, if it may not. A person may reach any. */
function outOfReach(command: Command, ctx: Context): string | undefined {
  if (ctx.caller === 'cli') return undefined;
  if (!surfacesOf(command).includes(ctx.caller)) return `it is not offered to the ${ctx.caller} surface`;
  const { tools, withheld } = ctx.guards;
  const isIn = (names: readonly string[]) => names.some((name) => toolName(name) === toolName(command.name));
  if (ctx.caller === 'model' && ((tools && !isIn(tools)) || (withheld && isIn(withheld)))) {
    return "it is not among this run's tools";
  }
  return undefined;
}

export async function catalogue(commands: readonly Command[], ctx: Context): Promise<Command[]> {
  const offered: Command[] = [];
  for (const command of commands) {
    if (outOfReach(command, ctx) || forbiddenBy(ctx.guards, command.permissions)) continue;
    if (command.permissions.some(needsConsent) && !(await couldBeConsented(command.name, ctx))) continue;
    // A server's client may list only once, and what is missing now may be there by the time of its call.
    if (isRemote(ctx.caller) || (await command.available?.(ctx)) !== false) offered.push(command);
  }
  return offered;
}

/** Models often send null for an optional argument that they mean to leave out. */
export function parseInput({ input }: Command, raw: unknown) {
  if (!isTable(raw) || !Object.values(raw).includes(null)) return input.safeParse(raw);
  const meant = Object.entries(raw).filter(
    ([name, value]) => value !== null || input.shape[name]?.safeParse(null).success !== false,
  );
  return input.safeParse(Object.fromEntries(meant));
}

/** The classes of a call, and those of them that need consent. */
export async function assessCall(command: Command, input: Input, ctx: Context): Promise<Assessment> {
  const further = (await command.permissionsFor?.(input, ctx)) ?? [];
  const { permissions, ask, why, advice }: Assessment =
    'ask' in further ? further : { permissions: further, ask: further.filter(needsConsent) };
  const joined = (own: readonly Permission[], more: readonly Permission[]) => [...new Set([...own, ...more])];
  return {
    permissions: joined(command.permissions, permissions),
    ask: joined(command.permissions.filter(needsConsent), ask),
    why,
    advice,
  };
}

export async function permissionsOf(ctx: Context, name: string, input: unknown) {
  // If a source fails, `invoke` will meet the same failure, and report it.
  const command = ctx.command(name) ?? (await ctx.find(name).catch(() => undefined));
  const parsed = command && !outOfReach(command, ctx) && !excessOf(input) ? parseInput(command, input).data : undefined;
  if (!command || !parsed) return undefined;
  if (forbiddenBy(ctx.guards, command.permissions)) return command.permissions;
  // If the assessment fails, `invoke` will report that. Until then the call counts as what it always is.
  return assessCall(command, parsed, ctx).then(
    ({ permissions }) => permissions,
    () => command.permissions,
  );
}

function describeInvalid(command: Command, input: unknown, error: z.ZodError, { caller }: Context): string {
  const { shape } = command.input;
  const names = Object.keys(shape).filter((name) => caller === 'cli' || !shape[name].meta()?.cliOnly);
  const problems = error.issues.slice(0, 5).map((issue) => {
    const path = issue.path.join('.');
    if (issue.code === 'unrecognized_keys' && !path) {
      return issue.keys.map((key) => `Unknown argument "${key}". ${suggest(key, names)}`).join(' ');
    }
    const missing = issue.code === 'invalid_type' && names.includes(path) && (input as Input)[path] === undefined;
    const message = issue.message.replace(/^Invalid input: /, '').replace(/\.$/, '');
    return missing ? `"${path}" is required.` : `${path ? `"${path}": ` : ''}${message}.`;
  });
  return `Bad arguments for "${command.name}". ${problems.join(' ')}`;
}

const personalInput = ({ input }: Command, raw: unknown): string | undefined =>
  Object.entries(isTable(raw) ? raw : {}).find(
    ([name, value]) => value != null && Object.hasOwn(input.shape, name) && input.shape[name].meta()?.cliOnly,
  )?.[0];

async function unknownCommand(name: string, ctx: Context): Promise<Outcome> {
  const names = (await ctx.catalogue()).map((offered) => offered.name);
  const reason =
    ctx.caller === 'model'
      ? `There is no tool "${name}". The tools are: ${names.map(toolName).join(', ') || 'none'}.`
      : `There is no command "${name}". ${suggest(name, names)}`;
  return failed('unknown_command', reason);
}

/** Bound for a veto, whose own calls would otherwise come back to it without end. */
const Vetoing = defineContextKey<true>('Vetoing');

async function filesOf(command: Command, input: Input, ctx: Context): Promise<string[] | undefined> {
  const root = ctx.place.workspace;
  const shown = (await command.paths?.(input, ctx))?.flatMap((path) => {
    // The command refuses these itself, in its own words.
    if (root === null || path.includes('\0')) return [];
    const named = asSpelledOnDisk(resolve(root, expandHome(path)));
    return [named, realPath(named)].map((file) => displayPath(root, file));
  });
  return shown && [...new Set(shown)];
}

/** The refusal of the first veto that objects to a call, if one does. */
export async function vetoOf(
  { command, input, permissions, partOf }: AllowedCall & { readonly partOf?: string },
  ctx: Context,
): Promise<Failed | undefined> {
  if (ctx.caller === 'cli' || ctx.bound(Vetoing)) return undefined;
  const call = {
    command: command.name,
    input,
    permissions,
    files: await filesOf(command, input, ctx),
    ...(partOf && { partOf }),
  };
  for (const name of ctx.names(Veto)) {
    const reason = await (await ctx.require(Veto, name))(call, ctx.with({ bind: [[Vetoing, true]], onEvent() {} }));
    if (reason) return failed('vetoed', `"${call.command}" was vetoed by ${name}: ${reason}`);
  }
  return undefined;
}

async function gateAndRun(command: Command, ctx: Context, raw: unknown): Promise<Outcome> {
  const refuse = (why: string) => failed('forbidden', `"${command.name}" was refused: ${why}.`);
  const barred = outOfReach(command, ctx);
  if (barred) return refuse(barred);

  const personal = ctx.caller !== 'cli' && personalInput(command, raw);
  if (personal) return refuse(`"${personal}" can be given only on the command line`);

  const excess = excessOf(raw);
  if (excess) return failed('invalid_input', `Bad arguments for "${command.name}". ${excess}`);
  const parsed = parseInput(command, raw);
  if (!parsed.success) return failed('invalid_input', describeInvalid(command, raw, parsed.error, ctx));
  const input = parsed.data;

  // The guards are applied before the assessment too, because that may start a sandbox.
  const never = forbiddenBy(ctx.guards, command.permissions);
  if (never) return refuse(never);
  const { permissions, ask, why = command.description, advice } = await assessCall(command, input, ctx);
  const forbidden = forbiddenBy(ctx.guards, permissions);
  if (forbidden) return refuse(forbidden);
  // Before consent, so that nobody is asked about a call that would not run.
  const veto = await vetoOf({ command, input, permissions }, ctx);
  if (veto) return veto;
  const refusal =
    ask.length > 0 &&
    (await seekConsent(ctx, { command: command.name, input, permissions: ask, summary: why, advice }));
  if (refusal) return refusal;

  const hooks = await Promise.all(ctx.names(CallHook).map((name) => ctx.require(CallHook, name)));
  const runFrom = (index: number): Promise<Outcome> =>
    hooks[index]?.({ command, input, permissions }, ctx, () => runFrom(index + 1)) ?? runItself(command, input, ctx);
  return runFrom(0);
}

async function runItself(command: Command, input: Input, ctx: Context): Promise<Outcome> {
  ctx.signal.throwIfAborted();
  const outcome = await command.run(input, ctx);
  if (['produced', 'nothing', 'failed'].includes(outcome?.kind)) return outcome;
  return failed(
    'error',
    `"${command.name}" returned no outcome. Wrap its result in produced(), nothing() or failed().`,
  );
}

/** The one way that a command runs, whoever calls it. */
export async function invoke(ctx: Context, name: string, input: unknown): Promise<Outcome> {
  ctx.signal.throwIfAborted();
  try {
    const command = ctx.command(name) ?? (await ctx.find(name));
    return await (command ? gateAndRun(command, ctx, input) : unknownCommand(name, ctx));
  } catch (error) {
    ctx.signal.throwIfAborted();
    return toFailure(error);
  }
}
