import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { tryRead } from '../../../lib/file-system.ts';
import { childOf } from '../relative-paths.ts';
import type { SnapshotSettings } from '../settings.ts';

interface Part {
  readonly path: string;
  files: number;
  bytes: number;
  readonly parts: Set<Part>;
}

/** What stays leaves room to grow, so that the next step does not pass the limit again. */
const FILL = 0.8;
/** Leaving out a smaller file by itself would gain next to nothing. */
const MIN_FILE_BYTES = 1e6;

/** The heaviest folders and files of a tree that is over its limits, without which the rest fits. */
export function findOversize(
  root: string,
  { max_files, max_total_mb, max_file_mb }: SnapshotSettings,
  isLeftOut: (path: string, isFolder: boolean) => boolean,
): string[] {
  const found: string[] = [];
  const weight = ({ files, bytes }: Part) => Math.max(files / max_files, bytes / (max_total_mb * 1e6));
  const heaviest = ({ parts }: Part) => {
    const all = [...parts];
    return all.reduce((max, part) => (max && weight(max) >= weight(part) ? max : part), all[0]);
  };
  const bulkOf = (folder: Part) => {
    const part = heaviest(folder);
    return part && weight(part) > weight(folder) / 2 ? part : undefined;
  };

  /** Takes out the innermost part that is most of the weight, so that source beside a data folder stays covered. */
  function takeOut(folder: Part, part: Part): Part {
    const bulk = bulkOf(part);
    const taken = bulk ? takeOut(part, bulk) : part;
    if (!bulk && folder.parts.delete(part)) found.push(part.path);
    folder.files -= taken.files;
    folder.bytes -= taken.bytes;
    return taken;
  }

  function measure(path: string): Part | undefined {
    const stats = lstatSync(join(root, path), { throwIfNoEntry: false });
    if (!stats || (path && isLeftOut(path, stats.isDirectory()))) return undefined;
    if (!stats.isDirectory())
      return { path, files: 1, bytes: stats.size <= max_file_mb * 1e6 ? stats.size : 0, parts: new Set() };
    const folder: Part = { path, files: 0, bytes: 0, parts: new Set() };
    for (const name of readdirSync(join(root, path))) {
      // The scan names what cannot be read.
      const part = tryRead(() => measure(childOf(path, name)));
      if (!part) continue;
      folder.files += part.files;
      folder.bytes += part.bytes;
      if (part.files > 1 || part.parts.size > 0 || part.bytes >= MIN_FILE_BYTES) folder.parts.add(part);
      while (path && weight(folder) > 1) {
        const bulk = bulkOf(folder);
        // The rest of a folder that is too heavy by itself need not be counted.
        if (!bulk) return void found.push(path);
        takeOut(folder, bulk);
      }
    }
    return folder;
  }

  const top = measure('');
  for (let part = top && heaviest(top); top && part && weight(top) > FILL; part = heaviest(top)) takeOut(top, part);
  return found;
}
