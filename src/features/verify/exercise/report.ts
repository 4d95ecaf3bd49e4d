import { clip, oneLine } from '../../../lib/clip.ts';
import { inert } from '../../../lib/terminal.ts';
import { describeExpectations } from './expect.ts';
import type { Unmet } from './kind.ts';
import type { Planned } from './plan.ts';

/** Room for a whole screen. */
const MAX_SHOWN = 2400;
const LINES_AT_EACH_END = 30;

export interface StepResult {
  readonly description: string;
  readonly status: 'passed' | 'failed' | 'skipped';
  /** What was expected and what was seen, if it failed. */
  readonly failure?: string;
}

export function describeStep({ kind, step }: Planned): string {
  const expectations = describeExpectations(step).join(', ');
  return oneLine(kind.describe(step), 160) + (expectations && ` → ${expectations}`);
}

function bothEnds(text: string): string {
  const lines = text.trimEnd().split('\n');
  const extra = lines.length - 2 * LINES_AT_EACH_END;
  if (extra > 1) lines.splice(LINES_AT_EACH_END, extra, `[… ${extra} lines left out …]`);
  return clip(lines.join('\n'), MAX_SHOWN);
}

/** A margin sets what a program wrote apart from what Heddle says. */
export function describeFailure({ message, seen }: Unmet): string {
  const sections = Object.entries(seen).map(([title, text]) =>
    text.trim() ? `${title}:\n${inert(bothEnds(text)).replace(/^/gm, '| ')}` : `${title} is empty.`,
  );
  return [message, ...sections].join('\n');
}

export function writeReport(name: string, steps: readonly StepResult[]): string {
  const failedAt = steps.findIndex(({ status }) => status === 'failed') + 1;
  const verdict = failedAt ? `failed at step ${failedAt} of ${steps.length}` : 'passed';
  const lines = steps
    .filter(({ status }) => status !== 'skipped')
    .flatMap(({ description, failure }, index) =>
      failure ? [`${index + 1}. FAILED ${description}`, failure] : `${index + 1}. ok ${description}`,
    );
  return inert([`Exercise "${oneLine(name, 200)}" ${verdict}.`, ...lines].join('\n'));
}
