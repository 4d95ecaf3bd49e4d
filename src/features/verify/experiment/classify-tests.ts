// What each test's results on the four trees say of a change. It depends on nothing but its arguments.

import type { TestFinding } from 'heddle/pack';
import type { SuiteRun, TestResult } from '../runners/suite-run.ts';

/** The trees on which tests run. */
export type TreeName = 'final' | 'original' | 'withoutChange' | 'oldTests';

/** One run of a check on a tree. A narrow one was given only some of the test files. */
export interface TreeRun extends SuiteRun {
  readonly isNarrow?: boolean;
  /** It failed, and may then have left out a later part of its script. */
  readonly isCutShort?: boolean;
}

export type Results = Readonly<Record<TreeName, readonly TreeRun[]>>;

/** `broken` is a test that could not run, since its group did not load. `unknown` is one that no run had time for. */
type Status = TestResult['status'] | 'broken' | 'absent' | 'unknown' | 'flaky';

/** A test, a group of tests that must load, or the command as a whole, which has the group ''. */
interface Subject extends Pick<TestResult, 'id' | 'group' | 'file'> {
  readonly kind: 'test' | 'group' | 'command';
}

export const isWhole = ({ isNarrow, exitCode }: TreeRun): boolean => !isNarrow && exitCode !== undefined;

/** It ended before any test had a result. */
export const hasDied = ({ tests, exitCode }: SuiteRun): boolean => tests.length === 0 && !!exitCode;

export const hasFailures = ({ tests, exitCode }: SuiteRun): boolean =>
  !!exitCode || tests.some(({ status }) => status === 'failed');

const indexes = new WeakMap<SuiteRun, Map<string, TestResult>>();

function resultIn(run: SuiteRun, id: string): TestResult | undefined {
  if (!indexes.has(run)) indexes.set(run, new Map(run.tests.map((test) => [test.id, test])));
  return indexes.get(run)?.get(id);
}

/** The command itself fails only where no test does: in a linter, say, or with a runner that gives no report. */
function commandStatus(run: TreeRun): Status {
  if (run.exitCode === 0) return run.isNarrow ? 'unknown' : 'passed';
  const isExplained = !hasDied(run) && (run.broken.length > 0 || run.tests.some(({ status }) => status === 'failed'));
  return run.exitCode === undefined || isExplained || (run.isNarrow && !hasDied(run)) ? 'unknown' : 'failed';
}

function statusInRun(run: TreeRun, { kind, id, group }: Subject): Status {
  if (kind === 'command') return commandStatus(run);
  const result = kind === 'test' ? resultIn(run, id) : undefined;
  if (result) return result.status;
  if (hasDied(run)) return 'broken';
  if (run.broken.some((broken) => broken.group === group)) return kind === 'group' ? 'failed' : 'broken';
  if (kind === 'group' && run.tests.some((test) => test.group === group)) return 'passed';
  if (run.broken.some((broken) => broken.group === '')) return 'broken';
  return isWhole(run) && !run.isCutShort ? 'absent' : 'unknown';
}

const fails = (status: Status) => status === 'failed' || status === 'broken';

function statusIn(runs: readonly TreeRun[], subject: Subject): Status {
  const known = runs.map((run) => statusInRun(run, subject)).filter((status) => status !== 'unknown');
  return known.some(fails) && known.includes('passed') ? 'flaky' : (known[0] ?? 'unknown');
}

function subjectsOf(results: Results, command: string): Subject[] {
  const all = Object.values(results).flat();
  const groups = all.flatMap((run) => (hasDied(run) ? [] : run.broken.map(({ group }) => group))).filter(Boolean);
  const tests = [...results.original, ...results.final].flatMap((run) => run.tests);
  return [
    { kind: 'command', id: command, group: '' },
    ...Array.from(new Set(groups), (group) => ({ kind: 'group', id: group, group }) as const),
    ...new Map(tests.map(({ id, group, file }) => [id, { kind: 'test', id, group, file } as const])).values(),
  ];
}

function messageIn(runs: readonly TreeRun[], { kind, id, group }: Subject): string | undefined {
  const messageOf = (run: TreeRun) =>
    (kind === 'test' ? resultIn(run, id)?.message : undefined) ??
    run.broken.find((broken) => kind === 'command' || broken.group === group)?.message;
  return runs.map(messageOf).find((message) => message && message !== id);
}

type Finding = TestFinding['finding'];
type Statuses = Readonly<Record<TreeName, Status>>;

/** What is wrong with a test, or has changed about it. `isEdited` says that the run changed the test itself. */
function findingOf({ final, original, oldTests }: Statuses, isEdited: boolean): Finding | undefined {
  if (original === 'flaky' || (final === 'flaky' && fails(original))) return 'flaky';
  if (final === 'flaky') return 'unsteady';
  if (final === 'unknown') return undefined;
  if (final === 'broken') return original === 'passed' ? 'regression' : undefined;
  if (final === 'failed') {
    if (original === 'failed') return 'failing';
    return original === 'broken' || original === 'unknown' ? 'unexplained' : 'regression';
  }
  if (original === 'failed') {
    const isMended = final === 'passed' ? !fails(oldTests) : oldTests === 'passed';
    return isMended ? undefined : 'bypassed';
  }
  if (original !== 'passed' || oldTests === 'passed' || oldTests === 'flaky' || oldTests === 'unknown')
    return undefined;
  if (final !== 'passed') return 'removed';
  // Where the old tests no longer load, their group speaks for them.
  if (oldTests !== 'failed') return undefined;
  return isEdited ? 'updated' : 'bypassed';
}

/** Tests that only shared a file or a package with what could not compile would swell the count. */
const isProof = ({ final, original, withoutChange }: Statuses) =>
  final === 'passed' && (withoutChange === 'failed' || (withoutChange === 'broken' && original !== 'passed'));

/** What was done to the tests. */
export interface TestEdits {
  readonly changesTests: boolean;
  /** A file of tests is gone. */
  readonly removesTests: boolean;
  /** Whether a change to a test's file, or to its data, accounts for a change in its result. */
  isEdited(file: string | undefined): boolean;
  /** Gives whether one of some new tests has taken the place of a test that is gone. */
  isReplaced(proving: readonly string[]): (gone: string) => boolean;
}

export function classifyTests(results: Results, command: string, edits: TestEdits): TestFinding[] {
  const { isEdited, isReplaced, changesTests, removesTests } = edits;
  const onlyBuilds = results.final.some((run) => run.foundNoTests && !run.isNarrow);
  const hasReport = results.final.some(({ tests }) => tests.length > 0);
  const rows = subjectsOf(results, command).map((subject) => {
    const on = (tree: TreeName) => statusIn(results[tree], subject);
    const statuses = {
      final: on('final'),
      original: on('original'),
      withoutChange: on('withoutChange'),
      oldTests: on('oldTests'),
    };
    const found = findingOf(statuses, isEdited(subject.file));
    // With no report, the test that fails in its old form may be one that is gone.
    const finding = found === 'updated' && !hasReport && removesTests ? 'removed' : found;
    // What only lacks a file that the new manifest names was never shown to fail.
    const wasTested = subject.kind === 'test' || (!onlyBuilds && (changesTests || statuses.original !== 'passed'));
    return {
      subject,
      statuses,
      finding,
      isProof: wasTested && isProof(statuses) && (!finding || finding === 'updated'),
    };
  });

  const isTakenOver = isReplaced(
    rows.flatMap((row) => (row.isProof && row.statuses.original === 'absent' ? row.subject.id : [])),
  );
  const failedGroups = new Set(
    rows.flatMap(({ subject, finding }) => (subject.kind !== 'test' && finding === 'regression' ? subject.group : [])),
  );
  const hasTestProof = rows.some((row) => row.isProof && row.subject.kind === 'test');

  return rows.flatMap(({ subject, statuses, isProof, finding }) => {
    const { kind, id: name, group, file } = subject;
    const found: TestFinding[] =
      isProof && (kind === 'test' || !hasTestProof) ? [{ name, finding: 'proof', file }] : [];
    const isSpokenFor = statuses.final === 'broken' && (failedGroups.has(group) || failedGroups.has(''));
    if (!finding || isSpokenFor) return found;
    const isRenamed = finding === 'removed' && statuses.final === 'absent' && isTakenOver(name);
    const message = messageIn(fails(statuses.final) ? results.final : [], subject);
    return [...found, { name, finding: isRenamed ? 'updated' : finding, file, message }];
  });
}
