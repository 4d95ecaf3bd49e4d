import { HeddleError } from '../../kernel/index.ts';
import { type Holder, isAlive, thisProcess } from '../holder.ts';
import type { Lease } from '../journal.ts';
import { runBusy } from '../journal-rules.ts';
import type { Store } from './store.ts';

export interface LeaseColumns {
  readonly id: string;
  readonly lease_token: string | null;
  readonly lease_holder: string | null;
  readonly lease_until: number | null;
}

/**
 * A holder that is silent for this long loses its lease, even if it is only suspended. That is safe, because
 * it stores an event before each act, and that write is refused once the token has changed.
 */
const LEASE_MS = 30_000;

export class Leases {
  readonly #store: Store;
  readonly #self = thisProcess();
  /** Leases that were given up when the store could not be written. */
  readonly #abandoned = new Set<string>();

  constructor(store: Store) {
    this.#store = store;
  }

  holderOf({ lease_token, lease_holder, lease_until }: LeaseColumns): Holder | undefined {
    if (!lease_token || !lease_holder || this.#abandoned.has(lease_token) || (lease_until ?? 0) < Date.now())
      return undefined;
    const holder = JSON.parse(lease_holder) as Holder;
    return isAlive(holder, this.#self) === false ? undefined : holder;
  }

  refuseIfHeld(run: LeaseColumns): void {
    const holder = this.holderOf(run);
    if (holder) throw runBusy(run.id, holder, this.#self);
  }

  /** To be called inside a transaction. */
  take(runId: string): Lease {
    const [run] = this.#store.query<LeaseColumns>('SELECT * FROM runs WHERE id = ?', runId);
    if (!run) throw new HeddleError('invalid_input', `There is no run ${runId}.`);
    this.refuseIfHeld(run);
    const token = `${Date.now()}-${Math.random()}`;
    this.#store.query(
      'UPDATE runs SET lease_token = ?, lease_holder = ?, lease_until = ?, cancel_requested = 0 WHERE id = ?',
      token,
      JSON.stringify(this.#self),
      Date.now() + LEASE_MS,
      runId,
    );
    return { runId, token };
  }

  heartbeat({ runId, token }: Lease): 'held' | 'cancel' | 'lost' {
    const [run] = this.#store.query<{ lease_until: number; cancel_requested: number }>(
      'SELECT lease_until, cancel_requested FROM runs WHERE id = ? AND lease_token = ?',
      runId,
      token,
    );
    if (!run) return 'lost';
    if (run.lease_until - Date.now() < LEASE_MS * 0.7) {
      this.#store.query(
        'UPDATE runs SET lease_until = ? WHERE id = ? AND lease_token = ?',
        Date.now() + LEASE_MS,
        runId,
        token,
      );
    }
    return run.cancel_requested ? 'cancel' : 'held';
  }

  release({ runId, token }: Lease): void {
    this.#store.query(
      'UPDATE runs SET lease_token = NULL, lease_holder = NULL WHERE id = ? AND lease_token = ?',
      runId,
      token,
    );
  }

  abandon({ token }: Lease): void {
    this.#abandoned.add(token);
  }
}
