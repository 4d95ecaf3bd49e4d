import { oneLine } from '../../lib/clip.ts';
import { receiptLines } from '../../lib/receipt.ts';
import { describeQuestion, withoutAdvice } from '../../lib/run.ts';
import type { RunResult } from '../../protocol/index.ts';

const LIMITS: Readonly<Record<string, string>> = {
  max_steps: 'maxSteps',
  max_calls: 'maxCalls',
  max_cost: 'maxCost',
  timeout: 'timeout',
};

/** A client has no flags, so this stands in place of a cause's own advice. */
function wayOn({ runId, seq, sessionId, stop, cause }: RunResult): string {
  const resume = (more = '') => `call resume with {"run": "${runId}"${more}}`;
  if (stop === 'answered') return `To follow it up, call run with "session": ${JSON.stringify(sessionId)}.`;
  if (stop === 'waiting') return `To answer, ${resume(`, "seq": ${seq}, "answer": "…"`)}.`;
  const limit = stop === 'budget_exhausted' && LIMITS[cause?.code ?? ''];
  return `To go on, ${resume()}${limit ? ` and a higher "${limit}", if the server allows one` : ''}.`;
}

/** A run's result as another agent reads it. */
export function describeRun(result: RunResult): string {
  const { runId, stop, answer, verdict, receipt, cause, question, files } = result;
  const asking = question && !answer.includes(question.text) && describeQuestion(question);
  const facts = [
    `Run ${runId}: ${stop.replace('_', ' ')}.${cause ? ` ${withoutAdvice(cause)}` : ''}`,
    `Verdict: ${verdict}. ${receipt.reason}`,
    ...receiptLines(receipt),
    `Changed files: ${oneLine(files.join(', '), 2000) || 'none'}`,
    wayOn(result),
  ];
  return [answer, asking, facts.join('\n')].filter(Boolean).join('\n\n');
}
