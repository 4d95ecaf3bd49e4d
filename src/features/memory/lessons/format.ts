import { HeddleError } from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../../lib/clip.ts';
import { parseJson } from '../../../lib/json.ts';
import { type Lesson, LONGEST_TEXT, LONGEST_TOPIC, MAX_LESSONS, MAX_SOURCES } from './lesson.ts';

const HEADER = { format: 'heddle-lessons', version: 1 } as const;

const line = (longest: number) =>
  z
    .string()
    .max(longest)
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
  topic: line(LONGEST_TOPIC),
  text: line(LONGEST_TEXT).regex(/\S/, 'expected some words'),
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
