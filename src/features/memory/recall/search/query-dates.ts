import { Chrono, casual } from 'chrono-node/en';
import type { Span } from '../storage.ts';

const DAY_MS = 86_400_000;
/** People tell of a thing in the days after it. */
const DAYS_AFTER = 7;

const MONTH = /\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)/i;
const ISO = /\b(\d{4})-(0[1-9]|1[0-2])(?:-(\d\d))?\b/g;
/** With no year given, a date may be in any of the latest ones. */
const YEARS_BACK = 10;

/** A day in local time, or with no day a month. */
function spanOf(year: number, month: number, day?: number): Span {
  const end = day === undefined ? new Date(year, month + 1) : new Date(year, month, day + 1);
  return { from: new Date(year, month, day ?? 1).getTime(), to: end.getTime() - 1 };
}

const isoSpans = (text: string) =>
  Array.from(text.matchAll(ISO), ([, year, month, day]) =>
    spanOf(Number(year), Number(month) - 1, Number(day) || undefined),
  );

/** With no refiners, "two days before 5 May" names 5 May, and a range names each of its ends. */
const chrono = new Chrono({ parsers: casual.parsers, refiners: [] });
/** Only what the query itself gives is used of a result, and in this year every day exists. */
const LEAP_YEAR = new Date(2024, 6);

function writtenSpans(query: string, thisYear: number): Span[] {
  if (!MONTH.test(query)) return [];
  // The parser passes over a month of three letters unless a space follows it.
  const spaced = query.replace(/[?!]?$/, ' ');
  const found = chrono.parse(spaced, LEAP_YEAR).sort((a, b) => a.index - b.index || b.text.length - a.text.length);
  let readTo = 0;
  return found.flatMap(({ start, end, index, text }) => {
    // "5 May 2023" is also found as "May 2023".
    if (index < readTo || !MONTH.test(text)) return [];
    readTo = index + text.length;
    return (end ? [start, end] : [start]).flatMap((date) => {
      const day = date.isCertain('day') ? Number(date.get('day')) : undefined;
      // In "on 5 May 12 people came", 12 is no year.
      const year = /\d{4}/.test(text) && date.get('year');
      // "May" and "march" are verbs too.
      if (!day && !year && !/\b(in|of|during|since|last|early|late) $/i.test(query.slice(0, index))) return [];
      const years = year ? [year] : Array.from({ length: YEARS_BACK }, (_, back) => thisYear - back);
      return years.map((one) => spanOf(one, Number(date.get('month')) - 1, day));
    });
  });
}

/** When the days and months that a query names, in English or in ISO 8601, would have been spoken of. */
export function spansIn(query: string): Span[] {
  const now = new Date();
  const recent = ['today', 'yesterday'].flatMap((word, back) =>
    new RegExp(`\\b${word}\\b`, 'i').test(query) ? spanOf(now.getFullYear(), now.getMonth(), now.getDate() - back) : [],
  );
  const named = [...isoSpans(query), ...writtenSpans(query, now.getFullYear())];
  return [...recent, ...named.map(({ from, to }) => ({ from, to: to + DAYS_AFTER * DAY_MS }))];
}

/** From the start of one day to the end of another, each as YYYY-MM-DD. */
export const between = (since = '', until = ''): Span => ({
  from: isoSpans(since)[0]?.from ?? -Infinity,
  to: isoSpans(until)[0]?.to ?? Infinity,
});
