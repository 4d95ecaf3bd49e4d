import type { Author } from '../store/records.ts';
import type { SnapshotStore } from '../store/snapshot-store.ts';

const QUIET_MS = 100;
const MAX_FILE_BYTES = 1_000_000;
/** For one step. A build that writes thousands of files must not be slowed by having each copied twice. */
const MAX_BYTES = 10_000_000;
const OVERHEAD_BYTES = 10_000;

/**
 * Keeps what files hold while a command runs. A person may save a file that the command then replaces, and no snapshot
 * from before or after would have it.
 */
export class MidStepVersions {
  readonly #store: SnapshotStore;
  readonly #isCovered: (path: string) => boolean;
  /** Paths that have changed in this round, and in the one before. */
  #fresh = new Set<string>();
  #resting = new Set<string>();
  #author: Author | undefined;
  #timer: NodeJS.Timeout | undefined;
  #bytes = 0;

  constructor(store: SnapshotStore, isCovered: (path: string) => boolean) {
    this.#store = store;
    this.#isCovered = isCovered;
  }

  /** Starts for a step, or stops. */
  follow(author: Author | undefined): void {
    this.#author = author;
    this.#bytes = 0;
    if (author) return;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#fresh.clear();
    this.#resting.clear();
  }

  onEvent(path: string): void {
    if (!this.#author || this.#bytes > MAX_BYTES) return;
    this.#fresh.add(path);
    this.#resting.delete(path);
    this.#timer ??= setTimeout(() => this.#round(), QUIET_MS).unref();
  }

  #round(): void {
    const [author, quiet] = [this.#author, this.#resting];
    [this.#resting, this.#fresh] = [this.#fresh, new Set()];
    this.#timer = this.#resting.size > 0 ? setTimeout(() => this.#round(), QUIET_MS).unref() : undefined;
    if (!author || quiet.size === 0) return;
    try {
      this.#store.batch(() => quiet.forEach((path) => void this.#keep(path, author)));
    } catch {
      // Whatever is wrong, the snapshot at the end of the step will report it.
    }
  }

  #keep(path: string, { runId, step }: Author): void {
    if (this.#bytes > MAX_BYTES || !this.#isCovered(path)) return;
    const stats = this.#store.lstat(path);
    if (!stats?.isFile() || stats.size > MAX_FILE_BYTES) return;
    this.#bytes += stats.size + OVERHEAD_BYTES;
    const version = this.#store.capture(path, { stats });
    if (version)
      this.#store.db.query('INSERT INTO interim VALUES (?, ?, ?, ?, ?)', runId, step, path, version, Date.now());
  }
}
