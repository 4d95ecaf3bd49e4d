import type { JournalEvent } from 'heddle/pack';
import { pipedIn } from '../../../../lib/piped.ts';
import { UNSPACED } from '../../../../lib/terms.ts';

const RUN_LENGTH = 5;

const PIECE = /[^\s"'`<>()[\]{}|;,]+/g;
const WORD = new RegExp(String.raw`${UNSPACED}|[[\p{L}\p{N}]--${UNSPACED}]+`, 'gv');
const ADDRESS = /^(?:[a-z]+:\/\/|(?=[a-z\d-]+(?:\.[a-z\d-]+)+\/))(.+)/;

/** Each run of words in a text, and each web address. A path is one word, because any listing has it. */
function* runsIn(text: string): Generator<string> {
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
      if (recent.push(word) > RUN_LENGTH) recent.shift();
      if (recent.length === RUN_LENGTH) yield recent.join(' ');
    }
  }
}

/** What an event showed the model that the user did not say. Every tool's result is foreign, whatever the tool. */
export function foreignIn(event: JournalEvent): string[] {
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
      return foreignIn(event.event);
    default:
      return [];
  }
}

/** A foreign text, and the place in the run's journal from which the model knew it. */
export interface Seen {
  readonly seq: number;
  readonly text: string;
}

/**
 * The suspects that share a run of words with a foreign text, unless the user said those words too. One with a `seq`
 * is compared only with what was seen before it.
 */
export function borrowers<Suspect extends { readonly text: string; readonly seq?: number }>(
  suspects: readonly Suspect[],
  seen: readonly Seen[],
  said: readonly string[],
): Suspect[] {
  const firstSeen = new Map(suspects.flatMap(({ text }) => [...runsIn(text)].map((run) => [run, Infinity])));
  for (const text of said) for (const run of runsIn(text)) firstSeen.delete(run);
  if (firstSeen.size === 0) return [];
  for (const { seq, text } of seen)
    for (const run of runsIn(text)) if (seq < (firstSeen.get(run) ?? -Infinity)) firstSeen.set(run, seq);
  return suspects.filter(({ text, seq = Infinity }) =>
    [...runsIn(text)].some((run) => (firstSeen.get(run) ?? Infinity) < seq),
  );
}
