import {
  type Call,
  failed,
  inputOf,
  needsConsent,
  type Permission,
  parseInput,
  type Run,
  renderPrompt,
} from 'heddle/pack';

/**
 * Holds a run's first action with outside effects on each target, until the model's next decision. The call that
 * follows is gated as any other is, so this never stands in for a person's consent.
 */
export async function holdOf(call: Call, permissions: readonly Permission[], { state, ctx }: Run) {
  const command = ctx.command(call.name);
  const isOutside =
    permissions.some(needsConsent) || (permissions.includes('network') && permissions.includes('write'));
  if (!state.terms.verify || !command || !isOutside) return undefined;
  const input = parseInput(command, inputOf(call)).data;
  const target = command.target && input ? command.target(input, permissions) : `whatever ${call.name} acts on`;
  const key = `held ${target}`;
  if (!target || Number(state.memory[key] ?? state.steps) < state.steps) return undefined;
  return {
    outcome: failed('held', await renderPrompt(ctx, 'hold.target', { target })),
    memory: { [key]: String(state.steps) },
  };
}
