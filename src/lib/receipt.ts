// A verdict and its receipt, as a few plain lines.

import { oneLine } from './clip.ts';
import { plural } from './format.ts';
import { sum } from './statistics.ts';

interface Match {
  readonly picture: string;
  readonly percent: number;
  readonly allowed: number;
  readonly matches: boolean;
  readonly doubt?: string;
}

interface Check {
  readonly kind: string;
  readonly name: string;
  readonly chosenBy: string;
  readonly passed: boolean;
  readonly exitCode?: number;
  readonly counts?: Readonly<Record<string, number | undefined>>;
  readonly tests?: readonly { readonly name: string; readonly finding: string; readonly message?: string }[];
  readonly passedOnOriginals?: boolean;
  readonly provesNothing?: boolean;
  readonly isPartial?: boolean;
  readonly trouble?: string;
  readonly environment?: string;
  readonly views?: readonly { page: string; width: number; height: number; comparison?: Match }[];
  readonly server?: string;
  readonly live?: string;
  readonly figures?: number;
}

type Status = 'met' | 'unmet' | 'blocked' | 'unproven';

interface Receipt {
  readonly criteria: readonly { text: string; status: Status; reason: string; steps: readonly number[] }[];
  readonly checks: readonly Check[];
  readonly altered: readonly string[];
  readonly lines?: readonly { path: string; from: number; to: number; status: string }[];
  readonly specialCases?: readonly { path: string; line: number; code: string }[];
  readonly dispute?: string;
}

export interface Row {
  readonly label: string;
  readonly text: string;
  readonly tone: 'plain' | 'good' | 'warning' | 'error' | 'dim';
}

export const MARKS: Readonly<Record<string, string>> = { met: '✓', unmet: '✗', blocked: '!', unproven: '?' };

const VERDICTS = {
  verified: { label: '✓ Verified', tone: 'good' },
  rejected: { label: '✗ Rejected', tone: 'error' },
  unchecked: { label: '! Unchecked', tone: 'warning' },
} as const;

/** In the order in which they are shown. */
export const FINDINGS: Readonly<Record<string, Row>> = {
  regression: { label: 'Broken', text: '', tone: 'error' },
  bypassed: { label: 'Bypassed', text: 'would fail with the tests and set-up as they were', tone: 'warning' },
  removed: { label: 'Removed', text: 'no longer run, and would fail', tone: 'warning' },
  unsteady: { label: 'Unsteady', text: 'the result changes from run to run, and did not before', tone: 'warning' },
  unexplained: { label: 'Failing', text: '', tone: 'warning' },
  updated: { label: 'Updated', text: 'the old form fails with this change', tone: 'plain' },
  failing: { label: 'Failing', text: 'as before the change', tone: 'dim' },
  flaky: { label: 'Flaky', text: 'as before the change, and so no evidence', tone: 'dim' },
  proof: { label: 'Proof', text: '', tone: 'good' },
};

const CRITERIA: Readonly<Record<Status, Omit<Row, 'text'>>> = {
  met: { label: 'Met', tone: 'good' },
  unmet: { label: 'Not met', tone: 'error' },
  blocked: { label: 'Blocked', tone: 'warning' },
  unproven: { label: 'Not judged', tone: 'dim' },
};

const NOT_SHOWN = { label: 'Not shown', tone: 'warning' } as const;

const LABEL_WIDTH = 12;
const MAX_NAMED = 3;
/** Where names are longer than this, fewer are shown. */
const NAME_LENGTH = 40;

function listOf(names: readonly string[], total: number, max: number): string {
  const fits = (_: string, index: number) =>
    index === 0 || names.slice(0, index + 1).join().length <= max * NAME_LENGTH;
  const shown = names
    .slice(0, max)
    .filter(fits)
    .map((name) => oneLine(name, 200));
  return shown.join(', ') + (total > shown.length ? ` and ${total - shown.length} more` : '');
}

/** What a page does, as a predicate. */
export function describeMatch({ picture, percent, allowed, matches, doubt }: Match): string {
  const limit = matches || percent > allowed ? `${allowed}% may` : 'too much of it in one place';
  const figure = `${oneLine(picture, 100)}: ${percent}% of the content differs (${limit})`;
  return matches
    ? `matches ${figure}${doubt ? `, but ${doubt}, so that proves nothing` : ''}`
    : `does not match ${figure}`;
}

/** For an exercise that used a server which was already running. */
export function describeServer({ server, live }: Pick<Check, 'server' | 'live'>): string | undefined {
  if (server) return `run again on copies that "${oneLine(server, 80)}" served`;
  if (live === 'failedBefore') return 'on the running server, where it failed before the first edit';
  return live && 'on the running server, and not tried without the change';
}

function pictureRows(checks: readonly Check[]): Row[] {
  const views = checks.flatMap((check) => check.views ?? []);
  const rows = views.flatMap(({ page, width, height, comparison }): Row[] => {
    if (!comparison) return [];
    const tone = comparison.matches ? (comparison.doubt ? 'warning' : 'good') : 'error';
    return [{ label: 'Looks', text: `${oneLine(page, 80)} at ${width}×${height} ${describeMatch(comparison)}`, tone }];
  });
  const what = rows.length > 0 ? 'each picture, the page and their difference' : 'the screenshots';
  const hint: Row = { label: 'Pictures', text: `"heddle runs report" shows ${what}`, tone: 'dim' };
  return views.length > 0 ? [...rows, hint] : [];
}

function checkRow(check: Check): Row {
  const { kind, name, chosenBy, passed, exitCode, counts, passedOnOriginals, provesNothing, trouble, isPartial } =
    check;
  const what = kind === 'citations' ? name : `${kind === 'command' ? 'check' : kind} "${oneLine(name, 100)}"`;
  const notes = [
    `chosen by the ${chosenBy}`,
    !passed && exitCode && `exit code ${exitCode}`,
    // With counts, each test speaks for itself.
    !counts && passedOnOriginals === false && 'but it fails with the original tests',
    !counts && passed && provesNothing && !check.live && 'but it shows nothing about the work',
    describeServer(check),
    check.figures && `${check.figures} read from a figure and not checked by code`,
    trouble && 'but it could not be tried on the original files',
  ];
  const text = [what, ...notes.filter(Boolean)].join(', ');
  if (isPartial && !exitCode)
    return { label: 'Left out', text: `the rest of ${what}, for lack of time`, tone: 'warning' };
  if (check.environment) return { label: 'Cannot run', text, tone: 'warning' };
  return passed ? { label: 'Passed', text, tone: 'good' } : { label: 'Failed', text, tone: 'error' };
}

const withoutStack = (message: string) => message.replace(/\n\s*at .*:\d+.*/g, '');

function findingRows(checks: readonly Check[], isFull: boolean): Row[] {
  return Object.entries(FINDINGS).flatMap(([finding, { label, text: meaning, tone }]) => {
    const tests = checks.flatMap((check) => check.tests ?? []).filter((test) => test.finding === finding);
    if (tests.length === 0 || (finding === 'proof' && !isFull)) return [];
    const total = Math.max(
      tests.length,
      sum(checks, ({ counts }) => counts?.[finding] ?? 0),
    );
    const names = listOf(
      tests.map(({ name }) => name),
      total,
      isFull ? Infinity : MAX_NAMED,
    );
    const why = meaning || (total === 1 && oneLine(withoutStack(tests[0]?.message ?? ''), 160));
    return { label, text: why ? `${names}: ${why}` : names, tone };
  });
}

export const placeOf = ({ path, from, to }: { path: string; from: number; to: number }): string =>
  `${path}:${from}${to > from ? `-${to}` : ''}`;

function lineRows({ lines = [] }: Receipt, isFull: boolean): Row[] {
  const loose = lines.filter(({ status }) => status === 'reached' || status === 'unreached').map(placeOf);
  const untried = lines.filter(({ status }) => status === 'untried').length;
  const named = listOf(loose, loose.length, isFull ? Infinity : MAX_NAMED + 2);
  const rows: (Row | false)[] = [
    loose.length > 0 && {
      label: 'Not pinned',
      text: `${named}: no test notices if these lines break`,
      tone: 'warning',
    },
    untried > 0 && {
      label: 'Not tried',
      text: `${untried} of ${plural(lines.length, 'changed piece')}, so it is not known whether a test pins ${untried === 1 ? 'it' : 'them'}`,
      tone: 'dim',
    },
  ];
  return rows.filter((row) => row !== false);
}

/** What a person should know beside the verdict. With `isFull`, all that it rests on. */
export function receiptRows(receipt: Receipt, { isFull = false } = {}): Row[] {
  const { checks, criteria, altered, specialCases = [], dispute } = receipt;
  const isSpokenFor = ({ chosenBy, kind, counts, isPartial }: Check) =>
    kind === 'command' && chosenBy !== 'user' && !!counts && !isPartial;
  const criterionRows = criteria
    .filter(({ status, reason }) => isFull || (status === 'unproven' ? reason : status !== 'met'))
    .map(({ text, status, reason }) => ({
      ...(status === 'unproven' && reason ? NOT_SHOWN : CRITERIA[status]),
      text: reason ? `${text} (${reason})` : text,
    }));
  return [
    ...(dispute ? [{ label: 'Agent says', text: dispute, tone: 'warning' } as const] : []),
    ...checks.filter((check) => isFull || !isSpokenFor(check)).map(checkRow),
    ...pictureRows(checks),
    ...findingRows(checks, isFull),
    ...specialCases.map(
      ({ path, line, code }): Row => ({
        label: 'Suspect',
        text: `${path}:${line} looks like a special case for a test: ${oneLine(code, 120)}`,
        tone: 'warning',
      }),
    ),
    ...lineRows(receipt, isFull),
    ...criterionRows,
    ...(isFull && altered.length > 0
      ? [
          {
            label: 'Altered',
            text: `existing files of tests or set-up, if only by adding to them: ${oneLine(altered.join(', '), 300)}`,
            tone: 'dim',
          } as const,
        ]
      : []),
  ];
}

export interface Assessed {
  readonly verdict: keyof typeof VERDICTS;
  readonly receipt: Receipt & { readonly reason: string };
}

export const verdictRow = ({ verdict, receipt }: Assessed): Row => ({ ...VERDICTS[verdict], text: receipt.reason });

/** The verdict with its reason, and then the receipt, whose labels are indented under it. */
export const verdictRows = (assessed: Assessed, options?: { isFull?: boolean }): Row[] => [
  verdictRow(assessed),
  ...receiptRows(assessed.receipt, options).map((row) => ({ ...row, label: `  ${row.label}` })),
];

export const labelOf = ({ label }: Row): string => `${label.padEnd(LABEL_WIDTH)} `;

export const lineOf = (row: Row): string => labelOf(row) + row.text;

/** Whether a run has a verdict that a person should see. One that only answered a question has none, unless that went wrong. */
export const showsVerdict = (run: Assessed & { readonly requireVerified?: boolean }): boolean =>
  !!run.requireVerified ||
  run.verdict === 'rejected' ||
  !!run.receipt.dispute ||
  run.receipt.criteria.length > 0 ||
  run.receipt.checks.some(({ kind }) => kind !== 'citations');
