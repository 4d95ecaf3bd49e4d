import { type CurrentRun, type Journal, type JournalEntry, type JournalEvent, readHistory } from 'heddle/pack';
import { ownWords, pipedIn } from '../../../../lib/piped.ts';
import { UNSPACED } from '../../../../lib/terms.ts';
import { callsIn } from './call-summaries.ts';
import { lastOf } from './incidents.ts';

// Keeps the words of pages, documents and tool results out of lessons, which later runs would take as advice.

const PHRASE_WORDS = 5;

const PIECE = /[^\s"'`<>()[\]{}|;,]+/g;
const WORD = new RegExp(String.raw`${UNSPACED}|[[\p{L}\p{N}]--${UNSPACED}]+`, 'gv');
const ADDRESS = /^(?:[a-z]+:\/\/|(?=[a-z\d-]+(?:\.[a-z\d-]+)+\/))(.+)/;

/** Each phrase of a few words in a text, and each web address. A path is one word, because any listing has it. */
function* phrasesIn(text: string): Generator<string> {
  const folded = text
    .normalize('NFKD')
    .replace(/[\p{M}\p{Cf}]|\\[nrt]/gu, (found) => (found.startsWith('\\') ? ' ' : ''))
    .toLowerCase();
  const recent: string[] = [];
  for (const [piece] of folded.matchAll(PIECE)) {
    const address = ADDRESS.exec(piece)?.[1]?.match(WORD);
    if (address) yield address.join('/');
    const words = piece.match(WORD) ?? [];
    for (const word of piece.includes('/') && words.length > 0 ? [words.join('/')] : words) {
      if (recent.push(word) > PHRASE_WORDS) recent.shift();
      if (recent.length === PHRASE_WORDS) yield recent.join(' ');
    }
  }
}

/** What an event showed the model that the user did not say. Every tool's result is untrusted, whatever the tool. */
function untrustedIn(event: JournalEvent): string[] {
  switch (event.type) {
    case 'run.started':
      return [event.system, pipedIn(event.goal), ...(event.history ?? []).map(({ text }) => text)];
    case 'tool.finished':
      return [event.observation, ...(event.notes ?? [])];
    case 'briefed':
      return Object.values(event.instructions);
    case 'noted':
      return [event.text];
    case 'reviewed':
      return [event.objection ?? ''];
    case 'compacted':
      return event.summaries.map(({ text }) => text);
    case 'kept':
      return [event.json];
    case 'delegated':
      return untrustedIn(event.event);
    default:
      return [];
  }
}

/** The journals of a session's earlier turns that were in view when this one began, newest first. */
async function turnsInView({ runId, sessionId }: CurrentRun, journal: Journal): Promise<JournalEntry[][]> {
  const turns: JournalEntry[][] = [];
  let oldest: string | undefined;
  for (const { id } of await journal.list({ sessionId, before: runId })) {
    const turn = await readHistory(journal, id);
    turns.push(turn);
    oldest ??= lastOf(turn, 'compacted')?.from?.runId;
    if (id === oldest) break;
  }
  return turns;
}

/**
 * Gives a filter for the suspects that share a phrase with an untrusted text that the model saw, unless the user said
 * those words too. One with a `seq` is compared only with what was seen before it.
 */
export async function copyFinder(run: CurrentRun, entries: readonly JournalEntry[], journal: Journal) {
  const all = [...(await turnsInView(run, journal)).flat().map(({ event }) => ({ seq: -1, event })), ...entries];
  const asked = all.flatMap(({ event }) =>
    event.type === 'run.started' && !event.imported ? [ownWords(event.goal), ...(event.checks ?? [])] : [],
  );
  const said = [...asked, ...callsIn(entries).flatMap(({ refusal }) => refusal ?? [])];

  return <Suspect extends { readonly text: string; readonly seq?: number }>(
    suspects: readonly Suspect[],
  ): Suspect[] => {
    const firstSeen = new Map(suspects.flatMap(({ text }) => [...phrasesIn(text)].map((phrase) => [phrase, Infinity])));
    for (const text of said) for (const phrase of phrasesIn(text)) firstSeen.delete(phrase);
    if (firstSeen.size === 0) return [];
    for (const { seq, event } of all)
      for (const text of untrustedIn(event))
        for (const phrase of phrasesIn(text))
          if (seq < (firstSeen.get(phrase) ?? -Infinity)) firstSeen.set(phrase, seq);
    return suspects.filter(({ text, seq = Infinity }) =>
      [...phrasesIn(text)].some((phrase) => (firstSeen.get(phrase) ?? Infinity) < seq),
    );
  };
}
