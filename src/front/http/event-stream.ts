import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { type Event, valueFrom } from '../../kernel/index.ts';
import { isGoing, type PublicEvent, type RunEvent, type RunRecord } from '../../protocol/index.ts';
import type { ServedWorkspace } from '../served-workspace.ts';

const STORED: Readonly<Record<PublicEvent['type'] | 'result', true>> = {
  'run.started': true,
  'run.resumed': true,
  'run.queued': true,
  step: true,
  steered: true,
  criteria: true,
  assessed: true,
  compacted: true,
  objected: true,
  'tool.started': true,
  'tool.finished': true,
  result: true,
};

const isStored = ({ type }: Event): boolean => Object.hasOwn(STORED, type);

export const isOpening = ({ type }: Event): boolean => type === 'run.started' || type === 'run.resumed';

/** `previous` is the `seq` of the stored event before this one. Whoever has not had that one is behind. */
type Listener = (event: RunEvent, previous: number) => void;

/** The events of the runs that this process drives, as they happen. Nothing is kept for a later listener. */
export class LiveEvents {
  readonly #listeners = new Set<Listener>();

  listen(listener: Listener): Disposable {
    this.#listeners.add(listener);
    return { [Symbol.dispose]: () => void this.#listeners.delete(listener) };
  }

  /** An `onEvent` for one command, which may drive several runs. */
  publisher(): (event: Event) => void {
    const latest = new Map<string, number>();
    return (raw) => {
      const event = raw as RunEvent;
      const previous = isOpening(event) ? event.seq - 1 : latest.get(event.runId);
      // A result is told even if it could not be stored, so streams take theirs from the journal.
      if (previous === undefined || event.type === 'result') return;
      if (isStored(event)) latest.set(event.runId, event.seq);
      for (const listener of this.#listeners) listener(event, previous);
    };
  }
}

const KEEP_ALIVE_MS = 10_000;
const RETRY_MS = 1000;
/** A reader that is further behind than this is sent no more until it has caught up. The journal holds the rest. */
const MAX_UNSENT = 1_000_000;

/** One reader's place in a run's events. The response begins with the first thing that is written. */
class Reader {
  readonly #response: ServerResponse;
  /** The `seq` of the last stored event that it has. */
  seq: number;

  constructor(response: ServerResponse, after: number) {
    this.#response = response;
    this.seq = after;
  }

  get isFull(): boolean {
    return this.#response.writableLength > MAX_UNSENT;
  }

  begin(): void {
    if (this.#response.headersSent) return;
    // The second header keeps nginx from holding events back.
    this.#response.writeHead(200, { 'Content-Type': 'text/event-stream', 'X-Accel-Buffering': 'no' });
    this.#response.write(`retry: ${RETRY_MS}\n\n`);
  }

  keepAlive(): void {
    if (this.#response.headersSent && !this.isFull) this.#response.write(':\n\n');
  }

  /** It never sends an event twice, or one whose place has passed. */
  send(event: RunEvent): void {
    const stored = isStored(event);
    if (stored ? event.seq <= this.seq : event.seq < this.seq) return;
    if (stored) this.seq = event.seq;
    this.begin();
    this.#response.write(`${stored ? `id: ${event.seq}\n` : ''}data: ${JSON.stringify(event)}\n\n`);
  }
}

interface Place {
  readonly runId: string;
  readonly status: RunRecord['status'];
}

interface Options {
  readonly served: ServedWorkspace;
  readonly run: string;
  readonly after: number;
  /** Given if the client wants live events too. */
  readonly live?: LiveEvents;
}

/** Sends a run's events until it stops. It throws only if nothing has been sent. */
export async function stream(response: ServerResponse, { served, after, live, ...named }: Options): Promise<void> {
  // It becomes the id once that is known, since "last" may come to mean another run.
  let { run } = named;
  const reader = new Reader(response, after);
  const gone = new AbortController();
  response.once('close', () => gone.abort());

  async function read(follow: boolean): Promise<Place> {
    for (;;) {
      if (reader.isFull) await once(response, 'drain', { signal: gone.signal });
      const full = new AbortController();
      const signal = AbortSignal.any([gone.signal, full.signal]);
      const onEvent = (event: Event) => {
        if (reader.isFull) full.abort();
        if (signal.aborted || !isStored(event)) return;
        run = (event as RunEvent).runId;
        reader.send(event as RunEvent);
      };
      try {
        const outcome = await served.invoke('runs events', { run, after: reader.seq, follow }, { signal, onEvent });
        if (!full.signal.aborted) return valueFrom<Place>(outcome);
      } catch (error) {
        if (!full.signal.aborted) throw error;
      }
    }
  }

  const timer = setInterval(() => reader.keepAlive(), KEEP_ALIVE_MS);
  try {
    const { runId, status } = await read(false);
    if (isGoing(status)) {
      run = runId;
      reader.begin();
      using _listening = live?.listen((event, previous) => {
        if (event.runId === runId && reader.seq >= previous && !reader.isFull) reader.send(event);
      });
      await read(true);
    }
  } catch (error) {
    // A client that comes back is told what went wrong, or goes on where it was.
    if (!response.headersSent) throw error;
  } finally {
    clearInterval(timer);
  }
  // Nothing else stops an EventSource from coming back.
  if (!response.headersSent) response.writeHead(204);
  response.end();
}
