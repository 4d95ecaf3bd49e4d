import type * as z from 'zod';
import { type Command, surfacesOf, toolName } from './command.ts';
import type { Context } from './context.ts';
import { toFailure } from './errors.ts';
import { type Failed, failed, type Outcome } from './outcome.ts';
import { type ApprovalRequest, forbiddenBy, needsConsent, type Permission } from './permission.ts';
import type { Registry } from './registry.ts';
import { isTable } from './settings.ts';
import { suggest } from './suggest.ts';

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
  return command.available?.(ctx) === false ? 'it is not available in this run' : undefined;
}

export function catalogue(registry: Registry, ctx: Context): Command[] {
  return registry.commands().filter((command) => {
    if (outOfReach(command, ctx) || forbiddenBy(ctx.guards, command.permissions)) return false;
    return ctx.approve !== undefined || !command.permissions.some(needsConsent);
  });
}

/** Models often send null for an optional argument that they mean to leave out. */
function parseInput({ input }: Command, raw: unknown) {
  if (!isTable(raw) || !Object.values(raw).includes(null)) return input.safeParse(raw);
  const meant = Object.entries(raw).filter(
    ([name, value]) => value !== null || input.shape[name]?.safeParse(null).success !== false,
  );
  return input.safeParse(Object.fromEntries(meant));
}

const classesOf = (command: Command, input: Input, ctx: Context): Permission[] => [
  ...new Set([...command.permissions, ...(command.permissionsFor?.(input, ctx) ?? [])]),
];

export function permissionsOf(registry: Registry, ctx: Context, name: string, input: unknown) {
  const command = registry.command(name);
  try {
    const parsed = command && parseInput(command, input).data;
    return parsed && classesOf(command, parsed, ctx);
  } catch {
    return undefined; // `invoke` meets the same problem, and reports it.
  }
}

/** Puts a request to the person. Gives the refusal, or undefined if they consent. */
export async function seekConsent(ctx: Context, request: Omit<ApprovalRequest, 'caller'>): Promise<Failed | undefined> {
  if (!ctx.approve) {
    const why = `it needs a person's consent (${request.permissions.join(', ')}), and nobody is here to give it`;
    return failed('consent_required', `"${request.command}" was refused: ${why}.`);
  }
  const answer = await ctx.approve({ ...request, caller: ctx.caller }, { signal: ctx.signal });
  ctx.signal.throwIfAborted();
  const { approved, reason } = typeof answer === 'object' && answer ? answer : { approved: answer, reason: undefined };
  if (approved === true) return undefined;
  return failed('consent_refused', `The user refused "${request.command}"${reason ? `: ${reason}` : '.'}`);
}

function describeInvalid(command: Command, input: unknown, error: z.ZodError): string {
  const names = Object.keys(command.input.shape);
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

async function gateAndRun(command: Command, ctx: Context, raw: unknown): Promise<Outcome> {
  const refuse = (why: string) => failed('forbidden', `"${command.name}" was refused: ${why}.`);
  const barred = outOfReach(command, ctx);
  if (barred) return refuse(barred);

  const parsed = parseInput(command, raw);
  if (!parsed.success) return failed('invalid_input', describeInvalid(command, raw, parsed.error));
  const input = parsed.data;

  const classes = classesOf(command, input, ctx);
  const forbidden = forbiddenBy(ctx.guards, classes);
  if (forbidden) return refuse(forbidden);
  const permissions = classes.filter(needsConsent);
  if (permissions.length > 0) {
    const refusal = await seekConsent(ctx, { command: command.name, input, permissions, summary: command.description });
    if (refusal) return refusal;
  }

  const outcome = await command.run(input, ctx);
  if (['produced', 'nothing', 'failed'].includes(outcome?.kind)) return outcome;
  return failed(
    'error',
    `"${command.name}" returned no outcome. Wrap its result in produced(), nothing() or failed().`,
  );
}

/** The one way that a command runs, whoever calls it. */
export async function invoke(registry: Registry, ctx: Context, name: string, input: unknown): Promise<Outcome> {
  ctx.signal.throwIfAborted();
  const command = registry.command(name);
  if (!command) {
    const names = ctx.catalogue().map((offered) => offered.name);
    const reason =
      ctx.caller === 'model'
        ? `There is no tool "${name}". The tools are: ${names.map(toolName).join(', ') || 'none'}.`
        : `There is no command "${name}". ${suggest(name, names)}`;
    return failed('unknown_command', reason);
  }
  try {
    return await gateAndRun(command, ctx, input);
  } catch (error) {
    ctx.signal.throwIfAborted();
    return toFailure(error);
  }
}
