// What a call types into a page may be a password, and a call is shown before anything knows which field it is for.

const HIDDEN = '(hidden)';
const SECRET_FIELD = /pass(word|code|phrase)|\b(pin|otp|cvc|cvv|card)\b|(one.time|verification|security) code/i;

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;

/** What an exercise fills into a field of this name, as people are shown it. */
export const shownValue = <T>(field: unknown, value: T): T | string =>
  typeof field === 'string' && SECRET_FIELD.test(field) ? HIDDEN : value;

/** A call's input as people are shown it. The page that follows a `fill` shows whatever was no secret. */
export function shownInput(name: string, input: unknown): unknown {
  if (!isObject(input)) return input;
  if (name === 'browser_act' && input.action === 'fill' && input.text) return { ...input, text: HIDDEN };
  if (name !== 'exercise' || !Array.isArray(input.steps)) return input;
  const shown = (step: unknown) =>
    isObject(step) && step.value ? { ...step, value: shownValue(step.fill, step.value) } : step;
  return { ...input, steps: input.steps.map(shown) };
}
