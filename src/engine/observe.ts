import { type Command, messageOf, observeValue } from '../kernel/index.ts';
import type { Outcome } from '../protocol/index.ts';
import type { Catalogue } from './catalogue.ts';

/** What a model is told of a call's outcome. */
export function observe(command: Command | undefined, outcome: Outcome, catalogue: Catalogue): string {
  if (outcome.kind === 'nothing') return outcome.reason;
  if (outcome.kind === 'failed') {
    const spec = outcome.code === 'invalid_input' && command && catalogue.specOf(command);
    const hint =
      spec && /^(Bad|The) arguments/.test(outcome.reason) ? ` The schema is ${JSON.stringify(spec.schema)}` : '';
    return `Error: ${outcome.reason}${hint}`;
  }
  const { value } = outcome;
  try {
    return observeValue(command, value);
  } catch (error) {
    return `The call succeeded, but its result cannot be shown: ${messageOf(error)}`;
  }
}
