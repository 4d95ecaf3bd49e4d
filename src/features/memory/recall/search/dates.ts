import type { Span } from '../archive.ts';

const DAY_MS = 86_400_000;
/** People tell of a thing in the days after it. */
const DAYS_AFTER = 7;

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const MONTH = [...MONTHS.map((name) => `${name.slice(0, 3)}(?:${name.slice(3)})?`), 'sept'].join('|');
const DAY = String.raw`(\d{1,2})(?:st|nd|rd|th)?`;
const WRITTEN = new RegExp(String.raw`\b(?:${DAY} (?:of )?)?(${MONTH})\b\.?(?: ${DAY}\b)?(?:,? ?(\d{4})\b)?`, 'gi');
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

function writtenSpans(query: string, thisYear: number): Span[] {
  return [...query.matchAll(WRITTEN)].flatMap(({ 1: dayBefore, 2: name = '', 3: dayAfter, 4: year, index }) => {
    const day = Number(dayBefore ?? dayAfter) || undefined;
    // "May" and "march" are verbs too.
    if (!day && !year && !/\b(in|of|during|since|last|early|late) $/i.test(query.slice(0, index))) return [];
    const month = MONTHS.findIndex((month) => month.startsWith(name.toLowerCase()));
    const years = year ? [Number(year)] : Array.from({ length: YEARS_BACK }, (_, back) => thisYear - back);
    return years.map((one) => spanOf(one, month, day));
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

export const overlaps = (a: Span, b: Span): boolean => a.from <= b.to && b.from <= a.to;

export const contains = ({ from, to }: Span, time: number): boolean => from <= time && time <= to;
