import type { CallToolResult } from '@modelcontextprotocol/server';
import { type Command, isTable, messageOf, observeValue } from '../../kernel/index.ts';
import { clip, oneLine } from '../../lib/clip.ts';
import type { Outcome, RunResult } from '../../protocol/index.ts';
import { DEFAULT_OUTPUT_LIMIT } from '../../workspace/output.ts';
import { exitCodeOf } from '../cli/explain.ts';
import { describeRun } from './run-result.ts';
import { isRun } from './tools.ts';

/** As JSON, the same passages take more room than as text. */
const MAX_STRUCTURED = 2 * DEFAULT_OUTPUT_LIMIT;
const LONGEST_ANSWER = 20_000;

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
    const result = { ...whole, answer: clip(whole.answer, LONGEST_ANSWER) };
    const isError = result.stop !== 'waiting' && exitCodeOf(outcome, command, input) !== 0;
    return { text: describeRun(result), value: result, isError };
  }
  const text = observeValue(command, value);
  return { text, value, isError: false };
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
