import { renderPrompt } from '../../kernel/index.ts';
import { clip, oneLine } from '../../lib/clip.ts';
import { indent, plural } from '../../lib/format.ts';
import { describeCall } from '../../lib/run.ts';
import { sum } from '../../lib/statistics.ts';
import { callsOf, type Summary, textOf, userMessage } from '../../protocol/index.ts';
import { withoutPictures } from '../pictures/in-messages.ts';
import { inputOf } from '../state.ts';
import type { CompactionModel } from './compaction-model.ts';
import { describeSummary } from './conversation.ts';
import type { Entry } from './entries.ts';
import { BYTES_PER_TOKEN, longestThatFits, sizeOfText } from './size.ts';

const MAX_REQUESTS = 4;
const MAX_SUMMARY_TOKENS = 2000;
const MAX_TEXT_LENGTH = 4000;
/** With its texts at this length, a span says enough. If it is then too long for one request, it takes more. */
const MIN_TEXT_LENGTH = 200;
const WORDS_PER_TOKEN = 0.45;

function clipToTokens(text: string, maxTokens: number): string {
  const fits = (length: number) => sizeOfText(clip(text, length)) <= maxTokens;
  return clip(text, longestThatFits(maxTokens * BYTES_PER_TOKEN, 100, fits));
}

/** Indented, so that nothing in a result can pass for a turn. */
function describeEntry({ label, message: whole }: Entry, length: number): string {
  const message = withoutPictures(whole);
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
function listOf(entries: readonly Entry[], maxTokens: number): string {
  const lines = entries.flatMap(({ label, message }) => {
    if (message.role === 'user') return [];
    const calls = callsOf(message.parts).map((call) => describeCall(call.name, inputOf(call)));
    return `[${label}] ${oneLine(calls.join('; ') || textOf(message.parts), 100)}`;
  });
  const opening = `No summary of these ${plural(lines.length, 'step')} was written. The last were:`;
  let left = maxTokens - sizeOfText(opening);
  const beyond = lines.findLastIndex((line) => {
    left -= sizeOfText(line) + 1;
    return left < 0;
  });
  return [opening, ...lines.slice(beyond + 1)].join('\n');
}

const askForSummary = (transcript: string, maxTokens: number, model: CompactionModel) =>
  model.attempt('No summary could be written, so a list of what was done stands in for it', async (models, ctx) => {
    const words = String(Math.floor(maxTokens * WORDS_PER_TOKEN));
    const { parts } = await models.decide('fast', {
      system: await renderPrompt(ctx, 'summary.system'),
      messages: [userMessage(await renderPrompt(ctx, 'summary.request', { transcript, words }))],
      tools: [],
    });
    return textOf(parts).trim();
  });

async function summaryOf(
  older: readonly Summary[],
  entries: readonly Entry[],
  maxTokens: number,
  model: CompactionModel,
) {
  const before = older.length > 0 ? clipToTokens(older.map(describeSummary).join('\n'), model.maxTokens / 3) : '';
  const transcript = (length: number) =>
    [before, ...entries.map((entry) => describeEntry(entry, length))].filter(Boolean).join('\n');
  const length = longestThatFits(
    MAX_TEXT_LENGTH,
    MIN_TEXT_LENGTH,
    (each) => sizeOfText(transcript(each)) <= model.maxTokens,
  );
  const written = await askForSummary(clipToTokens(transcript(length), model.maxTokens), maxTokens, model);
  const kept = before && `${clipToTokens(before, maxTokens / 2)}\n`;
  return {
    first: older[0]?.first ?? entries[0]?.label ?? '',
    last: entries.at(-1)?.label ?? '',
    text: written ? clipToTokens(written, maxTokens) : kept + listOf(entries, maxTokens - sizeOfText(kept)),
  };
}

/** Adds summaries of a span. When the earlier ones leave too little of the `share`, they are summarised along with it. */
export async function summarise(
  earlier: readonly Summary[],
  span: readonly Entry[],
  share: number,
  model: CompactionModel,
): Promise<readonly Summary[]> {
  const entries = span.filter(({ note }) => !note);
  if (entries.length === 0)
    return earlier.map((summary) => ({ ...summary, text: clipToTokens(summary.text, share / earlier.length) }));
  const minTokens = sum(entries, (entry) => sizeOfText(describeEntry(entry, MIN_TEXT_LENGTH)));
  const requests = Math.min(MAX_REQUESTS, entries.length, Math.ceil(minTokens / model.maxTokens) || 1);
  const isFull = sum(earlier, (summary) => sizeOfText(describeSummary(summary))) > share / 2;
  const maxTokens = Math.min(MAX_SUMMARY_TOKENS, ((isFull ? 2 / 3 : 1 / 2) * share) / requests);

  const summaries = isFull ? [] : [...earlier];
  const each = Math.ceil(entries.length / requests);
  for (let at = 0; at < entries.length; at += each)
    summaries.push(await summaryOf(isFull && at === 0 ? earlier : [], entries.slice(at, at + each), maxTokens, model));
  return summaries;
}
