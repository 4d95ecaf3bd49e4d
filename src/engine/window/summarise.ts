import { clip, oneLine } from '../../lib/clip.ts';
import { indent, plural } from '../../lib/format.ts';
import { describeCall } from '../../lib/run.ts';
import { callsOf, type Summary, textOf } from '../../protocol/index.ts';
import { inputOf } from '../state.ts';
import type { Entry } from './entries.ts';
import type { Scribe } from './scribe.ts';
import { BYTES_A_TOKEN, longestThatFits, sizeOfText, sum } from './size.ts';
import { describeSummary } from './summary-text.ts';

const MAX_REQUESTS = 4;
const LONGEST_SUMMARY = 2000;
const LONGEST_TEXT = 4000;
/** With its texts at this length, a span says enough. If it is then too long for one request, it takes more. */
const SHORTEST_TEXT = 200;
const WORDS_A_TOKEN = 0.45;

/** One that is the size of `room` at most. */
function fitted(text: string, room: number): string {
  const fits = (length: number) => sizeOfText(clip(text, length)) <= room;
  return clip(text, longestThatFits(room * BYTES_A_TOKEN, 100, fits));
}

/** Indented, so that nothing in a result can pass for a turn. */
function describeEntry({ label, message }: Entry, length: number): string {
  const shown = (text: string) => indent(clip(text, length)).trimStart();
  if (message.role === 'user') return `[${label}] user: ${shown(textOf(message.parts))}`;
  const said = textOf(message.parts).trim();
  const calls = callsOf(message.parts).map(
    ({ name, args }, index) =>
      `[${label}] ${name} ${oneLine(args, length / 2)} gave: ${shown(message.results?.[index]?.text ?? 'nothing')}`,
  );
  return [...(said ? [`[${label}] agent: ${shown(said)}`] : []), ...calls].join('\n');
}

/** What stands in for a summary when no model can write one: the last things that the agent did and said. */
function listOf(entries: readonly Entry[], room: number): string {
  const lines = entries.flatMap(({ label, message }) => {
    if (message.role === 'user') return [];
    const calls = callsOf(message.parts).map((call) => describeCall(call.name, inputOf(call)));
    return `[${label}] ${oneLine(calls.join('; ') || textOf(message.parts), 100)}`;
  });
  const opening = `No summary of these ${plural(lines.length, 'step')} was written. The last were:`;
  let left = room - sizeOfText(opening);
  const beyond = lines.findLastIndex((line) => {
    left -= sizeOfText(line) + 1;
    return left < 0;
  });
  return [opening, ...lines.slice(beyond + 1)].join('\n');
}

async function summaryOf(older: readonly Summary[], entries: readonly Entry[], room: number, scribe: Scribe) {
  const before = older.length > 0 ? fitted(older.map(describeSummary).join('\n'), scribe.room / 3) : '';
  const transcript = (length: number) =>
    [before, ...entries.map((entry) => describeEntry(entry, length))].filter(Boolean).join('\n');
  const length = longestThatFits(LONGEST_TEXT, SHORTEST_TEXT, (each) => sizeOfText(transcript(each)) <= scribe.room);
  const written = await scribe.summarise(fitted(transcript(length), scribe.room), Math.floor(room * WORDS_A_TOKEN));
  const kept = before && `${fitted(before, room / 2)}\n`;
  return {
    first: older[0]?.first ?? entries[0]?.label ?? '',
    last: entries.at(-1)?.label ?? '',
    text: written ? fitted(written, room) : kept + listOf(entries, room - sizeOfText(kept)),
  };
}

/** Adds summaries of a span. When the earlier ones leave too little of the `share`, they are summarised along with it. */
export async function summarise(
  earlier: readonly Summary[],
  span: readonly Entry[],
  share: number,
  scribe: Scribe,
): Promise<readonly Summary[]> {
  const entries = span.filter(({ note }) => !note);
  if (entries.length === 0)
    return earlier.map((summary) => ({ ...summary, text: fitted(summary.text, share / earlier.length) }));
  const least = sum(entries, (entry) => sizeOfText(describeEntry(entry, SHORTEST_TEXT)));
  const requests = Math.min(MAX_REQUESTS, entries.length, Math.ceil(least / scribe.room) || 1);
  const isFull = sum(earlier, (summary) => sizeOfText(describeSummary(summary))) > share / 2;
  const room = Math.min(LONGEST_SUMMARY, ((isFull ? 2 / 3 : 1 / 2) * share) / requests);

  const summaries = isFull ? [] : [...earlier];
  const each = Math.ceil(entries.length / requests);
  for (let at = 0; at < entries.length; at += each)
    summaries.push(await summaryOf(isFull && at === 0 ? earlier : [], entries.slice(at, at + each), room, scribe));
  return summaries;
}
