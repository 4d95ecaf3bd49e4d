import { once } from '../lib/once.ts';
import { nowMs } from '../lib/time.ts';
import {
  type JournalEntry,
  type JournalEvent,
  type LiveEvent,
  type Role,
  type RunEvent,
  warning,
} from '../protocol/index.ts';
import type { Secrets } from '../workspace/secrets/secrets.ts';
import { apply, begin } from './fold.ts';
import type { HeldRun } from './hooks.ts';
import { project } from './public-events.ts';
import type { EventOf, RunState } from './state.ts';

/** A changed name would no longer lead to its thing. */
const NAMES = ['type', 'place', 'cwd', 'queued', 'sessionId', 'model', 'chosenModel', 'files'];
/** What is acted on as it is stored: the model's own words, which tell it nothing new, and the user's checks and rules. */
const EXACT = ['parts', 'json', 'memory', 'checks', 'pinned'];

function withoutSecrets<E extends JournalEvent>(event: E, secrets: Secrets): E {
  // These were hidden as they were made, and what is compared with them later must stay the same.
  if (event.type === 'delegated' || event.type === 'child.recorded' || event.type === 'briefed') return event;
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

/** How long a run has been at work. It is monotonic, so a laptop's sleep or a change of date spends nothing. */
class Clock {
  #banked: number;
  #since = nowMs();
  #waits = 0;

  constructor(startMs: number) {
    this.#banked = startMs;
  }

  get ms(): number {
    return Math.round(this.#banked + (this.#waits > 0 ? 0 : nowMs() - this.#since));
  }

  /** Stops the clock while a person is waited for, or starts it again. */
  wait(change: 1 | -1): void {
    this.#banked = this.ms;
    this.#since = nowMs();
    this.#waits += change;
  }
}

interface Options {
  readonly runId: string;
  /** The stored run that it goes on from, or else the event that is about to be recorded first. */
  readonly from: HeldRun | EventOf<'run.started'>;
  readonly secrets: Secrets;
  /** Stores all of the entries, or none. */
  write(entries: readonly JournalEntry[], options: { readonly sync: boolean }): Promise<void>;
  /** Sees each entry as it is recorded. */
  observe?(entry: JournalEntry): void;
  publish?(event: RunEvent): void;
}

/**
 * A run's state and its journal, kept in step. Events take effect at once and are stored by `flush`, which
 * comes before anything that acts outside the process. So a step costs two writes, not one for each event.
 */
export class RunLog {
  readonly clock: Clock;
  /** The role whose reply is streamed. Another's request may start beside it, and takes nothing back. */
  draftRole: Role = 'agent';
  readonly #options: Options;
  #state: RunState;
  #seq: number;
  #storedSeq: number;
  #isStopped = false;
  #output: ReturnType<Secrets['stream']> | undefined;
  #draft = { text: '', discarded: '' };
  #unstored: { entry: JournalEntry; state: RunState }[] = [];
  #flushing: Promise<unknown> = Promise.resolve();

  constructor(options: Options) {
    const { from, secrets } = options;
    const { seq = 0, clock = 0 } = ('state' in from && from.entries.at(-1)) || {};
    this.clock = new Clock(clock);
    this.#options = options;
    this.#state = 'state' in from ? from.state : begin(withoutSecrets(from, secrets));
    this.#seq = seq;
    this.#storedSeq = seq;
  }

  get runId(): string {
    return this.#options.runId;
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
    if (this.#isStopped) return;
    this.#showOutput(this.#output?.flush());
    const event = withoutSecrets(raw, this.#options.secrets);
    if (saidIn(raw) !== saidIn(event)) this.show(warning(HIDDEN_FROM_MODEL));
    const entry = { seq: ++this.#seq, at: Date.now(), clock: this.clock.ms, event };
    this.#state = apply(this.#state, event);
    this.#isStopped = event.type === 'run.stopped';
    this.#unstored.push({ entry, state: this.#state });
    this.#options.observe?.(entry);
    if (event.type === 'decided') this.#draft = { text: '', discarded: '' };
    if (event.type === 'model.started' && event.role === this.draftRole && this.#draft.text) {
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
    this.#options.publish?.({ ...event, runId: this.#options.runId, seq: this.#storedSeq });
  }

  #showOutput(text: string | undefined): void {
    if (text) this.#publish({ type: 'output.delta', text });
  }

  async #store(options: { sync: boolean }): Promise<void> {
    const { runId, write, publish } = this.#options;
    const entries = this.#unstored.map(({ entry }) => entry);
    if (entries.length === 0) return;
    await write(entries, options);
    for (const { entry, state } of this.#unstored.splice(0, entries.length)) {
      this.#storedSeq = entry.seq;
      const shown = project(entry.event, state);
      if (shown) publish?.({ ...shown, runId, seq: entry.seq });
    }
  }
}
