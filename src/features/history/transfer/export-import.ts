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
import { formatBytes } from '../../../lib/format.ts';
import { destinationOf, writeAtomically } from '../../../lib/write-file.ts';
import { fromArchive, isArchive, toArchive } from './archive.ts';
import { MAX_BYTES, nameOf, readLines, refuse } from './json-lines.ts';
import { messagesIn, sessionOf } from './transcript.ts';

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
  const jsonl = toArchive(whole);
  if (Buffer.byteLength(jsonl) > MAX_BYTES)
    ctx.emit(warning(`This export is over ${formatBytes(MAX_BYTES)}, which is the most that can be imported.`));
  if (whole.runs.some(({ entries }) => entries.some(({ event }) => 'pictures' in event && event.pictures)))
    ctx.emit(warning("The session's pictures are named in the export, but left out: no secret in one can be hidden."));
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
    const whole = fromArchive(lines);
    if (user !== undefined || (session ?? whole.id) !== whole.id)
      refuse(nameOf(file), `it is an export, which keeps its id (${whole.id}). Leave out --session and --user.`);
    return { whole };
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
  const { whole, messages } = await readSession(input, ctx);
  const already = await isStored(whole, messages !== undefined, ctx);
  if (!already) await (await ctx.require(Journal)).importSession(whole, ctx.place.workspace);
  return { sessionId: whole.id, turns: whole.runs.length, ...(messages && { messages }), already };
}
