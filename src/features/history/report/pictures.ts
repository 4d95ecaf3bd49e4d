import { hash } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  type CallEvent,
  type Context,
  CurrentRun,
  type Forget,
  type JournalEntry,
  type JournalEvent,
  type KeepPicture,
  warning,
} from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';

/** What all of a page's pictures may take. */
const MAX_BYTES = 30_000_000;
const NAME = /^[\da-f]{32}\.(png|jpeg|gif|webp)$/;

const folderOf = (runId: string, { home }: Context) => join(home, 'pictures', runId);

/** Named by its content, so a screen that has not changed is stored once. */
export const keepPicture: KeepPicture = async ({ bytes, mediaType }, caption, ctx) => {
  const run = ctx.bound(CurrentRun);
  if (!run) return;
  const name = `${hash('sha256', bytes).slice(0, 32)}.${mediaType.slice('image/'.length)}`;
  try {
    mkdirSync(folderOf(run.runId, ctx), { recursive: true, mode: 0o700 });
    writeFileSync(join(folderOf(run.runId, ctx), name), bytes, { mode: 0o600 });
  } catch (error) {
    return ctx.emit(warning(`A picture was not kept for the report. ${messageOf(error)}`));
  }
  ctx.emit<CallEvent>({ type: 'call.picture', picture: { name, caption } });
};

export const forget: Forget = async ({ runs }, ctx) => {
  for (const { id } of runs) rmSync(folderOf(id, ctx), { recursive: true, force: true });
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
      const bytes = type && readFileSync(join(folderOf(runId, ctx), name));
      left -= bytes ? bytes.length : 0;
      if (left < 0) break;
      if (bytes) urls.set(name, `data:image/${type};base64,${bytes.toString('base64')}`);
    } catch {
      // The page says that it is missing.
    }
  }
  return urls;
}
