import { isTable } from '../../kernel/index.ts';

// The ways in which providers say when to come back. Each gives milliseconds from now, or NaN.

const UNIT_MS: Readonly<Record<string, number>> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };
const AMOUNT =
  /(\d+(?:\.\d+)?) ?(ms|milliseconds?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])/gi;
const IN_WORDS = new RegExp(`(?:try again|retry|resets?) (?:in|after) ~?((?:${AMOUNT.source}(?:,? (?:and )?)?)+)`, 'i');
/** A time that is further off is a mistake, and may be no date at all. */
const MAX_WAIT_MS = 366 * 86_400_000;

/** Such as "2h13m" or "1 hour, 5 minutes". */
function fromDuration(text: string): number {
  const parts = Array.from(text.toLowerCase().matchAll(AMOUNT), ([, amount, unit = '']) => {
    return Number(amount) * (/^(ms|milli)/.test(unit) ? 1 : (UNIT_MS[unit.charAt(0)] ?? NaN));
  });
  return parts.length > 0 ? parts.reduce((sum, part) => sum + part) : NaN;
}

/** A date, a duration, seconds from now, or seconds or milliseconds since 1970. */
function fromValue(value: unknown): number {
  const text = String(value ?? '').trim();
  if (!/^[\d.]+$/.test(text)) return /\d:\d\d/.test(text) ? Date.parse(text) - Date.now() : fromDuration(text);
  const number = Number(text);
  if (number < 1e9) return number * 1000;
  return (number < 1e12 ? number * 1000 : number) - Date.now();
}

/** Each limit has a header for its reset, and all are sent. Only those with nothing remaining are waited for. */
function fromResetHeaders(headers: Readonly<Record<string, unknown>>): number {
  const waits = Object.entries(headers)
    .filter(([name]) => /ratelimit.*-reset/.test(name) && !(Number(headers[name.replace('reset', 'remaining')]) > 0))
    .map(([, value]) => fromValue(value))
    .filter(Number.isFinite);
  return waits.length > 0 ? Math.max(...waits) : NaN;
}

/** How long a provider's error asks us to wait. Some of what it sends means that only with status 429. */
export function retryAfterMs(status: number | undefined, given: unknown, body: string): number | undefined {
  const headers = isTable(given) ? given : {};
  const field = (name: string) => new RegExp(`"${name}":\\s*"?([^",}]+)`, 'i').exec(body)?.[1];
  const candidates = [
    Number(headers['retry-after-ms']),
    fromValue(headers['retry-after']),
    fromValue(field('retryDelay')),
  ];
  if (status === 429) {
    candidates.push(
      fromValue(field('resets_in_seconds') ?? field('resets?_at') ?? field('x-ratelimit-reset')),
      fromDuration(IN_WORDS.exec(body)?.[1] ?? ''),
      fromResetHeaders(headers),
    );
  }
  const wait = candidates.find((ms) => ms < MAX_WAIT_MS);
  return wait === undefined ? undefined : Math.max(0, wait);
}
