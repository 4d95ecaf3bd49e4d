import { type Context, type Opening, renderPrompt } from 'heddle/pack';
import { head, tail } from '../../../lib/clip.ts';
import { isCompound, termsOf, UNSPACED } from '../../../lib/terms.ts';
import { type Lesson, latestSource } from './lesson.ts';
import { readLessons } from './store.ts';

// Picks the one lesson that bears on a goal, by keyword.

/** A long goal has its request at one end, and pasted matter between. */
const GOAL_END = 500;

/** Words that goals and lessons have whatever they are about. */
const COMMON = new Set(
  termsOf(`add after again all also always any before change check code command create edit error fail failure file find
  first fix get here instead just like look make must need never new no not now one only out please project repo
  repository run see set show some tell thing try up update use want way without work workspace write`),
);

const ONE_CHARACTER = new RegExp(`^${UNSPACED}$`, 'v');

const keywordsOf = (text: string) =>
  new Set(termsOf(text).filter((term) => !COMMON.has(term) && !isCompound(term) && !ONE_CHARACTER.test(term)));

/** Zero unless the goal names the whole topic, or half of it and more of the lesson, or is largely made of its words. */
function relevance({ topic, text }: Lesson, goal: ReadonlySet<string>): number {
  const inGoal = (words: ReadonlySet<string>) => [...words].filter((word) => goal.has(word)).length;
  const named = keywordsOf(topic);
  const share = inGoal(named) / Math.max(1, named.size);
  const shared = inGoal(keywordsOf(`${topic} ${text}`));
  const isRelevant = share === 1 || (share >= 0.5 && shared >= 2) || shared >= Math.max(3, goal.size / 3);
  return isRelevant ? share + shared : 0;
}

export async function hintFor(opening: Opening, workspace: string, ctx: Context): Promise<string | undefined> {
  const goal = keywordsOf(`${head(opening.goal, GOAL_END)} ${tail(opening.goal, GOAL_END)}`);
  // The sort is stable, so of two that contradict each other the newer wins.
  const [best] = (await readLessons(workspace, ctx))
    .map((lesson) => ({ lesson, score: relevance(lesson, goal) }))
    .sort((a, b) => b.score - a.score);
  if (!best?.score || opening.isInView(best.lesson.text)) return undefined;
  const { lesson } = best;
  const hint = await renderPrompt(ctx, 'lessons.hint', { text: lesson.text, runId: latestSource(lesson).runId });
  return hint.length <= opening.room ? hint : undefined;
}
