import { readFile, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { type Context, HeddleError } from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../../lib/clip.ts';
import { decodeText } from '../../../lib/decode.ts';
import { messageOf } from '../../../lib/errors.ts';
import { formatBytes } from '../../../lib/format.ts';
import { parseJson } from '../../../lib/json.ts';
import { expandHome } from '../../../lib/paths.ts';
import { writeAtomically } from '../../../lib/write-file.ts';
import { type Lesson, MAX_LESSONS, MAX_SOURCES, MAX_TEXT_LENGTH, MAX_TOPIC_LENGTH } from './lesson.ts';
import { merge } from './merge.ts';
import { changeLessons, noteImporter, readLessons } from './store.ts';

const HEADER = { format: 'heddle-lessons', version: 1 } as const;

const line = (maxLength: number) =>
  z
    .string()
    .max(maxLength)
    .regex(/^[^\p{Cc}\p{Cs}\u2028\u2029]*$/u, 'expected one line of text');

/** Other programs write a time with a space or an offset. It is kept in UTC, in which times sort as text. */
const moment = z
  .string()
  .transform((text) => text.replace(' ', 'T').replace(/([+-]\d\d)(\d\d)$/, '$1:$2'))
  .pipe(z.iso.datetime({ offset: true, error: 'expected a time with its zone, such as 2025-01-31T09:30:00Z' }))
  .transform((text) => (text.endsWith('Z') ? text : new Date(text).toISOString()));

const headerSchema = z.object({ format: z.literal(HEADER.format), version: z.int().min(1) });

const lessonSchema = z.strictObject({
  id: z.string().regex(/^[\da-f]{8}$/, 'expected eight hexadecimal digits, in lower case'),
  topic: line(MAX_TOPIC_LENGTH),
  text: line(MAX_TEXT_LENGTH).regex(/\S/, 'expected some words'),
  sources: z
    .array(
      z.strictObject({
        runId: z.string().regex(/^[\w.-]{1,64}$/, "expected a run's id"),
        sessionId: line(200),
        at: moment,
      }),
    )
    .min(1)
    .max(MAX_SOURCES),
});

export const serialise = (lessons: readonly Lesson[]): string =>
  [HEADER, ...lessons].map((value) => JSON.stringify(value)).join('\n');

/** Every lesson of an export, or an error that names the first bad line. */
export function parseExport(text: string, name: string): Lesson[] {
  const refuse = (number: number, problem: string) =>
    new HeddleError('invalid_input', `${name} line ${number}: ${problem}. Nothing was imported.`);
  const [first, ...rest] = text
    .split(/\r\n?|\n/)
    .flatMap((content, i) => (content.trim() ? { number: i + 1, content } : []));
  const header = headerSchema.safeParse(parseJson(first?.content ?? '')).data;
  if (!first || !header)
    throw refuse(first?.number ?? 1, `expected ${JSON.stringify(HEADER)}, as "heddle lessons export" writes`);
  if (header.version > HEADER.version)
    throw refuse(first.number, `version ${header.version} needs a newer Heddle; this one reads ${HEADER.version}`);

  return rest.map(({ number, content }, i) => {
    if (i === MAX_LESSONS) throw refuse(number, `a workspace holds at most ${MAX_LESSONS} lessons`);
    const value = parseJson(content);
    if (value === undefined) throw refuse(number, 'it is not JSON');
    const { data, error } = lessonSchema.safeParse(value);
    if (data) return data;
    const [{ path, message } = { path: [], message: '' }] = error.issues;
    const field = path.length > 0 ? `"${path.join('.')}": ` : '';
    throw refuse(number, oneLine(field + message.replace(/^Invalid input: /, ''), 200));
  });
}

const MAX_BYTES = 5_000_000;

const refused = (message: string) => new HeddleError('invalid_input', message);

export async function exportLessons(path: string | undefined, workspace: string, ctx: Context) {
  const lessons = await readLessons(workspace, ctx);
  const text = serialise(lessons);
  if (path) await writeAtomically(path, path, Buffer.from(`${text}\n`));
  return { count: lessons.length, text };
}

async function readExport(path: string): Promise<string> {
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

export async function importLessons(file: string, workspace: string, ctx: Context) {
  // The command line puts what it read from stdin in the place of "-".
  const coming = /^$|^\{"|[\r\n]/.test(file)
    ? parseExport(file, 'The input,')
    : parseExport(await readExport(resolve(ctx.cwd, expandHome(file))), file);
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
