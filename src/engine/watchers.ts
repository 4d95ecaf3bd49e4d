import { setTimeout as sleep } from 'node:timers/promises';
import { type Context, messageOf } from '../kernel/index.ts';
import { type LiveEvent, type RunEvent, warning } from '../protocol/index.ts';
import { Watcher } from './hooks.ts';

/** How long the end of a run waits for watchers that are still at work. */
const WAIT_SECONDS = 5;

/** Each watcher gets the events in order, as copies, and one at a time. Its first failure is a warning. */
export function watchersOf(ctx: Context, warn: (event: LiveEvent) => void) {
  const queues = new Map(ctx.names(Watcher).map((name) => [name, Promise.resolve<unknown>(undefined)]));
  const reported = new Set<string>();
  let isEnding = false;

  function report(name: string, problem: string): void {
    if (reported.has(name)) return;
    reported.add(name);
    warn(warning(`The watcher "${name}" ${problem}`));
  }

  function tell(event: RunEvent): void {
    if (isEnding) return;
    for (const [name, queue] of queues) {
      const copy = structuredClone(event);
      const told = queue.then(async () => (await ctx.require(Watcher, name))(copy, ctx));
      queues.set(
        name,
        told.catch((error) => report(name, `failed: ${messageOf(error)}`)),
      );
    }
  }

  /** Gives them the last event, and waits a while for them to have done with it. */
  async function finish(result: RunEvent): Promise<void> {
    tell(result);
    isEnding = true;
    const busy = new Set(queues.keys());
    const settled = new AbortController();
    await Promise.race([
      Promise.all(Array.from(queues, ([name, queue]) => queue.then(() => busy.delete(name)))),
      sleep(WAIT_SECONDS * 1000, undefined, { signal: settled.signal }),
    ]);
    settled.abort();
    for (const name of busy) report(name, `was still at work ${WAIT_SECONDS} s after the run, and may miss its end.`);
  }

  return { tell, finish };
}
