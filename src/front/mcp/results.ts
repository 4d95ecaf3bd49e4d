import type { CallToolResult } from '@modelcontextprotocol/server';
import { type Command, isTable, messageOf, observeValue } from '../../kernel/index.ts';
import { clip, oneLine } from '../../lib/clip.ts';
import { lineOf, receiptRows, showsVerdict } from '../../lib/receipt.ts';
import { describeQuestion, withoutAdvice } from '../../lib/run.ts';
import type { Outcome, RunResult } from '../../protocol/index.ts';
import { DEFAULT_OUTPUT_LIMIT } from '../../workspace/output.ts';
import { exitCodeOf } from '../cli/explain.ts';

const LIMITS: Readonly<Record<string, string>> = {
  max_steps: 'maxSteps',
  max_calls: 'maxCalls',
  max_cost: 'maxCost',
  timeout: 'timeout',
};

/** A client has no flags, so this stands in place of a cause's own advice. */
function nextStep({ runId, seq, sessionId, stop, cause }: RunResult): string {
  const resume = (more = '') => `call resume with {"run": "${runId}"${more}}`;
  if (stop === 'answered') return `To follow it up, call run with "session": ${JSON.stringify(sessionId)}.`;
  if (stop === 'waiting') return `To answer, ${resume(`, "seq": ${seq}, "answer": "…"`)}.`;
  const limit = stop === 'budget_exhausted' && LIMITS[cause?.code ?? ''];
  return `To go on, ${resume()}${limit ? ` and a higher "${limit}", if the server allows one` : ''}.`;
}

/** A run's result as another agent reads it. */
function describeRun(result: RunResult): string {
  const { runId, stop, answer, verdict, receipt, cause, question, files } = result;
  const asking = question && !answer.includes(question.text) && describeQuestion(question);
  const facts = [
    `Run ${runId}: ${stop.replace('_', ' ')}.${cause ? ` ${withoutAdvice(cause)}` : ''}`,
    ...(showsVerdict(result) || files.length > 0
      ? [`Verdict: ${verdict}. ${receipt.reason}`, ...receiptRows(receipt).map(lineOf)]
      : []),
    `Changed files: ${oneLine(files.join(', '), 2000) || 'none'}`,
    nextStep(result),
  ];
  return [answer, asking, facts.join('\n')].filter(Boolean).join('\n\n');
}

/** As JSON, the same passages take more room than as text. */
const MAX_STRUCTURED = 2 * DEFAULT_OUTPUT_LIMIT;
const MAX_ANSWER_LENGTH = 20_000;

export const isRun = ({ name }: Command): boolean => name === 'run' || name === 'resume';

interface Call {
  readonly command?: Command;
  readonly input?: object;
  readonly warnings?: Iterable<string>;
}

interface Shown {
  readonly text: string;
  readonly value: unknown;
  readonly isError: boolean;
}

function show(outcome: Outcome, { command, input }: Call): Shown {
  if (outcome.kind !== 'produced') return { text: outcome.reason, value: outcome, isError: outcome.kind === 'failed' };
  const { value } = outcome;
  if (command && isRun(command)) {
    const whole = value as RunResult;
    const result = { ...whole, answer: clip(whole.answer, MAX_ANSWER_LENGTH) };
    const isError = result.stop !== 'waiting' && exitCodeOf(outcome, command, input) !== 0;
    return { text: describeRun(result), value: result, isError };
  }
  const isError = command?.name === 'verify' && exitCodeOf(outcome, command, input) !== 0;
  return { text: observeValue(command, value), value, isError };
}

function bounded({ text, value, isError }: Shown, { warnings = [] }: Call): CallToolResult {
  const unsaid = [...warnings].filter((note) => !text.includes(note)).map((note) => oneLine(note, 500));
  // Some clients show their model the structured result alone.
  const noted = unsaid.length > 0 && isTable(value) ? { warnings: unsaid, ...value } : value;
  const json = JSON.stringify(noted);
  const fits = (json?.length ?? 0) <= MAX_STRUCTURED;
  const notes = unsaid.map((note) => `Warning: ${note}`);
  const whole = [text, ...notes, ...(fits ? [] : ['The structured result is too large, and was left out.'])];
  return {
    content: [{ type: 'text', text: clip(whole.join('\n\n'), DEFAULT_OUTPUT_LIMIT).toWellFormed() }],
    ...(json && fits && { structuredContent: JSON.parse(json) }),
    isError,
  };
}

/** An outcome as text for a model, and as a value for a program. */
export function toResult(outcome: Outcome, call: Call = {}): CallToolResult {
  try {
    return bounded(show(outcome, call), call);
  } catch (error) {
    // As a failure, it would invite the client to do the same thing again.
    const text = `The call succeeded, but its result cannot be shown: ${messageOf(error)}`;
    return bounded({ text, value: undefined, isError: false }, call);
  }
}
