// What goes back to the agent, in place of a verdict.

import { type Check, type Review, type Run, renderPrompt } from 'heddle/pack';
import { clip, oneLine } from '../../lib/clip.ts';
import { indent } from '../../lib/format.ts';
import type { Action } from './call-history.ts';
import type { Observed } from './experiment/experiment.ts';
import { lateScreenshots, viewsOf } from './looks/criteria.ts';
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

/** The criteria about looks for which the agent has not so much as tried to get a picture. */
function unseenLooks({ checks }: Observed, actions: readonly Action[], plan: Run['state']['plan']) {
  const [views, screenshots] = [viewsOf(checks), lateScreenshots(actions)];
  const hasTried = actions.some(
    ({ name, input }) => name === 'exercise' && /"looksLike":"/.test(JSON.stringify(input)),
  );
  if (hasTried || screenshots.some(({ isDesktop }) => isDesktop)) return undefined;
  const unseen = plan?.looks?.filter(({ like }) => like.length > 0 || views.length + screenshots.length === 0) ?? [];
  if (unseen.length === 0) return undefined;
  return {
    criteria: unseen.map(({ criterion }) => `- ${plan?.criteria[criterion - 1]}`).join('\n'),
    like: [...new Set(unseen.flatMap(({ like }) => like))].join(', '),
  };
}

/** `wantsProof` says that the user asked for code that behaves in a new way. */
export async function objectionTo(
  observed: Observed,
  { changed, wantsProof, actions }: { changed: readonly string[]; wantsProof: boolean; actions: readonly Action[] },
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
  if (!wantsProof || refusal || doubt(observed)) return undefined;
  const unseen = unseenLooks(observed, actions, state.plan);
  // An exercise on a running server has shown all that it can.
  const isShown = subject !== 'code' || proofOf(observed) || checks.some(({ live }) => live);
  if (!unseen && isShown) return undefined;
  if (!(await ctx.catalogue()).some(({ name }) => name === 'exercise')) return undefined;
  if (unseen) return raise('evidence', 'verify.unseen', unseen, { load: 'exercise' });
  const tried = checks.map(({ name }) => `"${oneLine(name, 80)}"`).join(', ');
  return raise('evidence', 'verify.unproven', { tried }, { load: 'exercise' });
}
