import { type FSWatcher, readFileSync, statfsSync, watch } from 'node:fs';
import { basename, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { systemCode } from '../../../kernel/index.ts';
import { tryRead } from '../../../lib/file-system.ts';
import { childOf } from '../relative-paths.ts';

/**
 * ext, XFS, Btrfs, tmpfs, overlay, ZFS, F2FS and bcachefs. On a network drive, or in a folder shared with a virtual
 * machine, what is saved from the other side brings no event.
 */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x1021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010, 0xca451a4e];

const inotifyLimit = (name: string) => Number(tryRead(() => readFileSync(`/proc/sys/fs/inotify/${name}`, 'utf8')) ?? 0);

/** Only inotify queues an event before the write returns, so only there can one know that all have arrived. */
const limits = {
  // The user's editor and the project's own tools need watches too.
  watches: inotifyLimit('max_user_watches') / 2,
  burst: inotifyLimit('max_queued_events') / 2,
};

/**
 * All of a process's watches share one queue, and Node does not pass on that it has overflowed. But it is emptied in every
 * turn of the event loop, so it can only have overflowed in a turn that brought very many events.
 */
const queue = { watches: 0, burst: 0, overflows: 0 };

function countEvent(): void {
  if (queue.burst === 0) setImmediate(() => Object.assign(queue, { burst: 0 }));
  if (++queue.burst >= limits.burst) queue.overflows++;
}

/** Tells which paths of a tree have changed. The scan says which folders to watch, before it lists each. */
export class TreeWatcher implements Disposable {
  readonly #root: string;
  readonly #onChange: (path: string) => void;
  readonly #watches = new Map<string, FSWatcher>();
  readonly #devices = new Set<number>();
  #changed = new Set<string>();
  #overflows = -1;
  #hasGivenUp = false;

  constructor(root: string, onChange: (path: string) => void) {
    this.#root = root;
    this.#onChange = onChange;
  }

  /** A watch follows its inode, so a folder that may have been replaced is watched anew. */
  watch(folder: string, device: number): void {
    if (this.#hasGivenUp) return;
    const real = join(this.#root, folder);
    try {
      if (!this.#devices.has(device) && LOCAL_FILE_SYSTEMS.includes(statfsSync(real).type)) this.#devices.add(device);
      if (!this.#devices.has(device) || queue.watches >= limits.watches) return void this[Symbol.dispose]();
      const watcher = watch(real, { persistent: false }, (type, name) =>
        this.#onEvent(folder, name, type === 'rename'),
      );
      watcher.on('error', () => this[Symbol.dispose]());
      this.unwatch(folder);
      this.#watches.set(folder, watcher);
      queue.watches++;
    } catch (error) {
      // Of a folder that is gone or closed, its parent will tell.
      if (!['ENOENT', 'ENOTDIR', 'EACCES'].includes(systemCode(error) ?? '')) this[Symbol.dispose]();
    }
  }

  unwatch(folder: string): void {
    const watcher = this.#watches.get(folder);
    if (!watcher) return;
    watcher.close();
    this.#watches.delete(folder);
    queue.watches--;
    // Ending a watch queues an event too, which Node drops.
    countEvent();
  }

  get isWorking(): boolean {
    return !this.#hasGivenUp;
  }

  /** The paths that have changed since the last `take`. Undefined if some may be missing. */
  async peek(): Promise<ReadonlySet<string> | undefined> {
    // Between two turns the loop polls once, which empties the queue.
    await nextTurn();
    await nextTurn();
    return this.#hasGivenUp || this.#overflows !== queue.overflows ? undefined : this.#changed;
  }

  async take(): Promise<ReadonlySet<string> | undefined> {
    const changed = await this.peek();
    this.#changed = new Set();
    this.#overflows = queue.overflows;
    return changed;
  }

  [Symbol.dispose](): void {
    this.#hasGivenUp = true;
    for (const folder of this.#watches.keys()) this.unwatch(folder);
  }

  #onEvent(folder: string, name: string | null, isRename: boolean): void {
    countEvent();
    // A folder's own move or removal comes under its own name. A name that is not valid Unicode cannot be looked up.
    const isOfFolder =
      name === null || name.includes('\uFFFD') || (!folder && isRename && name === basename(this.#root));
    if (isOfFolder && !folder) this.#overflows = -1;
    const path = isOfFolder ? folder : childOf(folder, name);
    this.#changed.add(path);
    this.#onChange(path);
  }
}
