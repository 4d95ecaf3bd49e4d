// What goes back to the agent, in place of a verdict.

import { type Check, type Review, type Run, renderPrompt } from 'heddle/pack';
import { clip, oneLine } from '../../lib/clip.ts';
import { indent } from '../../lib/format.ts';
import type { Observed } from './experiment/experiment.ts';
import { doubt, failedChecks, proofOf, weakenedChecks } from './verdict.ts';

/** How often each kind of fault goes back. */
const MAX_OBJECTIONS = { checks: 2, originals: 1, evidence: 1 } as const;
const MAX_DISPUTE_LENGTH = 500;

/** The agent's word that a check is wrong or that it cannot go on, from the line of its answer that says so. */
export function disputeIn(answer: string): string | undefined {
  const [, words] = /^[\s>*_#-]*(?:Blocked|Disputed)[*_]*:[*_\s]*(.+(?:\n.+)*)/m.exec(answer) ?? [];
  return words && oneLine(words, MAX_DISPUTE_LENGTH);
}

function describeFailure({ name, exitCode, output, tests = [], counts }: Check): string {
  const broken = tests.filter((test) => test.finding === 'regression' && test.name !== name);
  if (broken.length === 0)
    return `The check "${name}" failed${exitCode ? ` with exit code ${exitCode}` : ''}:\n${indent(output || '(no output)')}`;
  const more = (counts?.regression ?? 0) - broken.length;
  const listed = broken.map(({ name, message }) => `- ${name}${message ? `\n${indent(message, '    ')}` : ''}`);
  const details = broken.some(({ message }) => message) ? [] : [indent(output)];
  const lines = [...listed, ...(more > 0 ? [`- and ${more} more`] : []), ...details];
  return `With your change, "${name}" has failures that it did not have before:\n${clip(lines.join('\n'), 6000)}`;
}

const namesOf = (checks: readonly Check[]) =>
  checks
    .flatMap(({ tests = [] }) => tests.filter(({ finding }) => ['updated', 'removed', 'bypassed'].includes(finding)))
    .map(({ name }) => `- ${name}`)
    .join('\n');

/** `wantsProof` says that the user asked for code that behaves in a new way. */
export async function objectionTo(
  observed: Observed,
  { changed, wantsProof }: { changed: readonly string[]; wantsProof: boolean },
  { ctx, state }: Run,
): Promise<Review | undefined> {
  const raise = async (
    by: keyof typeof MAX_OBJECTIONS,
    prompt: string,
    values: Record<string, string>,
    more?: Review,
  ) =>
    (state.objections[by] ?? 0) < MAX_OBJECTIONS[by]
      ? { by, objection: await renderPrompt(ctx, prompt, values), ...more }
      : undefined;

  const failed = failedChecks(observed).filter(({ kind }) => kind !== 'citations');
  if (failed.length > 0) {
    const values = { failures: failed.map(describeFailure).join('\n'), changed: changed.join(', ') };
    // Words cannot make a check pass, and a small model would only say the same again.
    return raise('checks', 'verify.failed', values, { mustCall: true });
  }
  const weakened = weakenedChecks(observed);
  if (weakened.length > 0)
    return raise('originals', 'verify.weakened', {
      files: observed.protectedFiles?.join(', ') ?? '',
      failures: namesOf(weakened),
    });

  const { subject, checks, refusal } = observed;
  if (!wantsProof || subject !== 'code' || refusal || doubt(observed) || proofOf(observed)) return undefined;
  const canExercise = (await ctx.catalogue()).some(({ name }) => name === 'exercise');
  const tried = checks.map(({ name }) => `"${oneLine(name, 80)}"`).join(', ');
  return canExercise ? raise('evidence', 'verify.unproven', { tried }, { load: 'exercise' }) : undefined;
}
