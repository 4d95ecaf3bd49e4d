// What a call types into a page may be a password, and a call is shown before anything knows which field it is for.

export const HIDDEN = '(hidden)';

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;

/** A call's input as people are shown it. The page that follows a `fill` shows whatever was no secret. */
export function shownInput(name: string, input: unknown): unknown {
  if (!isObject(input)) return input;
  if (name === 'browser_act' && input.action === 'fill' && input.text) return { ...input, text: HIDDEN };
  if (name !== 'exercise' || !Array.isArray(input.steps)) return input;
  const shown = (step: unknown) => (isObject(step) && step.fill && step.value ? { ...step, value: HIDDEN } : step);
  return { ...input, steps: input.steps.map(shown) };
}
