import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  type Context,
  findRun,
  type JournalEntry,
  type JournalEvent,
  type Outcome,
  picturesFolder,
  type Receipt,
  runSecrets,
} from 'heddle/pack';
import { readRun } from '../run-details.ts';

/** What all of a page's pictures may take. */
const MAX_PICTURE_BYTES = 30_000_000;
const PICTURE_NAME = /^[\da-f]{32}\.(png|jpeg|gif|webp)$/;

/** The pictures of a call, or of a call of its child. */
export const picturesIn = (event: JournalEvent) => {
  const own = event.type === 'delegated' ? event.event : event;
  return (own.type === 'tool.finished' && own.pictures) || [];
};

/** A run's pictures as data URLs, by name. If they are too many, the receipt's and the latest are kept. */
function loadPictures(
  runId: string,
  entries: readonly JournalEntry[],
  { checks }: Receipt,
  ctx: Context,
): Map<string, string> {
  const urls = new Map<string, string>();
  let left = MAX_PICTURE_BYTES;
  const inReceipt = checks
    .flatMap(({ views = [] }) => views)
    .flatMap(({ screenshot, comparison }) => [screenshot, comparison?.reference ?? '', comparison?.difference ?? '']);
  const ofCalls = entries.flatMap(({ event }) => picturesIn(event)).map(({ name }) => name);
  for (const name of new Set([...inReceipt, ...ofCalls.reverse()])) {
    // An imported journal could name any file.
    const type = PICTURE_NAME.exec(name)?.[1];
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

/** The result of `runs diff`. */
export interface Diff {
  readonly files: readonly { readonly path: string; readonly change: string }[];
  readonly patch: string;
  readonly uncertain: readonly string[];
}

/** All that a report shows, with its secrets hidden. */
export async function gatherFacts(name: string, ctx: Context) {
  const { details: run, history } = await readRun(await findRun(name, ctx), ctx);
  // Its warning of uncertain changes names a flag that this command lacks. The page lists them instead.
  const diff = (await ctx.with({ onEvent() {} }).invoke('runs diff', { run: run.id, binary: false })) as Outcome<Diff>;
  const secrets = await ctx.require(runSecrets);
  await secrets.include(run.workspace);
  // The diff goes first, because it tells of secrets that are no longer on disk.
  return {
    ...secrets.hideAll({ diff, run, entries: history }),
    pictures: loadPictures(run.id, history, run.receipt, ctx),
  };
}

export type Facts = Awaited<ReturnType<typeof gatherFacts>>;
