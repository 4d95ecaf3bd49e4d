import {
  assessCall,
  type Call,
  type Command,
  type Context,
  failed,
  inputOf,
  needsConsent,
  type Permission,
  type Prompt,
  parseInput,
  type Run,
  renderPrompt,
  vetoOf,
} from 'heddle/pack';
import { rulesInForce } from './consent.ts';
import { covers, isSpecific } from './consent-rules.ts';

type Input = Record<string, unknown>;

export const holdPrompts: Readonly<Record<string, Prompt>> = {
  'hold.target': ({ target }) =>
    `Not run yet: this is the run's first action on ${target}, and it cannot be undone. Say what you have seen that shows it to be the right target, and look first if you have seen nothing. Then make the same call again.`,
};

/** What a call would change for good, if anything. The classes of a confined command say only what it could reach. */
function targetOf(command: Command, input: Input, permissions: readonly Permission[]): string | undefined {
  if (command.target) return command.target(input, permissions);
  return command.confined ? undefined : `whatever ${command.name} acts on`;
}

/** Whether a call would run though nobody has looked at it: with no prompt, and no rule that is about it. */
async function runsUnseen(command: Command, input: Input, ctx: Context): Promise<boolean> {
  const { permissions, ask } = await assessCall(command, input, ctx);
  const request = { command: command.name, input, permissions: ask, summary: '', caller: ctx.caller };
  const rules = (await rulesInForce(ctx)).all();
  if (ask.length > 0 && !covers(rules, request)) return false;
  return !covers(rules.filter(isSpecific), request) && !(await vetoOf({ command, input, permissions }, ctx));
}

/**
 * Holds a run's first irreversible action on each target until the model's next decision, if only a blanket grant lets
 * it through. It makes the model look twice, and is no guard: the call that follows is gated as any other is.
 */
export async function holdOf(call: Call, permissions: readonly Permission[], { state, ctx }: Run) {
  const command = ctx.command(call.name);
  const isOutside =
    permissions.some(needsConsent) || (permissions.includes('network') && permissions.includes('write'));
  if (!state.terms.verify || !command || !isOutside) return undefined;
  const input = parseInput(command, inputOf(call)).data;
  const target = input && targetOf(command, input, permissions);
  const key = `held ${target}`;
  if (!target || Number(state.memory[key] ?? state.steps) < state.steps) return undefined;
  // If the assessment or a veto fails, so will the call, which reports it.
  if (!(await runsUnseen(command, input, ctx).catch(() => false))) return undefined;
  return {
    outcome: failed('held', await renderPrompt(ctx, 'hold.target', { target })),
    memory: { [key]: String(state.steps) },
  };
}
