import {
  CANCELLED_BY_COMMAND,
  type Cargo,
  type JournalEntry,
  type JournalEvent,
  type Lease,
  type Queue,
  toFailure,
} from 'heddle/pack';
import type { Site } from './site.ts';

type Ending = Extract<JournalEvent, { type: 'run.stopped' | 'run.queued' }>;

/** Whether a segment ended for the worker's own reasons, and so the run is to go on elsewhere. */
const isPassing = ({ stop, cause }: Extract<Ending, { type: 'run.stopped' }>) =>
  stop === 'cancelled' ? cause?.message !== CANCELLED_BY_COMMAND.message : cause?.code === 'store_unreachable';

/** Stores a worker's entries, each time with the changes that the run has made to its files since the last. */
export class Appender {
  /** How the segment ended, once that is stored. */
  ending: Ending | undefined;
  readonly #queue: Queue;
  readonly #site: Site;

  constructor(queue: Queue, site: Site) {
    this.#queue = queue;
    this.#site = site;
  }

  async append(lease: Lease, entries: readonly JournalEntry[]): Promise<void> {
    const last = entries.at(-1) as JournalEntry;
    if (last.event.type !== 'run.stopped') return this.#site.load((cargo) => this.#queue.append(lease, entries, cargo));
    let ending: Ending = isPassing(last.event) ? { type: 'run.queued' } : last.event;
    const store = (cargo: Cargo | undefined) =>
      this.#queue.append(lease, entries.with(-1, { ...last, event: ending }), cargo);
    try {
      await this.#site.load(store, last.event.stop === 'answered' ? 'last' : undefined);
    } catch (error) {
      const { code, reason: message } = toFailure(error);
      if (code !== 'too_large') throw error;
      ending = { type: 'run.stopped', stop: 'failed', cause: { code, message } };
      await this.#site.load(store, 'salvage');
    }
    this.ending = ending;
  }
}
