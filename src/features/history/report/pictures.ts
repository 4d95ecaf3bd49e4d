import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Cleanup, type Context, type JournalEntry, type JournalEvent, picturesFolder } from 'heddle/pack';

/** What all of a page's pictures may take. */
const MAX_BYTES = 30_000_000;
const NAME = /^[\da-f]{32}\.(png|jpeg|gif|webp)$/;

export const forget: Required<Cleanup>['session'] = async ({ runs }, ctx) => {
  for (const { id } of runs) rmSync(picturesFolder(id, ctx), { recursive: true, force: true });
};

/** The pictures of a call, or of a call of its child. */
export const picturesIn = (event: JournalEvent) => {
  const own = event.type === 'delegated' ? event.event : event;
  return (own.type === 'tool.finished' && own.pictures) || [];
};

/** A run's pictures as data URLs, by name. If they are too many, the latest are kept. */
export function loadPictures(runId: string, entries: readonly JournalEntry[], ctx: Context): Map<string, string> {
  const urls = new Map<string, string>();
  let left = MAX_BYTES;
  for (const { name } of entries.flatMap(({ event }) => picturesIn(event)).reverse()) {
    // An imported journal could name any file.
    const type = NAME.exec(name)?.[1];
    try {
      const bytes = type && readFileSync(join(picturesFolder(runId, ctx), name));
      left -= bytes ? bytes.length : 0;
      if (left < 0) break;
      if (bytes) urls.set(name, `data:image/${type};base64,${bytes.toString('base64')}`);
    } catch {
      // The page says that it is missing.
    }
  }
  return urls;
}
