import { type ChatRole, type Context, type MessageInput, Models, notice, toFailure } from 'heddle/pack';
import type * as z from 'zod';
import { clip } from '../../../lib/clip.ts';
import type { WorkflowJob } from './job.ts';
import { roomOf } from './room.ts';

const ATTEMPTS = 3;

export interface Checked {
  /** Sentences that suit the model and the user alike. */
  readonly problems: readonly string[];
  /** Of two drafts with problems, the one with less of this is kept. */
  readonly badness: number;
}

interface Piece<Draft, Result> {
  readonly key: string;
  readonly role: ChatRole;
  /** The notice for the first attempt. */
  readonly progress: string;
  readonly system: string;
  readonly request: string;
  readonly schema: z.ZodType<Draft>;
  check(draft: Draft): Result;
  retry(problems: string): Promise<string>;
}

export const bullets = (lines: readonly string[]): string => lines.map((line) => `- ${line}`).join('\n');

/** Asks for a piece until it passes its check, and gives the best draft. Each draft is stored as it comes. */
export async function revise<Draft, Result extends Checked>(
  job: WorkflowJob,
  ctx: Context,
  { key, role, progress, system, request, schema, check, retry }: Piece<Draft, Result>,
): Promise<Result> {
  const models = await ctx.require(Models);
  const ask = async (message: string, after: readonly MessageInput[]) => {
    ctx.emit(notice(message));
    const messages = [{ role: 'user', text: request } as const, ...after];
    return (await models.structured(role, { system, messages, schema })).value;
  };

  let draft = await job.once(`${key}, draft 1`, () => ask(progress, []));
  let last = check(draft);
  let best = last;
  for (let attempt = 2; attempt <= ATTEMPTS && last.problems.length > 0; attempt++) {
    const next = await job.once(`${key}, draft ${attempt}`, async () => {
      const text = clip(JSON.stringify(draft), (await roomOf(ctx, role)).draft);
      return ask(`${last.problems.join(' ')} Asking again.`, [
        { role: 'assistant', parts: [{ type: 'text', text }] },
        { role: 'user', text: await retry(bullets(last.problems)) },
      ]).catch(unlessUnusable);
    });
    if (next === null) break;
    draft = next;
    last = check(draft);
    if (last.problems.length === 0 || last.badness <= best.badness) best = last;
  }
  return best;
}

/** A revision that the model cannot give is no reason to stop, since there is a draft to keep. */
function unlessUnusable(error: unknown): null {
  if (['no_decision', 'context_overflow'].includes(toFailure(error).code)) return null;
  throw error;
}
