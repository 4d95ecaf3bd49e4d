import { oneLine } from './clip.ts';

interface Check {
  readonly kind: string;
  readonly name: string;
  readonly chosenBy: string;
  readonly passed: boolean;
  readonly exitCode?: number;
  readonly passedOnOriginals?: boolean;
  readonly provesNothing?: boolean;
  readonly trouble?: string;
}

interface Receipt {
  readonly criteria: readonly { text: string; status: string; reason: string; steps: readonly number[] }[];
  readonly checks: readonly Check[];
  readonly altered: readonly string[];
}

export const MARKS: Readonly<Record<string, string>> = { met: '✓', unmet: '✗', blocked: '!', unproven: '?' };

export function describeCheck({
  kind,
  name,
  chosenBy,
  passed,
  exitCode,
  passedOnOriginals,
  provesNothing,
  trouble,
}: Check): string {
  const outcome = passed ? 'passed' : `failed${exitCode ? ` with exit code ${exitCode}` : ''}`;
  const originals =
    passedOnOriginals === undefined
      ? ''
      : passedOnOriginals
        ? ', with the originals too'
        : ', but not with the originals';
  const worth = passed && provesNothing ? ", but shows nothing about this run's work" : '';
  const what = kind === 'citations' ? name : `${kind === 'command' ? 'check' : kind} "${oneLine(name, 100)}"`;
  return `${what}, chosen by the ${chosenBy}: ${outcome}${originals}${worth}${trouble ? ', but could not be tried with the originals' : ''}`;
}

export function markedCheck(check: Check): string {
  const status = !check.passed
    ? 'unmet'
    : check.passedOnOriginals === false
      ? 'blocked'
      : check.provesNothing || check.trouble
        ? 'unproven'
        : 'met';
  return `${MARKS[status]} ${describeCheck(check)}`;
}

export function receiptLines({ criteria, checks, altered }: Receipt): string[] {
  return [
    ...criteria.map(({ text, status, reason, steps }) => {
      const where = steps.length > 0 ? ` (step${steps.length > 1 ? 's' : ''} ${steps.join(', ')})` : '';
      return `${MARKS[status]} ${text}${reason || where ? `\n    ${status}${where}${reason && `: ${reason}`}` : ''}`;
    }),
    ...checks.map(markedCheck),
    ...(altered.length > 0 ? [`! The run changed what its checks rest on: ${oneLine(altered.join(', '), 300)}`] : []),
  ];
}
