import { basename } from 'node:path';
import {
  type Context,
  currentSecrets,
  findSession,
  Journal,
  readHistory,
  runSecrets,
  type SessionRecord,
  type WholeSession,
  warning,
} from 'heddle/pack';
import { formatBytes, plural } from '../../../lib/format.ts';
import { sum } from '../../../lib/statistics.ts';
import { destinationOf, writeAtomically } from '../../../lib/write-file.ts';
import { fromArchive, isArchive, toArchive } from './archive.ts';
import { MAX_BYTES, nameOf, readLines, refuse } from './json-lines.ts';
import { picturesOf, storePictures } from './pictures.ts';
import { messagesIn, sessionOf } from './transcript.ts';

/** More than a picture's JSON takes beside its bytes. */
const PICTURE_FIELDS_BYTES = 100;

/** Children travel inside their parents, so any store can take the session in. */
async function readWhole({ id, title }: SessionRecord, journal: Journal): Promise<WholeSession> {
  const runs = (await journal.list({ sessionId: id })).toReversed();
  return {
    id,
    title,
    runs: await Promise.all(runs.map(async ({ id }) => ({ id, entries: await readHistory(journal, id) }))),
  };
}

export async function exportSession({ session, out }: { session: string; out: string }, ctx: Context) {
  const [found, journal] = [await findSession(session, ctx), await ctx.require(Journal)];
  const secrets = await ctx.require(runSecrets);
  const runs = await journal.list({ sessionId: found.id });
  for (const workspace of new Set(runs.map((run) => run.workspace))) await secrets.include(workspace);
  const whole = secrets.hideAll(await readWhole(found, journal));
  const pictures = picturesOf(whole, ctx);
  const bare = toArchive(whole);
  const room = MAX_BYTES - Buffer.byteLength(bare);
  const fits = sum(pictures, ({ base64 }) => base64.length + PICTURE_FIELDS_BYTES) <= room;
  const jsonl = pictures.length > 0 && fits ? toArchive(whole, pictures) : bare;
  const [limit, some] = [formatBytes(MAX_BYTES), plural(pictures.length, 'picture')];
  if (room < 0) ctx.emit(warning(`This export is over ${limit}, which is the most that can be imported.`));
  if (pictures.length > 0)
    ctx.emit(
      warning(
        fits
          ? `This export holds ${some}. A secret in a picture is not hidden.`
          : `This export leaves out ${some}, since no more than ${limit} can be imported.`,
      ),
    );
  const counts = { sessionId: whole.id, turns: whole.runs.length };
  if (out === '-') return { ...counts, jsonl };
  const { file } = destinationOf(out, ctx);
  await writeAtomically(file, file, Buffer.from(jsonl));
  return { ...counts, file };
}

interface ImportInput {
  readonly file: string;
  readonly session?: string;
  readonly user?: string;
}

async function readSession({ file, session, user }: ImportInput, ctx: Context) {
  const lines = await readLines(file, ctx);
  if (isArchive(lines[0])) {
    const { whole, pictures } = fromArchive(lines);
    if (user !== undefined || (session ?? whole.id) !== whole.id)
      refuse(nameOf(file), `it is an export, which keeps its id (${whole.id}). Leave out --session and --user.`);
    return { whole, pictures };
  }
  const history = (await currentSecrets(ctx)).hideAll(messagesIn(lines, user));
  const title = `Transcript from ${basename(nameOf(file))}`;
  return { whole: sessionOf(history, { name: session, title, place: ctx.place }), messages: history.length };
}

/** Whether the store has all of these runs already, in this workspace. It may have gone on with them since. */
async function isStored({ id, runs }: WholeSession, isTranscript: boolean, ctx: Context): Promise<boolean> {
  const journal = await ctx.require(Journal);
  const stored = new Set((await journal.list({ sessionId: id, workspace: ctx.place.workspace })).map((run) => run.id));
  for (const run of runs) {
    if (!stored.has(run.id)) return false;
    if (isTranscript) continue;
    const entries = (await readHistory(journal, run.id)).slice(0, run.entries.length);
    // An export has its secrets hidden, and the store may not.
    const secrets = await currentSecrets(ctx);
    if (JSON.stringify(secrets.hideAll(entries)) !== JSON.stringify(secrets.hideAll(run.entries))) return false;
  }
  return true;
}

export async function importSession(input: ImportInput, ctx: Context) {
  const { whole, messages, pictures = [] } = await readSession(input, ctx);
  const already = await isStored(whole, messages !== undefined, ctx);
  if (!already) await (await ctx.require(Journal)).importSession(whole, ctx.place.workspace);
  storePictures(pictures, ctx);
  return { sessionId: whole.id, turns: whole.runs.length, ...(messages && { messages }), already };
}
