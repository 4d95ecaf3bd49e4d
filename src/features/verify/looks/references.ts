// The pictures that a page may be held to, and whose they are.
import { basename } from 'node:path';
import { type Context, HeddleError, Journal, loadPicture, readHistory, readPicture, Workspace } from 'heddle/pack';
import { tryRead } from '../../../lib/file-system.ts';
import { ownWords } from '../../../lib/piped.ts';
import { historyOf } from '../call-history.ts';
import type { Size } from './viewport.ts';

const MAX_TURNS = 30;
const MAX_NAMED = 20;
const PICTURE_PATH =
  /["'`]([^"'`\n]{1,200}\.(?:png|jpe?g|gif|webp))["'`]|(?<![\p{L}\p{N}_.@~/-])@?([\p{L}\p{N}_.@~/-]{1,200}\.(?:png|jpe?g|gif|webp))\b/giu;

export interface Reference {
  readonly name: string;
  readonly bytes: Uint8Array;
  /** Set if `bytes` may be a smaller copy. */
  readonly trueSize?: Size;
  /** The session made or changed it. */
  readonly isOwnWork?: boolean;
}

/** A run, or none for a call by a person. */
export type Session = { readonly sessionId: string } | undefined;

async function turnsOf(session: Session, ctx: Context) {
  return session ? (await ctx.require(Journal)).list({ sessionId: session.sessionId, limit: MAX_TURNS }) : [];
}

/** What the user has said and attached, the latest first. */
async function messagesOf(session: Session, ctx: Context) {
  const turns = await turnsOf(session, ctx);
  const read = turns.map(async ({ id }) =>
    (await (await ctx.require(Journal)).read(id)).toReversed().flatMap(({ event }) => {
      if (event.type !== 'run.started' && event.type !== 'steered') return [];
      const attached = (event.pictures ?? []).flatMap(({ name, caption, shown }): Reference[] => {
        const bytes = loadPicture(name, id, ctx)?.bytes;
        return bytes ? [{ name: caption, bytes, trueSize: shown?.trueSize }] : [];
      });
      return { text: ownWords(event.type === 'steered' ? event.text : event.goal), attached };
    }),
  );
  return (await Promise.all(read)).flat();
}

async function fromFile(path: string, session: Session, ctx: Context): Promise<Reference> {
  const { bytes, shown: name } = await readPicture(path, ctx);
  const workspace = await ctx.require(Workspace);
  // What only the sandbox can read, a command has put there.
  let isOwnWork = !tryRead(() => workspace.resolve(path, 'read'));
  // The snapshots cannot be asked, since they wait for the call that is asking.
  for (const { id } of await turnsOf(session, ctx)) {
    const actions = historyOf(await readHistory(await ctx.require(Journal), id));
    isOwnWork ||= actions.some(({ files }) => files.includes(name));
  }
  return { name, bytes, isOwnWork };
}

/** A file of the workspace, or an attachment. What was attached is kept apart, so no run can have changed it. */
export async function findReference(path: string, session: Session, ctx: Context): Promise<Reference> {
  const file = await fromFile(path, session, ctx).catch((error: unknown) => {
    if (error instanceof HeddleError) return error;
    throw error;
  });
  if (!(file instanceof HeddleError || file.isOwnWork)) return file;
  const attached = (await messagesOf(session, ctx)).flatMap((message) => message.attached);
  const found =
    attached.find(({ name }) => name === path || name === file.name) ??
    attached.find(({ name }) => basename(name) === basename(path));
  if (found) return found;
  if (!(file instanceof HeddleError)) return file;
  const others = attached.length > 0 ? ` The user attached ${attached.map(({ name }) => name).join(', ')}.` : '';
  throw new HeddleError(file.code, `Nothing was run. ${file.message}${others}`);
}

/** The pictures that the user has attached or named in a session, the latest first. */
export async function userPictures(session: Session, ctx: Context): Promise<Reference[]> {
  const found = new Map<string, Reference>();
  for (const { text, attached } of await messagesOf(session, ctx)) {
    const paths = [...text.matchAll(PICTURE_PATH)].slice(0, MAX_NAMED).map(([, quoted, bare]) => quoted ?? bare ?? '');
    // A name may be of a file that is yet to be made.
    const named = await Promise.all(paths.map((path) => fromFile(path, session, ctx).catch(() => undefined)));
    for (const picture of [...attached, ...named])
      if (picture && !picture.isOwnWork && !found.has(picture.name)) found.set(picture.name, picture);
  }
  return [...found.values()];
}
