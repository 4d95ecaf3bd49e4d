import { HeddleError } from '../kernel/index.ts';
import type { JournalEntry, Stop } from '../protocol/index.ts';
import type { Holder } from './holder.ts';

// What every store of journals does alike.

export function startOf(entries: readonly JournalEntry[]) {
  const event = entries[0]?.event;
  if (event?.type !== 'run.started')
    throw new HeddleError('store_failed', "This run's journal has lost its beginning.");
  return event;
}

/** How a run stands after these entries: stopped, going (null), or as it stood before them (undefined). */
export function stopAfter(entries: readonly JournalEntry[]): Stop | null | undefined {
  const { event } = entries.findLast(({ event }) => event.type === 'run.stopped' || event.type === 'run.resumed') ?? {};
  return event && (event.type === 'run.stopped' ? event.stop : null);
}

export const leaseLost = (runId: string): HeddleError =>
  new HeddleError('lease_lost', `Another process has taken over run ${runId}.`);

export function runBusy(runId: string, holder: Holder, self: Holder): HeddleError {
  const where = holder.machine === self.machine ? '' : ` on ${holder.machine.split(' ')[0]}`;
  const advice = `Wait for it, or stop it with: heddle runs cancel ${runId}`;
  return new HeddleError('run_busy', `Run ${runId} is being driven by process ${holder.pid}${where}. ${advice}`);
}

/** `holder` is the session that has the id of the one being imported, or of one of its runs. */
export function alreadyImported(sessionId: string, holder: string): HeddleError {
  const problem =
    holder === sessionId
      ? `There is already a session ${sessionId}, with other contents`
      : `This was already imported, as session ${holder}`;
  const advice = `To replace that one, first run: heddle sessions delete ${holder}`;
  return new HeddleError('invalid_input', `${problem}. Nothing was imported. ${advice}`);
}
