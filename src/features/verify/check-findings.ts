import { posix } from 'node:path';
import { type Criterion, isTable } from 'heddle/pack';
import { oneLine } from '../../lib/clip.ts';
import type { Action } from './call-history.ts';
import type { Facts } from './facts.ts';
import type { Finding } from './judge.ts';

const MAX_REASON_LENGTH = 500;

export interface CheckedFinding extends Criterion {
  /** Set where the agent could fix it by showing it again. */
  readonly outdated?: true;
}

/** A command's result is put out of date by any later change. A file's content is, only by a change to that file. */
function stillHolds(action: Action, { actions, fresh }: Facts): boolean {
  if (fresh.includes(action)) return true;
  if (action.evidence && action.files.length === 0) return false;
  const path =
    isTable(action.input) && typeof action.input.path === 'string' ? posix.normalize(action.input.path) : undefined;
  const own = [...action.files, path ?? []].flat();
  const isOwn = (file: string) =>
    own.length === 0 ||
    own.some((mine) => mine === '.' || `${file}/`.startsWith(`${mine}/`) || mine.endsWith(`/${file}`));
  return !actions.slice(actions.indexOf(action) + 1).some(({ files }) => files.some(isOwn));
}

/** Takes a judge's finding, unless it is a "met" that the journal does not bear out. */
export function checkFinding(text: string, finding: Finding, facts: Facts, answerStep: number): CheckedFinding {
  const steps = [...new Set(finding.steps)].sort((a, b) => a - b);
  const exists = (step: number) => step === answerStep || facts.actions.some((action) => action.step === step);
  const given = {
    text,
    status: finding.status,
    reason: oneLine(finding.reason, MAX_REASON_LENGTH),
    steps: steps.filter(exists),
  };
  if (finding.status !== 'met') return given;

  const discarded = (reason: string) => ({ ...given, status: 'unproven', reason }) as const;
  const invented = steps.filter((step) => !exists(step));
  if (steps.length === 0) return discarded('The judge named no step that shows it.');
  if (invented.length > 0)
    return discarded(`The judge named step ${invented.join(' and ')}, where nothing was recorded.`);
  const holds = (step: number) =>
    step === answerStep || facts.actions.some((action) => action.step === step && stillHolds(action, facts));
  if (steps.some(holds)) return given;
  return {
    ...discarded(`Its evidence, at step ${steps.join(' and ')}, is older than a later change.`),
    outdated: true,
  };
}
