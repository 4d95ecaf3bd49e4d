import { bestAttempt, type Check, outputLimitOf, type Run, renderPrompt, textOf } from 'heddle/pack';
import { clip, oneLine } from '../../lib/clip.ts';
import { indent, numbered } from '../../lib/format.ts';
import { describeCheck } from '../../lib/receipt.ts';
import type { Action } from './call-history.ts';
import type { Facts } from './facts.ts';

const MIN_CALL_LENGTH = 300;
const MAX_CALL_LENGTH = 4000;

/** The last calls that fit, each with an even share of the room. */
function describeActions(actions: readonly Action[], room: number): string {
  const shown = actions.slice(-Math.floor(room / MIN_CALL_LENGTH));
  const share = Math.min(MAX_CALL_LENGTH, room / shown.length);
  const lines = shown.map(({ step, name, input, observation }) => {
    const call = oneLine(JSON.stringify(input), share / 2);
    // Indented, so that nothing in a result can pass for a step.
    return `Step ${step}: ${name} ${call}\n${indent(clip(observation, share - call.length), '    ')}`;
  });
  const left = actions.length - shown.length;
  return (
    [left > 0 && `(${left} earlier calls are left out.)`, ...lines].filter(Boolean).join('\n') || 'No tool was called.'
  );
}

/** All that the judge is told. It has none of the agent's reasoning. */
export function judgeInputFor(run: Run, facts: Facts, checks: readonly Check[]): Promise<string> {
  const { ctx } = run;
  const { messages, plan, steps } = run.state;
  const said = messages.flatMap((message) => (message.role === 'user' && !message.note ? textOf(message.parts) : []));
  const room = Math.max(2000, outputLimitOf(ctx));
  const names = (files: Facts['changed']) => oneLine(files.map(({ shown }) => shown).join(', '), room / 10) || 'none';
  const ran = checks.filter(({ kind }) => kind !== 'exercise');
  const lines = [
    ...ran.map((check) => `At step ${steps}, on the final files, Heddle ran: ${describeCheck(check)}`),
    `Files changed: ${names(facts.changed)}`,
    facts.altered.length > 0 && `Tests and check files that the agent changed: ${names(facts.altered)}`,
    facts.changed.length > 0 &&
      `Steps since the last change: ${[...new Set(facts.fresh.map(({ step }) => step))].join(', ') || 'none'}`,
  ];
  return renderPrompt(ctx, 'judge.case', {
    goal: clip(said.join('\n\nThe user then said, which wins over any criterion that it contradicts:\n'), room / 4),
    steps: describeActions(facts.actions, room),
    answerStep: String(steps),
    answer: indent(clip(bestAttempt(run.state), room / 4), '    '),
    facts: lines.filter(Boolean).join('\n'),
    criteria: numbered(plan?.criteria ?? []),
  });
}
