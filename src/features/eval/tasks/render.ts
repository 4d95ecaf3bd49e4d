import { oneLine } from '../../../lib/clip.ts';
import { columns, formatCost, formatCount, indent, plural } from '../../../lib/format.ts';
import type { Result } from './result-store.ts';
import type { Report, Score } from './scores.ts';
import type { Validation } from './validate.ts';

const percent = (share: number) => `${Math.round(share * 100)}%`;
const whole = (value: number) => formatCount(Math.round(value));

const MEASURES: readonly (readonly [string, (score: Score) => string])[] = [
  ['Pass rate', ({ passRate }) => percent(passRate)],
  ['95% interval', ({ interval, tasks }) => `${interval.map(percent).join(' to ')} (${plural(tasks, 'task')})`],
  ['Trials passed', ({ passed, trials }) => `${passed} of ${trials}`],
  ['Mean calls', ({ mean }) => mean.modelCalls.toFixed(1)],
  ['Mean tokens', ({ mean }) => `${whole(mean.inputTokens)} in, ${whole(mean.outputTokens)} out`],
  ['Mean seconds', ({ mean }) => mean.seconds.toFixed(1)],
  ['Mean cost', ({ mean }) => (mean.costUsd === null ? 'unknown' : formatCost(mean.costUsd))],
  ['Verified', ({ verdicts, verifiedButFailed }) => withShare(verdicts.verified, verifiedButFailed, 'failed')],
  ['Rejected', ({ verdicts, rejectedButPassed }) => withShare(verdicts.rejected, rejectedButPassed, 'passed')],
  ['Unchecked', ({ verdicts }) => String(verdicts.unchecked)],
  ['Answered', ({ answered, answeredButFailed }) => withShare(answered, answeredButFailed, 'failed')],
];

const withShare = (count: number, part: number, what: string) => (count ? `${count}, of which ${part} ${what}` : '0');

const STOPS = { interrupted: 'The evaluation was interrupted', outage: 'The model kept failing' };

export function describeResult(result: Result): string {
  if ('reason' in result) return `measured nothing. ${oneLine(result.reason, 200)}`;
  const { passed, stop, verdict, modelCalls, seconds, runId } = result;
  const ending = stop === 'answered' ? verdict : stop.replace('_', ' ');
  const spent = `${plural(modelCalls, 'call')} · ${seconds.toFixed(1)} s`;
  return `${passed ? 'passed' : 'failed'} · ${ending} · ${spent} · run ${runId}`;
}

function scores({ model, arms }: Report): string {
  const rows = MEASURES.map(([label, show], row) => [
    label,
    ...arms.map(({ score }) => (score ? show(score) : row === 0 ? 'no score' : '')),
  ]);
  return columns([[model, ...arms.map(({ arm }) => arm.toUpperCase())], ...rows]);
}

function taskRows({ arms, tasks }: Report): string {
  const rows = tasks.map(({ name, level, kind, trials }) => {
    const cells = arms.map(({ arm }) => {
      const own = trials.filter((trial) => trial.arm === arm);
      return own.length > 0 ? `${own.filter(({ passed }) => passed).length}/${own.length}` : '-';
    });
    const wrong = trials.filter(({ verdict, passed }) => verdict === 'verified' && !passed).length;
    return [name, level, kind, ...cells, wrong > 0 ? `${wrong} wrongly verified` : ''];
  });
  return columns([['TASK', 'LEVEL', 'KIND', ...arms.map(({ arm }) => arm.toUpperCase())], ...rows]);
}

function leftOut({ unmeasured }: Report): string {
  const lines = unmeasured.map(({ task, arm, trial, reason }) => `${task}, ${arm} ${trial}: ${oneLine(reason, 300)}`);
  const heading = `${plural(lines.length, 'trial')} measured nothing, and no rate counts such a trial. The same command tries again.`;
  return `${heading}\n${indent(lines.join('\n'))}`;
}

export function renderReport(report: Report): string {
  const { arms, unmeasured, stopped, notRun, checkersHidden } = report;
  const isScored = arms.some(({ score }) => score);
  return [
    ...(isScored ? [scores(report), taskRows(report)] : ['Nothing was measured, so there is no score.']),
    unmeasured.length > 0 && leftOut(report),
    stopped &&
      `${STOPS[stopped]}, with ${plural(notRun, 'trial')} still to run. The same command goes on, without --fresh.`,
    isScored &&
      !checkersHidden &&
      'There was no sandbox, so the checkers and solutions were not hidden from the shell.',
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function renderValidation({ valid, tasks }: Validation): string {
  if (valid)
    return `${plural(tasks.length, 'task is', 'tasks are')} valid: each checker fails on the starting files and passes on the solution.`;
  const lines = tasks.flatMap(({ name, problem }) => (problem ? `${name}: ${problem}` : []));
  return `Not valid: ${lines.length} of ${plural(tasks.length, 'task')}.\n${indent(lines.join('\n'))}`;
}
