import { type Context, Models, renderPrompt } from 'heddle/pack';
import * as z from 'zod';
import { clip, oneLine } from '../../../../lib/clip.ts';
import { type Lesson, LONGEST_TEXT, LONGEST_TOPIC } from '../lesson.ts';
import { describeEpisode, type Episode } from './episodes.ts';

/** In characters. Together they fit 8,000 tokens even at a token to a character, and more would teach no more. */
const GOAL_ROOM = 1500;
const EPISODES_ROOM = 4000;

const schema = z.object({
  lessons: z.array(z.object({ text: z.string(), topic: z.string() })).meta({ localMaxItems: 1 }),
});

const tidy = (text: string) =>
  text
    .toWellFormed()
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();

export async function distil(
  goal: string,
  episodes: readonly Episode[],
  ctx: Context,
): Promise<Pick<Lesson, 'topic' | 'text'>[]> {
  let shown = '';
  for (const told of new Set(episodes.map(describeEpisode)))
    if (shown.length + told.length < EPISODES_ROOM) shown += `${told}\n\n`;
  const request = await renderPrompt(ctx, 'lessons.request', { goal: clip(goal, GOAL_ROOM), episodes: shown.trim() });
  const { value } = await (await ctx.require(Models)).structured('fast', {
    system: await renderPrompt(ctx, 'lessons.system'),
    messages: [{ role: 'user', text: request }],
    schema,
  });
  // One that is too long is dropped, because cutting it could change what it says.
  return value.lessons
    .map(({ topic, text }) => ({ topic: oneLine(tidy(topic), LONGEST_TOPIC), text: tidy(text) }))
    .filter(({ text }) => text && text.length <= LONGEST_TEXT);
}
