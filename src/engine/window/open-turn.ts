import { frontEndOf, messageOf } from '../../kernel/index.ts';
import { clip } from '../../lib/clip.ts';
import { textsOf, warning } from '../../protocol/index.ts';
import { hooksOf } from '../hooks.ts';
import type { ActiveRun } from '../run.ts';
import { toMessages } from './entries.ts';
import { makeRoom, measure } from './room.ts';
import { BYTES_A_TOKEN } from './size.ts';

const SHARE_OF_ROOM = 0.04;
const LENGTHS = { least: 800, most: 6000 };

/** Opens a new turn: makes room for it, then lets each hook add to its goal. */
export async function openTurn(run: ActiveRun): Promise<void> {
  const { log, ctx, conversation } = run;
  const measured = await measure(run);
  await makeRoom(measured, run);
  const messages = (await conversation.messages()).flatMap(toMessages);
  const room = Math.floor(
    Math.min(LENGTHS.most, Math.max(LENGTHS.least, SHARE_OF_ROOM * measured.room * BYTES_A_TOKEN)),
  );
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
