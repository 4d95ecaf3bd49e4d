const ISO =
  /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ](\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?$/i;
const MONTH = /\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b/i;
const ZONE = /\b(?:GMT|UTC?|Z|[ECMP][SD]T)\b(?:[+-]\d\d:?\d\d)?|(?<= )[+-]\d\d:?\d\d\b/i;
/** Seconds reach this in the year 5138, and milliseconds passed it in 1973. */
const FIRST_MILLISECONDS = 1e11;
export const LATEST_TIME = Date.UTC(9999, 0);

const inRange = (ms: number) => (Math.abs(ms) <= LATEST_TIME ? new Date(ms).toISOString() : undefined);

function fromEpoch(count: number): string | undefined {
  // One of four or eight digits is more likely a year, or a date with no dashes.
  if (count < 0 || /^(\d{4}|\d{8})$/.test(String(count))) return undefined;
  return inRange(count < FIRST_MILLISECONDS ? count * 1000 : count);
}

function fromIso([, year, month = '', day = '', hour, rest, zone = '']: RegExpExecArray): string | undefined {
  const date = `${year}-${month.padStart(2, '0')}-${day.padStart(2, '0')}`;
  const offset = /^[+-]/.test(zone) ? `${zone.slice(0, 3)}:${zone.length > 3 ? zone.slice(-2) : '00'}` : zone && 'Z';
  const time = hour ? `${date}T${hour.padStart(2, '0')}${rest}${offset}` : date;
  // Date takes 30 February for a day in March.
  return inRange(Date.parse(date))?.startsWith(date) && inRange(Date.parse(time)) ? time : undefined;
}

function fromWords(text: string): string | undefined {
  const plain = text.replace(/\b(on|at)\b|(?<=\d)(st|nd|rd|th)\b|\(.*\)/gi, ' ').replace(/(?<=\d)(?=[ap]m\b)/i, ' ');
  const day = /(?<![\d:])\d\d?(?![\d:])/.exec(plain)?.[0];
  if (!MONTH.test(plain) || !day || !/\b\d{4}\b/.test(plain.replace(ZONE, ''))) return undefined;
  const onTheClock = Date.parse(`${plain.replace(ZONE, '')} UTC`);
  if (new Date(onTheClock).getUTCDate() !== Number(day)) return undefined;
  return ZONE.test(plain)
    ? inRange(Date.parse(plain))
    : inRange(onTheClock)?.slice(0, /:|[ap]m\b/i.test(plain) ? 19 : 10);
}

/** A time in ISO 8601, or undefined if it is in doubt. One that names no zone is given none. */
export function toIso(time: string | number): string | undefined {
  const text = String(time).trim().replace(/\s+/g, ' ');
  if (text.length > 100) return undefined;
  if (/^\d+(\.\d+)?$/.test(text)) return fromEpoch(Number(text));
  const iso = ISO.exec(text);
  return iso ? fromIso(iso) : fromWords(text);
}
