import type { Event } from '../../kernel/index.ts';
import type { RunEvent, StoredEvent } from '../../protocol/index.ts';

const STORED: Readonly<Record<StoredEvent['type'] | 'result', true>> = {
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

export const isStored = ({ type }: Event): boolean => Object.hasOwn(STORED, type);

export const isOpening = ({ type }: Event): boolean => type === 'run.started' || type === 'run.resumed';

/** `previous` is the `seq` of the stored event before this one. Whoever has not had that one is behind. */
type Listener = (event: RunEvent, previous: number) => void;

/** The events of the runs that this process drives, as they happen. Nothing is kept for a later listener. */
export class Live {
  readonly #listeners = new Set<Listener>();

  listen(listener: Listener): Disposable {
    this.#listeners.add(listener);
    return { [Symbol.dispose]: () => void this.#listeners.delete(listener) };
  }

  /** An `onEvent` for one command, which may drive several runs. */
  teller(): (event: Event) => void {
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
