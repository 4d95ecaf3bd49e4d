import { termsOf } from '../../../../lib/terms.ts';
import type { Act } from './acts.ts';

const LOOKS =
  /^(?:ls|cat|head|tail|grep|rg|find|which|type|command|test|\[|stat|file|wc|diff|cmp|pwd|cd|echo|printf|true|false|exit|sleep|sed|awk|sort|tee|patch|git (?:status|diff|log|show|grep))(?:\s|$)/;

/** Failures that say something about the place, and not about the call's wording. */
const TELLING = ['timeout', 'protected_path', 'outside_workspace', 'write_failed'];

const isShell = ({ tool }: Act) => tool === 'shell';

/** A command that does more than look or edit text. */
const isWork = (act: Act) => isShell(act) && !act.subject.split(/&&|[|;]+/).every((part) => LOOKS.test(part.trim()));

const isEdit = (act: Act): boolean => act.passed && (isShell(act) ? act.changedFiles && !isWork(act) : true);

export const isDeed = (act: Act): boolean => isWork(act) || isEdit(act);

const isRepeat = (a: Act, b: Act) => a.subject === b.subject && a.options.join() === b.options.join();

/** One argument was put right, and it had named something that is not there. */
function isMistyped(failure: Act, remedy: Act): boolean {
  const [before, after] = [failure.subject.split(' '), remedy.subject.split(' ')];
  const [word, ...more] = before.filter((one, i) => one !== after[i]);
  const isMissing = failure.cause === 'a file was not found' || failure.cause === 'a module was not found';
  return isMissing && before.length === after.length && before[0] === after[0] && !!word && more.length === 0;
}

function commandRecovery(failure: Act, later: readonly Act[]): Act[] | undefined {
  const passes = later.filter((act) => act.passed && isWork(act));
  const terms = new Set(termsOf(failure.subject));
  const remedy =
    passes.find((act) => isRepeat(act, failure)) ??
    passes.find(({ subject }) => termsOf(subject).some((term) => terms.has(term))) ??
    passes[0];
  if (!remedy || isMistyped(failure, remedy)) return undefined;
  const between = passes.slice(0, passes.indexOf(remedy));
  // Where edits came between, and nothing points at the set-up, they were the task.
  const wasEdited = later.slice(0, later.indexOf(remedy)).some(isEdit);
  if (wasEdited && !failure.cause && !failure.code) return undefined;
  return between.length > 0 || !isRepeat(remedy, failure) ? [failure, ...between, remedy] : undefined;
}

function recoveryFrom(failure: Act, later: readonly Act[]): Act[] | undefined {
  if (!failure.exitCode && !TELLING.includes(failure.code ?? '')) return undefined;
  if (isShell(failure)) return isWork(failure) ? commandRecovery(failure, later) : undefined;
  const remedy = later.find((act) => act.passed && isDeed(act));
  return remedy && [failure, remedy];
}

/** Each is a failure, and what was done until it was put right. Slips are left out. */
export function recoveriesIn(acts: readonly Act[]): Act[][] {
  const found: Act[][] = [];
  for (const [i, act] of acts.entries()) {
    if (act.passed || found.some(([failure]) => failure && isRepeat(failure, act))) continue;
    const recovery = recoveryFrom(act, acts.slice(i + 1));
    if (recovery) found.push(recovery);
  }
  return found;
}
