import { parseJson } from '../lib/json.ts';
import { describeCall, describeQuestion } from '../lib/run.ts';
import { type Criterion, callsOf, type RunResult, roundCost } from '../protocol/index.ts';
import type { Finishing } from './hooks.ts';
import { type Ending, inputOf, openQuestion, type RunState } from './state.ts';

const MAX_LISTED = 10;

export const successfulCalls = ({ messages }: RunState): Finishing['calls'] =>
  messages.flatMap((message) =>
    message.role === 'user'
      ? []
      : callsOf(message.parts).flatMap((call, index) => {
          const result = message.results?.[index];
          return result?.failed === false ? { name: call.name, input: inputOf(call), observation: result.text } : [];
        }),
  );

/** What there is to show for a run whose model has worked but not yet spoken. */
function workSoFar(state: RunState): string {
  const done = successfulCalls(state);
  if (done.length === 0) return '';
  const lines = done.slice(-MAX_LISTED).map((call) => `- ${describeCall(call.name, call.input)}`);
  const earlier = done.length > MAX_LISTED ? [`- (${done.length - MAX_LISTED} earlier calls)`] : [];
  return ['No answer was reached. The work so far:', ...earlier, ...lines].join('\n');
}

/** The run's answer, or failing that its question, its last words or a list of what it did. */
export function bestAttempt(state: RunState): string {
  const question = openQuestion(state)?.question;
  if (question && !state.attempt.isAnswer) {
    return [state.attempt.text, describeQuestion(question)].filter(Boolean).join('\n\n');
  }
  return (state.attempt.reviewed?.answer ?? state.attempt.text) || workSoFar(state);
}

/** Some criteria, with no finding on any. */
export const unjudged = (texts: readonly string[]): Criterion[] =>
  texts.map((text) => ({ text, status: 'unproven', reason: '', steps: [] }));

/** A run that stopped before its work was assessed has its criteria, and no proof of them. */
function verdictOf(state: RunState): Pick<RunResult, 'verdict' | 'receipt'> {
  const { assessment, terms, stopped } = state;
  if (assessment) return { verdict: assessment.verdict, receipt: assessment.receipt };
  const answered = terms.verify ? 'There was nothing to verify.' : 'Verification was off.';
  const reason = stopped?.stop === 'answered' ? answered : 'The run has not come to an answer.';
  return {
    verdict: 'unchecked',
    receipt: { reason, criteria: unjudged(state.plan?.criteria ?? []), checks: [], commands: [], altered: [] },
  };
}

export function usageOf({ spending }: RunState): RunResult['usage'] {
  const { modelCalls, inputTokens, outputTokens, costUsd, priced } = spending;
  return { modelCalls, inputTokens, outputTokens, costUsd: priced === 'all' ? roundCost(costUsd) : null };
}

/** A run with a schema is answered only once its answer has been checked against that. */
const outputOf = (state: RunState, stop: Ending['stop'] | undefined) =>
  state.terms.outputSchema && { output: stop === 'answered' ? (parseJson(bestAttempt(state)) ?? null) : null };

/** What a run has come to so far, whether or not it has stopped. */
export const summaryOf = (state: RunState) => ({
  answer: bestAttempt(state),
  ...outputOf(state, state.stopped?.stop),
  ...verdictOf(state),
  citations: state.attempt.reviewed?.citations ?? [],
  cause: state.stopped?.cause ?? null,
  question: openQuestion(state)?.question ?? null,
  files: state.files,
  usage: usageOf(state),
});

/** The result of a run that stopped at the entry `seq`. */
export function resultOf(run: { runId: string; seq: number }, state: RunState, { stop, cause }: Ending): RunResult {
  const citations = state.attempt.reviewed?.citations;
  return {
    type: 'result',
    ...run,
    sessionId: state.start.sessionId,
    stop,
    answer: bestAttempt(state),
    ...outputOf(state, stop),
    ...verdictOf(state),
    ...(state.terms.requireVerified && { requireVerified: true }),
    ...(citations && { citations }),
    cause: cause ?? null,
    question: (stop === 'waiting' && openQuestion(state)?.question) || null,
    files: state.files,
    traceId: state.terms.span?.traceId ?? null,
    usage: usageOf(state),
  };
}
