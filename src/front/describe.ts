import { isTable, type Table } from '../kernel/index.ts';
import { oneLine } from '../lib/clip.ts';
import { formatBytes, formatCount } from '../lib/format.ts';
import { ownWords, pipedIn } from '../lib/piped.ts';
import { type Row, receiptRows, showsVerdict, verdictRows } from '../lib/receipt.ts';
import {
  type ApprovalRequest,
  type LiveEvent,
  type RunEvent,
  type RunResult,
  showsFailure,
} from '../protocol/index.ts';

const MAX_REPEATED_LENGTH = 60;

// The words in which every front end tells a person about calls, consent and the end of a run.

export type Tone = 'plain' | 'dim' | 'good' | 'warning' | 'error';

export type EventOf<Type extends RunEvent['type']> = Extract<RunEvent, { type: Type }>;

const BAR_WIDTH = 24;

export function progressBar({
  label,
  doneBytes,
  totalBytes,
  detail,
}: Extract<LiveEvent, { type: 'progress' }>): string {
  const share = totalBytes > 0 ? doneBytes / totalBytes : 1;
  const filled = '█'.repeat(Math.floor(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
  return `${label} ${filled} ${Math.floor(share * 100)}%${detail ? `, ${detail}` : ` of ${formatBytes(totalBytes)}`}`;
}

/** A stored goal as the person typed it. */
export const describeGoal = (goal: string): string =>
  pipedIn(goal) ? `${ownWords(goal)}\n(with attached input)` : goal;

export const DISCARDED = 'That reply broke off, and does not count.';

const OBJECTIONS: ReadonlyMap<string, string> = new Map([
  ['checks', 'a test or a check fails'],
  ['originals', 'a protected test was changed'],
  ['evidence', 'no test shows that the change works'],
  ['citations', 'a citation does not hold'],
  ['output schema', 'the answer does not fit the output schema'],
]);

/** An objection's own words are meant for the model. */
export const describeObjection = ({ by }: { by: string }): string =>
  `Sent back: ${OBJECTIONS.get(by) ?? `${oneLine(by, 60)} objects to the answer`}.`;

/** Said once as verification starts, where nothing can be taken back. */
export const VERIFYING = 'Verifying…';

export const describeCompaction = ({ before, after }: { before: number; after: number }): string =>
  `Compacted from about ${formatCount(before)} tokens to ${formatCount(after)}.`;

/** A hold's own words are meant for the model. */
export const HELD = 'Held back once, so that the model checks what this acts on.';

/** To a person, a command that ran and exited with an error has failed too. */
export const hasFailed = ({ outcome, evidence }: EventOf<'tool.finished'>): boolean =>
  outcome === 'failed' || showsFailure(evidence);

export const fieldsOf = (input: unknown): Table => (isTable(input) ? input : { input });

/** Every argument in full, with texts as they are, since that is what would run. */
export const describeArguments = (input: unknown): string[] =>
  Object.entries(fieldsOf(input)).flatMap(([name, value]) => {
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    if (text === undefined) return [];
    return text.includes('\n') ? `${name}:\n${text.replace(/^/gm, '│ ')}` : `${name}: ${text}`;
  });

/** Asked from inside a run, but by Heddle itself, for the local model's files. */
const isDownload = ({ command }: ApprovalRequest): boolean => command === 'download';

/** Whether a request's summary says all of it, as does the plan of an undo that a person has asked for. */
export const speaksForItself = (request: ApprovalRequest): boolean =>
  isDownload(request) ||
  (request.caller === 'cli' && request.permissions.every((permission) => permission === 'write'));

/** Only consent to a model's call can be kept as a rule. */
export const isByModel = (request: ApprovalRequest): boolean => request.caller === 'model' && !isDownload(request);

/** Any other run's best attempt is only what the person has just watched. */
export const isWorthShowing = ({ stop }: RunResult): boolean => stop === 'answered' || stop === 'budget_exhausted';

function nextSteps({ stop, cause }: RunResult): [string, Tone][] {
  if (stop === 'answered') return [];
  if (stop === 'cancelled')
    return [['Interrupted. The work so far is kept: say what to do next, or /continue.', 'warning']];
  if (stop === 'waiting') return [['The question is left open. /continue asks it again.', 'dim']];
  const raise = cause?.limit === undefined ? '' : ` --${cause.code.replace('_', '-')} ${cause.limit * 2}`;
  return [
    [cause?.message ?? 'The run failed.', 'error'],
    [`To go on: /continue${raise}`, 'dim'],
  ];
}

/** The verdict and its receipt, if a person should see them. */
export function describeVerdict(result: RunResult): Row[] {
  if (!isWorthShowing(result) || !showsVerdict(result)) return [];
  const { verdict, receipt, files, requireVerified } = result;
  // A conversation's checks run after a question too, which they do not make into work.
  const isQuestion =
    verdict === 'unchecked' &&
    files.length + receipt.criteria.length === 0 &&
    !requireVerified &&
    !receipt.dispute &&
    receipt.checks.every(({ passed }) => passed);
  // The agent's dispute is a line of its answer, which is just above.
  const isRepeated = ({ text }: Row) => text === receipt.dispute && result.answer.includes(text);
  return (isQuestion ? receiptRows(receipt) : verdictRows(result)).map((row) =>
    isRepeated(row) ? { ...row, text: oneLine(row.text, MAX_REPEATED_LENGTH) } : row,
  );
}

/** What follows a run's answer and receipt. */
export function describeEnding(result: RunResult, { withNextSteps = true } = {}): [text: string, tone: Tone][] {
  const { files } = result;
  const lines: ([string, Tone] | false)[] = [
    files.length > 0 && [`Changed ${oneLine(files.join(', '), 300)}. /diff shows it, and /undo takes it back.`, 'dim'],
  ];
  return [...lines.filter((line) => !!line), ...(withNextSteps ? nextSteps(result) : [])];
}
