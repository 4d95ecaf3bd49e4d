import { type Run, renderPrompt } from 'heddle/pack';
import { oneLine } from '../../lib/clip.ts';
import { isCode, isTest } from './classify-files.ts';
import type { Facts } from './facts.ts';

/** What should keep the run from finishing now, if anything. Each hold fires once, and only if it can be met. */
export async function dueHold(
  { state, ctx }: Run,
  facts: Facts,
): Promise<{ by: string; objection: string } | undefined> {
  const { objections, terms } = state;
  const code = facts.changed.filter(({ shown, exists }) => exists && isCode(shown));
  if (code.length === 0) return undefined;
  const tools = (await ctx.catalogue()).map(({ name }) => name);
  const hasChecks = Boolean(terms.checks?.length);
  const hold = async (by: string, values = {}) => ({ by, objection: await renderPrompt(ctx, by, values) });

  const ranNothing = !hasChecks && !facts.fresh.some(({ evidence }) => evidence);
  if (ranNothing && !objections['hold.untested'] && tools.includes('shell'))
    return hold('hold.untested', { files: oneLine(code.map(({ shown }) => shown).join(', '), 300) });

  // The user's checks speak for code that was there before, but they cannot know of anything new.
  const built = code.some(({ shown, existed }) => !isTest(shown) && !(hasChecks && existed));
  const used =
    facts.exercises.some(({ isFresh }) => isFresh) &&
    facts.exercises.every(({ passed, isFresh }) => passed || !isFresh);
  return built && !used && !objections['hold.unused'] && tools.includes('exercise') ? hold('hold.unused') : undefined;
}
