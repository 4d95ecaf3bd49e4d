import { type Context, type MessageInput, Models, OutputLimit, renderPrompt } from 'heddle/pack';
import * as z from 'zod';
import { clip, oneLine } from '../../lib/clip.ts';
import { type Looks, withPlainLooks } from './looks/criteria.ts';

const MAX_CRITERIA = 5;
const MAX_CRITERION_LENGTH = 400;
const MAX_EARLIER = 10;

const plan = z.object({
  intent: z.enum(['change', 'refactor', 'errand']),
  criteria: z.array(z.string().meta({ ifLocal: { maxLength: 200 } })).meta({ ifLocal: { maxItems: 3 } }),
  looks: z.preprocess(
    (given) => given ?? [],
    z
      .array(z.object({ criterion: z.int(), like: z.preprocess((given) => given ?? [], z.array(z.string())) }))
      .meta({ ifLocal: { maxItems: 3 } }),
  ),
});

export interface Plan extends Readonly<Omit<z.output<typeof plan>, 'looks'>> {
  readonly looks: Looks;
  /** The request corrects what the turn before it did. */
  readonly corrects?: boolean;
}

/** What was said before the request, without the calls between. */
export type Said = readonly { readonly role: 'user' | 'assistant'; readonly text: string }[];

/** The last things that were said, after what the user said before them. */
function lastSaid(spoken: Said, room: number): MessageInput[] {
  // The first message may be all of the words from before a compaction, so it always counts as an older one.
  const split = Math.max(1, spoken.length - MAX_EARLIER);
  const older = spoken.slice(0, split).flatMap((message) => (message.role === 'user' ? message.text : []));
  const last = spoken.slice(split).map(({ role, text }) => ({ role, text: clip(text, room / MAX_EARLIER) }));
  return spoken.length > 0 ? [{ role: 'user', text: clip(older.join('\n'), room) || '…' }, ...last] : [];
}

/** The goal and what the user said after it, as one text. */
export const requestOf = (words: readonly string[], room: number): string =>
  words
    .map((text) => clip(text, room / words.length))
    .join('\n\nThe user then said, which wins over anything before it:\n');

/** One request sorts the user's words and writes their criteria. It sees nothing of the work, so the work cannot bend them. */
export async function writeCriteria(
  words: readonly string[],
  earlier: Said,
  ctx: Context,
  pictures: readonly string[] = [],
): Promise<Plan> {
  const room = Math.max(2000, ctx.bound(OutputLimit) ?? 0);
  const corrects = z.preprocess((given) => given === true, z.boolean());
  const { value } = await (await ctx.require(Models)).structured<Plan>('plan', {
    system: await renderPrompt(ctx, 'plan.system', { followUp: earlier.length > 0 ? 'yes' : '' }),
    messages: [
      ...lastSaid(earlier, room),
      {
        role: 'user',
        text: await renderPrompt(ctx, 'plan.request', { goal: requestOf(words, room), pictures: pictures.join(', ') }),
      },
    ],
    schema: earlier.length > 0 ? plan.extend({ corrects }) : plan,
  });
  const written = [...new Set(value.criteria.map((text) => oneLine(text, MAX_CRITERION_LENGTH)).filter(Boolean))];
  const whole = `The request is met: ${oneLine(words.join(' Then: '), MAX_CRITERION_LENGTH)}`;
  const criteria = written.length > 0 ? written.slice(0, MAX_CRITERIA) : [whole];
  // Repeats have been left out, so the numbers may have changed.
  const marked = value.looks.map(({ criterion, like }) => ({
    criterion: criteria.indexOf(oneLine(value.criteria[criterion - 1] ?? '', MAX_CRITERION_LENGTH)) + 1,
    like: like.map((name) => oneLine(name, 300)).filter(Boolean),
  }));
  return { ...value, criteria, looks: withPlainLooks(criteria, marked, pictures) };
}
