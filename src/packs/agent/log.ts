import type { Journal, JournalEntry, JournalEvent, Lease, LiveEvent, RunEvent } from '../../contracts/index.ts';
import { project } from './projection.ts';
import { apply, type RunState } from './state.ts';

interface Options {
  readonly journal: Journal;
  readonly lease: Lease;
  readonly state: RunState;
  readonly seq: number;
  publish(event: RunEvent): void;
}

/**
 * A run's state and its journal, kept in step. Events take effect at once and are stored by `flush`, which
 * comes before anything that acts outside the process. So a step costs two writes to disk, not one for each event.
 */
export class RunLog {
  readonly #options: Options;
  #state: RunState;
  #seq: number;
  #storedSeq: number;
  #unstored: { entry: JournalEntry; state: RunState }[] = [];
  #flushing: Promise<unknown> = Promise.resolve();

  constructor(options: Options) {
    this.#options = options;
    this.#state = options.state;
    this.#seq = options.seq;
    this.#storedSeq = options.seq;
  }

  get runId(): string {
    return this.#options.lease.runId;
  }

  get state(): RunState {
    return this.#state;
  }

  get seq(): number {
    return this.#seq;
  }

  record(event: JournalEvent): void {
    this.#state = apply(this.#state, event);
    this.#unstored.push({ entry: { seq: ++this.#seq, at: Date.now(), event }, state: this.#state });
  }

  /** Stores what was recorded, then shows it. If storing fails, the next flush tries those events again. */
  flush(): Promise<void> {
    const flushed = this.#flushing.then(() => this.#store());
    this.#flushing = flushed.catch(() => {});
    return flushed;
  }

  show(event: LiveEvent): void {
    this.#options.publish({ ...event, runId: this.runId, seq: this.#storedSeq });
  }

  async #store(): Promise<void> {
    const { journal, lease, publish } = this.#options;
    const entries = this.#unstored.map(({ entry }) => entry);
    if (entries.length === 0) return;
    await journal.append(lease, entries);
    for (const { entry, state } of this.#unstored.splice(0, entries.length)) {
      this.#storedSeq = entry.seq;
      const shown = project(entry.event, state);
      if (shown) publish({ ...shown, runId: this.runId, seq: entry.seq });
    }
  }
}
