import { HeddleError, messageOf, systemCode } from '../lib/errors.ts';
import { type Failed, failed, type Outcome } from '../protocol/index.ts';

export function toFailure(error: unknown): Failed {
  // Judged by name, because a pack may have been built against another copy of this class.
  const expected = error instanceof Error && error.name === 'HeddleError';
  return failed((expected && systemCode(error)) || 'error', messageOf(error));
}

/** The reverse of `toFailure`. */
export function unlessFailed<T>(outcome: Outcome<T>): Exclude<Outcome<T>, Failed> {
  if (outcome.kind === 'failed') throw new HeddleError(outcome.code, outcome.reason);
  return outcome;
}

/** The value of a command that always has one. Any other outcome is thrown. */
export function valueFrom<Value>(outcome: Outcome): Value {
  const ended = unlessFailed(outcome);
  if (ended.kind === 'nothing') throw new HeddleError('error', ended.reason);
  return ended.value as Value;
}

/** A command's value, or undefined if it found nothing. A failure is thrown. */
export function valueIfAny<Value>(outcome: Outcome): Value | undefined {
  return outcome.kind === 'nothing' ? undefined : valueFrom(outcome);
}
