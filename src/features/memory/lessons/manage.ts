import { readFile, stat } from 'node:fs/promises';
import { type Context, HeddleError } from 'heddle/pack';
import { decodeText } from '../../../lib/decode.ts';
import { messageOf } from '../../../lib/errors.ts';
import { formatBytes } from '../../../lib/format.ts';
import { writeAtomically } from '../../../lib/write-file.ts';
import { noteImporter } from './forget.ts';
import { parseExport, serialise } from './format.ts';
import { type Lesson, MAX_LESSONS } from './lesson.ts';
import { merge } from './merge.ts';
import { changeLessons, readLessons, workspaceOf } from './store.ts';

const MAX_BYTES = 5_000_000;

const refused = (message: string) => new HeddleError('invalid_input', message);

export const listLessons = (ctx: Context): Promise<Lesson[]> => readLessons(workspaceOf(ctx), ctx);

export async function deleteLesson(prefix: string, ctx: Context): Promise<Lesson> {
  const found = (await listLessons(ctx)).filter(({ id }) => id.startsWith(prefix.toLowerCase()));
  const [lesson] = found;
  if (!lesson) throw refused(`No lesson's id starts with "${prefix}". "heddle lessons list" shows this workspace's.`);
  if (found.length > 1) {
    const ids = found.slice(0, 6).map(({ id }) => id);
    throw refused(`"${prefix}" fits several lessons: ${ids.join(', ')}. Give more of the id.`);
  }
  await changeLessons(workspaceOf(ctx), ctx, (lessons) => lessons.filter(({ id }) => id !== lesson.id));
  return lesson;
}

export async function exportLessons(path: string | undefined, ctx: Context): Promise<{ count: number; text: string }> {
  const lessons = await listLessons(ctx);
  const text = serialise(lessons);
  if (path) await writeAtomically(path, path, Buffer.from(`${text}\n`));
  return { count: lessons.length, text };
}

export async function readExport(path: string): Promise<string> {
  const unreadable = (error: unknown): never => {
    throw refused(
      `Could not read ${path} (${messageOf(error).replace(/^\w+: |,.*/g, '')}). Name an export of lessons.`,
    );
  };
  const stats = await stat(path).catch(unreadable);
  if (!stats.isFile()) throw refused(`${path} is not a file. Name one, or give "-" to read stdin.`);
  if (stats.size > MAX_BYTES)
    throw refused(`${path} is over ${formatBytes(MAX_BYTES)}, which no export of lessons is. Check the name.`);
  const text = await decodeText(await readFile(path).catch(unreadable));
  if (text === undefined) throw refused(`${path} is binary data. Name an export of lessons.`);
  return text;
}

export async function importLessons(text: string, name: string, ctx: Context) {
  const workspace = workspaceOf(ctx);
  const coming = parseExport(text, name);
  let added = 0;
  if (coming.length > 0) await noteImporter(workspace, ctx);
  await changeLessons(workspace, ctx, (known) => {
    const all = merge(known, coming);
    if (all.length > MAX_LESSONS)
      throw refused(
        `That would make ${all.length} lessons, and a workspace holds at most ${MAX_LESSONS}. Nothing was imported: delete some first.`,
      );
    added = all.length - known.length;
    return all;
  });
  return { added, merged: coming.length - added };
}
