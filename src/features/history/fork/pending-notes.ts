import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Cleanup, type Context, CurrentRun, type RunHooks } from 'heddle/pack';

// What a session's next turn must be told, whichever process starts it. It is about this machine's files, so it is kept here.

const folderOf = ({ home }: Context) => join(home, 'pending-notes');
const fileOf = (sessionId: string, ctx: Context) =>
  join(folderOf(ctx), process.getBuiltinModule('node:crypto').hash('sha256', sessionId).slice(0, 32));

function notesOf(sessionId: string, ctx: Context): string {
  const exists = existsSync(folderOf(ctx)) && existsSync(fileOf(sessionId, ctx));
  return exists ? readFileSync(fileOf(sessionId, ctx), 'utf8').trim() : '';
}

export function leaveNote(sessionId: string, text: string, ctx: Context): void {
  if (!text) return;
  const file = fileOf(sessionId, ctx);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  appendFileSync(file, `${text}\n`, { mode: 0o600 });
}

export const copyNotes = (from: string, to: string, ctx: Context): void => leaveNote(to, notesOf(from, ctx), ctx);

export const takeNotes: Required<RunHooks>['reminder'] = async (_opening, ctx) => {
  const sessionId = ctx.bound(CurrentRun)?.sessionId;
  const notes = sessionId && notesOf(sessionId, ctx);
  if (!notes) return undefined;
  rmSync(fileOf(sessionId, ctx), { force: true });
  return notes;
};

export const removeNotes: Required<Cleanup>['session'] = async ({ id }, ctx) =>
  rmSync(fileOf(id, ctx), { force: true });
