import type { Context } from '../../kernel/index.ts';
import { notice } from '../../protocol/index.ts';
import { ModelError } from '../provider.ts';

export const IDLE_SECONDS = 300;
const THINKING_SECONDS = 1800;

interface StallWatch extends Disposable {
  /** The reply has moved on. `isWriting` if that was with words of its answer, which no held-back call can follow. */
  progress(isWriting: boolean): void;
}

/**
 * Gives up on a reply that has stopped. A model that thinks, or composes a call that its vendor holds back, sends
 * nothing at all or only keep-alives, as a stuck one does. So only silence in the middle of its words is soon a stall.
 * A peer that has vanished is noticed sooner than either, by TCP's own probes.
 */
export function watchForStall(
  id: string,
  chosenSeconds: number | undefined,
  onStall: (error: ModelError) => void,
  ctx: Context,
): StallWatch {
  const seconds = chosenSeconds ?? IDLE_SECONDS;
  let silentSeconds = 0;
  let mayBeThinking = true;
  let timer: NodeJS.Timeout;
  function check(): void {
    silentSeconds += seconds;
    if (!mayBeThinking || silentSeconds >= (chosenSeconds ?? THINKING_SECONDS)) {
      const advice = 'To wait longer, set idle_seconds in [models].';
      onStall(new ModelError('unavailable', `${id} sent nothing for ${silentSeconds} s. ${advice}`));
      return;
    }
    const limit = `Waiting up to ${THINKING_SECONDS / 60}.`;
    ctx.emit(notice(`${id} has sent nothing for ${silentSeconds / 60} minutes, and may be thinking. ${limit}`));
    timer = setTimeout(check, seconds * 1000);
  }
  timer = setTimeout(check, seconds * 1000);
  return {
    progress(isWriting) {
      silentSeconds = 0;
      mayBeThinking = !isWriting;
      timer.refresh();
    },
    [Symbol.dispose]: () => clearTimeout(timer),
  };
}
