import { join } from 'node:path';
import type { Context } from '../../kernel/index.ts';
import { entriesOf } from '../../lib/file-system.ts';
import { isDamage } from './store/maintenance.ts';
import { SnapshotStore } from './store/snapshot-store.ts';

/**
 * Lets each copy of a run, by the original's id, show and undo the original's changes. They are shared and not copied,
 * because the files are: what one has undone is undone for both.
 */
export async function shareChanges(copies: ReadonlyMap<string, string>, { home }: Context): Promise<void> {
  const folder = join(home, 'snapshots');
  for (const { name } of entriesOf(folder).filter(({ name }) => name.endsWith('.db'))) {
    try {
      const store = await SnapshotStore.at(join(folder, name));
      await using _db = store.db;
      for (const [original, copy] of copies) store.share(original, copy);
    } catch (error) {
      // The original has nothing to undo there either.
      if (!isDamage(error)) throw error;
    }
  }
}
