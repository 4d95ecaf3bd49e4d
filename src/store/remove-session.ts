import { Cleanup, type Context, HeddleError, requireAll } from '../kernel/index.ts';
import { isGoing } from '../protocol/index.ts';
import { Journal } from './journal.ts';

/** Deletes a session, and what packs keep of it. The journals go last, so that a delete that was cut short can be made again. */
export async function removeSession(id: string, ctx: Context): Promise<void> {
  const journal = await ctx.require(Journal);
  const runs = await journal.list({ sessionId: id });
  const running = runs.find(({ status }) => isGoing(status));
  if (running) {
    const advice = `Wait for it, or stop it with: heddle runs cancel ${running.id}`;
    throw new HeddleError(
      'run_busy',
      `Run ${running.id} of session ${id} is ${running.status === 'queued' ? 'queued' : 'being driven'}. ${advice}`,
    );
  }
  const forget = async () => {
    for (const [, cleanup] of await requireAll(ctx, Cleanup)) await cleanup.session?.({ id, runs }, ctx);
  };
  await forget();
  await journal.deleteSession(id);
  // Another process may have been indexing the journals meanwhile.
  await forget();
}
