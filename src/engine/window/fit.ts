import { frontEndOf, messageOf } from '../../kernel/index.ts';
import { clip } from '../../lib/clip.ts';
import { sum } from '../../lib/statistics.ts';
import { Models } from '../../models/models.ts';
import { textsOf, warning } from '../../protocol/index.ts';
import { hooksOf } from '../hooks.ts';
import { systemPromptOf } from '../instructions.ts';
import { picturesOf } from '../pictures/in-messages.ts';
import { loadOf } from '../pictures/limits.ts';
import type { ActiveRun } from '../run.ts';
import { toMessages } from './entries.ts';
import { ASSUMED_WINDOW, BYTES_PER_TOKEN, type MeasuredRequest, sizeOf, sizeOfText, sizeOfTool } from './size.ts';

// Measures the next request, and keeps it within the model's context window.

/** The rest is for the reply, and for the estimate's error. */
const FILLED_SHARE = 0.8;
/** A refusal of less than this is taken to have had another cause, and is not held against later requests. */
const MIN_WINDOW = 4000;

/** With `wasRefused`, the provider has just found this very request too long. */
export async function measure(run: ActiveRun, wasRefused = false): Promise<MeasuredRequest> {
  const { ctx, instructions, tools: box, conversation } = run;
  const models = await ctx.require(Models);
  const { id: model, contextTokens: assumed = ASSUMED_WINDOW } = await models.prepare(await run.role());
  const [inView, tools] = [await conversation.messages(), await box.offered(conversation.prefix)];
  const fixed = sizeOfText(systemPromptOf(instructions)) + sum(tools, sizeOfTool);
  const size = Math.ceil(fixed + sum(inView, sizeOf));
  const messages = await run.sight.messagesOf(inView);
  const hasTooManyPictures = loadOf(inView.flatMap(picturesOf)) > 1;

  const { density, compaction } = conversation;
  const known = compaction?.refused?.model === model && compaction.refused.assumed === assumed;
  const refused = wasRefused ? { model, assumed, tokens: Math.ceil(size * density) } : compaction?.refused;
  const learned = refused && (wasRefused || (known && refused.tokens >= MIN_WINDOW)) ? refused.tokens : Infinity;
  const window = Math.min(assumed, learned);
  const available = (FILLED_SHARE * window) / density - fixed;
  return { messages, tools, size, fixed, available, hasTooManyPictures, refused, modelId: model, window };
}

/** Compacts if the next request would be too long, or brings words back if there is room again. True if it did either. */
export async function fitToWindow(measured: MeasuredRequest, run: ActiveRun): Promise<boolean> {
  const { size, fixed, available } = measured;
  const { compaction } = run.conversation;
  const isFull = size - fixed > available || measured.hasTooManyPictures;
  // What has just gone for a provider's refusal must stay out until a request has passed.
  const mayRestore = !run.log.state.isJustCompacted && compaction?.words.some(({ hidden }) => hidden);
  if (!isFull && !mayRestore) return false;
  const { compact, restore } = await import('./compact.ts');
  return isFull || !compaction ? compact(measured, run) : restore(compaction, measured, run);
}

const REMINDER = { share: 0.04, minLength: 800, maxLength: 6000 };

/** Opens a new turn: makes room for it, then lets each hook add to its goal. */
export async function openTurn(run: ActiveRun): Promise<void> {
  const { log, ctx, conversation } = run;
  const measured = await measure(run);
  await fitToWindow(measured, run);
  const messages = (await conversation.messages()).flatMap(toMessages);
  const { share, minLength, maxLength } = REMINDER;
  const room = Math.floor(Math.min(maxLength, Math.max(minLength, share * measured.available * BYTES_PER_TOKEN)));
  const opening = {
    goal: log.state.start.goal,
    room,
    isCompacted: conversation.compaction !== undefined,
    isInView: (text: string) => messages.some(({ parts }) => textsOf(parts).some((shown) => shown.includes(text))),
  };
  for (const text of frontEndOf(ctx).inbox?.news() ?? [])
    log.record({ type: 'noted', about: 'reminder', text: clip(text, 2 * room) });
  for (const [name, hooks] of await hooksOf(ctx)) {
    try {
      const text = await hooks.reminder?.(opening, ctx);
      if (text) log.record({ type: 'noted', about: 'reminder', text: clip(text, room) });
    } catch (error) {
      ctx.signal.throwIfAborted();
      ctx.emit(warning(`Going on without a reminder from ${name}. ${messageOf(error)}`));
    }
  }
}
