import { strict } from 'chrono-node/en';

const ISO =
  /^(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:[T ](\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?$/i;
const MONTH = /\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)/i;
/** Other names of zones, such as IST, stand for more than one. */
const ZONE = /\b(?:GMT|UTC|[ECMP][SD]T)\b| [+-]\d\d:?\d\d\b/i;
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

/** The whole text must be one date, with its month by name and its year in full. */
function fromWords(text: string): string | undefined {
  const plain = text.replace(/^on | ?\(.*\)|\.$/gi, '').replace(/(?<=\d) ?(Z|UT)$/i, ' UTC');
  const [found] = strict.parse(plain, { timezone: 0 });
  if (found?.text !== plain || found.end || !MONTH.test(plain)) return undefined;
  const { start } = found;
  if (!start.isCertain('day') || !start.isCertain('year') || !plain.includes(String(start.get('year'))))
    return undefined;
  const time = inRange(start.date().getTime());
  if (!start.isCertain('hour')) return time?.slice(0, 10);
  if (!start.isCertain('timezoneOffset')) return time?.slice(0, 19);
  return ZONE.test(plain) ? time : undefined;
}

/** A time in ISO 8601, or undefined if it is in doubt. One that names no zone is given none. */
export function toIso(time: string | number): string | undefined {
  const text = String(time).trim().replace(/\s+/g, ' ');
  if (text.length > 100) return undefined;
  if (/^\d+(\.\d+)?$/.test(text)) return fromEpoch(Number(text));
  const iso = ISO.exec(text);
  return iso ? fromIso(iso) : fromWords(text);
}
