import { oneLine } from './clip.ts';
import { formatCost, formatCount, plural } from './format.ts';

/** A tool call in one line: its name, its first argument, then the others by name. */
export function describeCall(name: string, input: unknown): string {
  if (typeof input !== 'object' || input === null) return oneLine(`${name} ${String(input)}`, 110);
  const parts = Object.entries(input).map(([key, value], index) =>
    index === 0 && typeof value === 'string' ? oneLine(value, 70) : `${key}=${oneLine(JSON.stringify(value), 32)}`,
  );
  return oneLine([name, ...parts].join(' '), 110);
}

export function describeUsage(usage: {
  modelCalls: number;
  inputTokens: number;
  outputTokens: number;
  costUsd: number | null;
}): string {
  const tokens = `${formatCount(usage.inputTokens)} tokens in, ${formatCount(usage.outputTokens)} out`;
  return `${plural(usage.modelCalls, 'model call')}, ${tokens}${usage.costUsd ? `, ${formatCost(usage.costUsd)}` : ''}`;
}

export function describeQuestion({ text, choices }: { text: string; choices: readonly string[] }): string {
  return [text, ...choices.map((choice, index) => `  ${index + 1}. ${choice}`)].join('\n');
}

export const describeRevision = ({ repository, commit }: { repository: string; commit: string }): string =>
  `${commit.slice(0, 10)} of ${repository}`;

/** The way past a limit, in the command line's terms. `code` is that of the run's cause. */
export const adviceToRaise = (code: string): string => `To go on, resume it with a higher --${code.replace('_', '-')}.`;

export const withoutAdvice = ({ code, message }: { code: string; message: string }): string =>
  message.replace(` ${adviceToRaise(code)}`, '');
