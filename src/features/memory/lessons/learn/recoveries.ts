import { termsOf } from '../../../../lib/terms.ts';
import type { CallSummary } from './call-summaries.ts';

const INSPECTS =
  /^(?:ls|cat|head|tail|grep|rg|find|which|type|command|test|\[|stat|file|wc|diff|cmp|pwd|cd|echo|printf|true|false|exit|sleep|sed|awk|sort|tee|patch|git (?:status|diff|log|show|grep))(?:\s|$)/;

const STASHES = /\bgit stash\b(?! (?:pop|apply|list|show|drop))/;
const NAMES_TEST = /(?<![a-z])(?:[Tt]ests?|[Ss]pecs?)(?![a-z])|Tests?\./;

/** Failures that say something about the place, and not about the call's wording. */
const ENVIRONMENT_FAILURES = ['timeout', 'protected_path', 'outside_workspace', 'write_failed'];

const isShell = ({ tool }: CallSummary) => tool === 'shell';

/** A command that does more than look or edit text. */
const isWork = (call: CallSummary) =>
  isShell(call) && !call.subject.split(/&&|[|;]+/).every((part) => INSPECTS.test(part.trim()));

const isEdit = (call: CallSummary): boolean =>
  call.passed && (isShell(call) ? call.changedFiles && !isWork(call) : true);

export const isAction = (call: CallSummary): boolean => isWork(call) || isEdit(call);

const isRepeat = (a: CallSummary, b: CallSummary) => a.subject === b.subject && a.options.join() === b.options.join();

const lacksFile = ({ cause }: CallSummary) => cause === 'a file was not found' || cause === 'a module was not found';

/** One argument was put right, and it had named something that is not there. */
function isMistyped(failure: CallSummary, remedy: CallSummary): boolean {
  const [before, after] = [failure.subject.split(' '), remedy.subject.split(' ')];
  const [word, ...more] = before.filter((one, i) => one !== after[i]);
  return lacksFile(failure) && before.length === after.length && before[0] === after[0] && !!word && more.length === 0;
}

/** A test is meant to fail while the work is stashed, or when it has just been written and the code has not. */
function isMeantToFail(failure: CallSummary, previous: CallSummary | undefined, next: readonly CallSummary[]): boolean {
  if (failure.code || (failure.cause && !lacksFile(failure))) return false;
  if (STASHES.test(failure.subject) || STASHES.test(previous?.subject ?? '')) return true;
  const wroteTest = !!previous && isEdit(previous) && NAMES_TEST.test(previous.subject);
  // What a command puts in the place of something missing may be a package, and that is worth a lesson.
  return wroteTest && next.some((call) => (failure.cause ? isEdit(call) : call.changedFiles));
}

function commandRecovery(
  failure: CallSummary,
  previous: CallSummary | undefined,
  later: readonly CallSummary[],
): CallSummary[] | undefined {
  const passes = later.filter((call) => call.passed && isWork(call));
  const terms = new Set(termsOf(failure.subject));
  const remedy =
    passes.find((call) => isRepeat(call, failure)) ??
    passes.find(({ subject }) => termsOf(subject).some((term) => terms.has(term))) ??
    passes[0];
  if (!remedy || isMistyped(failure, remedy)) return undefined;
  const between = passes.slice(0, passes.indexOf(remedy));
  // Where edits came between, and nothing points at the set-up, they were the task.
  const next = later.slice(0, later.indexOf(remedy));
  if ((next.some(isEdit) && !failure.cause && !failure.code) || isMeantToFail(failure, previous, next))
    return undefined;
  return between.length > 0 || !isRepeat(remedy, failure) ? [failure, ...between, remedy] : undefined;
}

function recoveryFrom(failure: CallSummary, calls: readonly CallSummary[]): CallSummary[] | undefined {
  const at = calls.indexOf(failure);
  const [previous, later] = [calls.slice(0, at).findLast(isAction), calls.slice(at + 1)];
  if (!failure.exitCode && !ENVIRONMENT_FAILURES.includes(failure.code ?? '')) return undefined;
  if (isShell(failure)) return isWork(failure) ? commandRecovery(failure, previous, later) : undefined;
  const remedy = later.find((call) => call.passed && isAction(call));
  return remedy && [failure, remedy];
}

/** Each is a failure, and what was done until it was put right. Slips are left out. */
export function recoveriesIn(calls: readonly CallSummary[]): CallSummary[][] {
  const found: CallSummary[][] = [];
  for (const call of calls) {
    if (call.passed || found.some(([failure]) => failure && isRepeat(failure, call))) continue;
    const recovery = recoveryFrom(call, calls);
    if (recovery) found.push(recovery);
  }
  return found;
}
