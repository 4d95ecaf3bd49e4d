import { once } from '../lib/once.ts';
import { type JournalEntry, type JournalEvent, type LiveEvent, type RunEvent, warning } from '../protocol/index.ts';
import type { Journal, Lease } from '../store/journal.ts';
import type { Secrets } from '../workspace/secrets/secrets.ts';
import { Clock } from './clock.ts';
import { apply } from './fold.ts';
import type { Trace } from './hooks.ts';
import { project } from './projection.ts';
import type { RunState } from './state.ts';

/** A changed name would no longer lead to its thing. */
const NAMES = ['type', 'place', 'cwd', 'queued', 'sessionId', 'model', 'chosenModel', 'files'];
/** What is acted on as it is stored: the model's own words, which tell it nothing new, and the user's checks and rules. */
const EXACT = ['parts', 'json', 'memory', 'checks', 'pinned'];

export function withoutSecrets<E extends JournalEvent>(event: E, secrets: Secrets): E {
  // These were hidden as they were made, and what is compared with them later must stay the same.
  if (event.type === 'delegated' || event.type === 'briefed') return event;
  const fields = Object.entries(event).map(([field, value]) => [
    field,
    NAMES.includes(field) ? value : EXACT.includes(field) ? secrets.hideKeys(value) : secrets.hideAll(value),
  ]);
  return Object.fromEntries(fields);
}

const HIDDEN_FROM_MODEL =
  'A secret in your message is hidden from the model. For commands to use it, put it in a file such as .env, and name the file.';

const saidIn = (event: JournalEvent) =>
  event.type === 'run.started' ? event.goal : event.type === 'steered' ? event.text : undefined;

/** A line such as a secret file has. The command that prints it may have only just written the file. */
const SETTING_LINE = /^(export )?\w+=/m;

interface Options {
  readonly journal: Pick<Journal, 'create' | 'append'>;
  /** In place of the journal's own. */
  readonly append?: Journal['append'];
  readonly runId: string;
  /** Undefined for a new run, whose first flush creates it. */
  readonly lease: Lease | undefined;
  readonly state: RunState;
  readonly last: Pick<JournalEntry, 'seq' | 'clock'>;
  readonly secrets: Secrets;
  readonly trace: Pick<Trace, 'observe'> | undefined;
  publish(event: RunEvent): void;
}

/**
 * A run's state and its journal, kept in step. Events take effect at once and are stored by `flush`, which
 * comes before anything that acts outside the process. So a step costs two writes, not one for each event.
 */
export class RunLog {
  readonly clock: Clock;
  readonly #options: Options;
  #lease: Lease | undefined;
  #state: RunState;
  #seq: number;
  #storedSeq: number;
  #sealed = false;
  #output: ReturnType<Secrets['stream']> | undefined;
  #draft = { text: '', discarded: '' };
  #unstored: { entry: JournalEntry; state: RunState }[] = [];
  #flushing: Promise<unknown> = Promise.resolve();

  constructor(options: Options) {
    this.clock = new Clock(options.last.clock);
    this.#options = options;
    this.#lease = options.lease;
    this.#state = options.state;
    this.#seq = options.last.seq;
    this.#storedSeq = options.last.seq;
  }

  get runId(): string {
    return this.#options.runId;
  }

  get lease(): Lease | undefined {
    return this.#lease;
  }

  get state(): RunState {
    return this.#state;
  }

  get seq(): number {
    return this.#seq;
  }

  /** The most text that has streamed toward a decision that has not come yet. */
  get draft(): string {
    const { text, discarded } = this.#draft;
    return (text.length > discarded.length ? text : discarded).trim();
  }

  /** Gives the same copy each time. */
  readonly withoutSecrets = once((value: object) => this.#options.secrets.hideAll(value)) as <T extends object>(
    value: T,
  ) => T;

  /** After a stop this does nothing, so that a tool that outlived the run cannot add to it. */
  record(raw: JournalEvent): void {
    if (this.#sealed) return;
    this.#showOutput(this.#output?.flush());
    const event = withoutSecrets(raw, this.#options.secrets);
    if (saidIn(raw) !== saidIn(event)) this.show(warning(HIDDEN_FROM_MODEL));
    const entry = { seq: ++this.#seq, at: Date.now(), clock: this.clock.ms, event };
    this.#state = apply(this.#state, event);
    this.#sealed = event.type === 'run.stopped';
    this.#unstored.push({ entry, state: this.#state });
    this.#options.trace?.observe(entry);
    if (event.type === 'decided') this.#draft = { text: '', discarded: '' };
    if (event.type === 'model.started' && this.#draft.text) {
      this.#draft = { text: '', discarded: this.draft };
      this.show({ type: 'text.discarded' });
    }
  }

  /** Stores what was recorded, then shows it. If storing fails, the next flush tries those events again. */
  flush(options = { sync: true }): Promise<void> {
    const flushed = this.#flushing.then(() => this.#store(options));
    this.#flushing = flushed.catch(() => {});
    return flushed;
  }

  show(event: LiveEvent): void {
    if (event.type === 'text.delta') this.#draft.text += event.text;
    const { secrets } = this.#options;
    if (event.type === 'output.delta') {
      if (SETTING_LINE.test(event.text)) secrets.recheck();
      this.#output ??= secrets.stream();
      this.#showOutput(this.#output.push(event.text));
    } else {
      this.#showOutput(this.#output?.flush());
      this.#publish(event);
    }
  }

  #publish(event: LiveEvent): void {
    this.#options.publish({ ...event, runId: this.#options.runId, seq: this.#storedSeq });
  }

  #showOutput(text: string | undefined): void {
    if (text) this.#publish({ type: 'output.delta', text });
  }

  async #store(options: { sync: boolean }): Promise<void> {
    const { journal, append = journal.append.bind(journal), runId, publish } = this.#options;
    const entries = this.#unstored.map(({ entry }) => entry);
    if (entries.length === 0) return;
    if (this.#lease) await append(this.#lease, entries, options);
    else this.#lease = await journal.create(runId, entries);
    for (const { entry, state } of this.#unstored.splice(0, entries.length)) {
      this.#storedSeq = entry.seq;
      const shown = project(entry.event, state);
      if (shown) publish({ ...shown, runId, seq: entry.seq });
    }
  }
}
