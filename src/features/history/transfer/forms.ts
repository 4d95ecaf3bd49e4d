import type { SessionRecord } from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../../lib/clip.ts';
import { columns, formatTime, plural } from '../../../lib/format.ts';

export const sessionId = z
  .string()
  .regex(/^(?!last$)[^\p{C}]{1,128}$/iu, 'expected up to 128 printable characters, and not "last"');

const AGE = /^(\d{1,5}(?:\.\d+)?) ?(h|hours?|d|days?|w|weeks?)$/i;
const HOURS: Readonly<Record<string, number>> = { h: 1, d: 24, w: 168 };

export const age = z.string().trim().regex(AGE, 'expected hours, days or weeks, such as 12h, 30d or 8w');

export function ageInMs(text: string): number {
  const [, count, unit = ''] = AGE.exec(text) ?? [];
  return Number(count) * (HOURS[unit.charAt(0).toLowerCase()] ?? Number.NaN) * 3_600_000;
}

export const listed = (sessions: readonly SessionRecord[]): string =>
  columns(
    sessions.map(({ id, updatedAt, turns, title }) => [
      id,
      formatTime(updatedAt),
      plural(turns, 'turn'),
      oneLine(title, 60),
    ]),
  );
