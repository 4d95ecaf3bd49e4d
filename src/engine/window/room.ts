import { Models } from '../../models/roles.ts';
import type { Compaction, Message, ToolSpec } from '../../protocol/index.ts';
import { systemPromptOf } from '../instructions.ts';
import type { ActiveRun } from '../run.ts';
import { toMessages } from './entries.ts';
import { sizeOf, sizeOfText, sizeOfTool, sum } from './size.ts';

/** For a model whose window is not known. If it is smaller, the provider's refusal says so. */
export const ASSUMED_WINDOW = 256_000;
/** The rest is for the reply, and for the estimate's error. */
const FILLED_SHARE = 0.8;
/** A refusal of less than this is taken to have had another cause, and is not held against later requests. */
const SMALLEST_WINDOW = 4000;

/** The next request, and how it stands against the window. Sizes are by estimate. */
export interface Measured {
  readonly messages: readonly Message[];
  readonly tools: readonly ToolSpec[];
  readonly size: number;
  /** Of the system prompt and the tools. */
  readonly fixed: number;
  /** What the messages may take. */
  readonly room: number;
  readonly refused: Compaction['refused'];
  readonly model: string;
  /** As far as is known, in the provider's tokens. */
  readonly window: number;
}

/** With `wasRefused`, the provider has just found this very request too long. */
export async function measure(run: ActiveRun, wasRefused = false): Promise<Measured> {
  const { ctx, instructions, tools: box, conversation } = run;
  const models = await ctx.require(Models);
  const { id: model, contextTokens: assumed = ASSUMED_WINDOW } = await models.prepare((await box.mode()).role);
  const [inView, tools] = [await conversation.messages(), await box.offered(conversation.brief)];
  const fixed = sizeOfText(systemPromptOf(instructions)) + sum(tools, sizeOfTool);
  const size = Math.ceil(fixed + sum(inView, sizeOf));
  const messages = inView.flatMap(toMessages);

  const { density, compaction } = conversation;
  const known = compaction?.refused?.model === model && compaction.refused.assumed === assumed;
  const refused = wasRefused ? { model, assumed, tokens: Math.ceil(size * density) } : compaction?.refused;
  const learned = refused && (wasRefused || (known && refused.tokens >= SMALLEST_WINDOW)) ? refused.tokens : Infinity;
  const window = Math.min(assumed, learned);
  return { messages, tools, size, fixed, room: (FILLED_SHARE * window) / density - fixed, refused, model, window };
}

/** Compacts if the next request would be too long, or brings words back if there is room again. True if it did either. */
export async function makeRoom(measured: Measured, run: ActiveRun): Promise<boolean> {
  const { size, fixed, room } = measured;
  const { compaction } = run.conversation;
  const isFull = size - fixed > room;
  // What has just gone for a provider's refusal must stay out until a request has passed.
  const mayRestore = !run.log.state.isJustCompacted && compaction?.words.some(({ hidden }) => hidden);
  if (!isFull && !mayRestore) return false;
  const { compact, restore } = await import('./compact.ts');
  return isFull || !compaction ? compact(measured, run) : restore(compaction, measured, run);
}
