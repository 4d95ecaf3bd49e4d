import { hash } from 'node:crypto';
import type { JournalEntry, WholeSession } from 'heddle/pack';
import * as z from 'zod';
import { inert } from '../../../lib/terminal.ts';
import { event } from './event-shapes.ts';
import type { Line } from './json-lines.ts';
import { LATEST_TIME } from './parse-time.ts';
import { type ExportedPicture, exportedPicture } from './pictures.ts';
import { sessionId } from './session-id.ts';

const FORMAT = 'heddle-session';
const VERSION = 1;

const heading = z.object({
  version: z.literal(VERSION),
  id: sessionId,
  title: z.string(),
  // They are in the heading, where a reader that knows nothing of them passes them by.
  pictures: z.array(exportedPicture).default([]),
});
const record = z.object({
  // A run's id also names files.
  run: z.string().regex(/^[\da-f]{12}$/, 'expected 12 hexadecimal digits'),
  seq: z.int(),
  at: z.int().min(0).max(LATEST_TIME),
  clock: z.int().min(0),
  event,
});

/** The same in a file as on stdout, where the command line escapes what a terminal would act on. */
const asLine = (value: unknown) => `${inert(JSON.stringify(value))}\n`;

/** A heading, a line for each entry of each run, and a checksum of them all. */
export function toArchive({ id, title, runs }: WholeSession, pictures: readonly ExportedPicture[] = []): string {
  const records = runs.flatMap((run) =>
    run.entries.map(({ seq, at, clock, event }) => ({ run: run.id, seq, at, clock, event })),
  );
  const body = [{ format: FORMAT, version: VERSION, id, title, ...(pictures.length > 0 && { pictures }) }, ...records]
    .map(asLine)
    .join('');
  return body + asLine({ sha256: hash('sha256', body) });
}

export const isArchive = ({ value }: Line): boolean => value.format === FORMAT;

function check<T>(line: Line, schema: z.ZodType<T>): T {
  const { data, error } = schema.safeParse(line.value);
  const [issue] = error?.issues ?? [];
  return data ?? line.refuse(`"${issue?.path.join('.')}" is not as Heddle writes it (${issue?.message}).`);
}

export function fromArchive([first, ...rest]: readonly [Line, ...Line[]]): {
  whole: WholeSession;
  pictures: ExportedPicture[];
} {
  const { version } = first.value;
  if (typeof version === 'number' && version > VERSION)
    first.refuse(`a newer Heddle wrote this (version ${version}; this one reads up to ${VERSION}). Upgrade Heddle.`);
  const { id, title, pictures } = check(first, heading);
  const last = rest.pop() ?? first;
  if (!('sha256' in last.value)) last.refuse('the export is cut off after this line. Export the session again.');
  if (last.value.sha256 !== hash('sha256', [first, ...rest].map(({ value }) => asLine(value)).join('')))
    last.refuse('the checksum does not match, so the export is damaged or was edited. Export the session again.');

  const runs = new Map<string, JournalEntry[]>();
  for (const line of rest) {
    const { run, seq, at, clock } = check(line, record);
    // The event itself is kept, since parsing reorders its fields.
    const { event } = line.value as Pick<JournalEntry, 'event'>;
    const entries = runs.get(run) ?? [];
    runs.set(run, entries);
    if (seq !== entries.length + 1) line.refuse(`entry ${seq} of run ${run} is out of order.`);
    if ((event.type === 'run.started') !== (seq === 1)) line.refuse('a run has one "run.started", as its first event.');
    if (event.type === 'run.started' && event.sessionId !== id) line.refuse(`run ${run} is of another session.`);
    entries.push({ seq, at, clock, event });
  }
  if (runs.size === 0) last.refuse('the export has no runs.');
  if (pictures.some(({ run }) => !runs.has(run))) first.refuse('a picture is of a run that the export does not have.');
  return { whole: { id, title, runs: Array.from(runs, ([run, entries]) => ({ id: run, entries })) }, pictures };
}
