import {
  type CallPart,
  callsOf,
  isTable,
  type JournalEntry,
  type PastMessage,
  type RunRecord,
  textOf,
} from 'heddle/pack';
import { parseJson } from '../../../lib/json.ts';
import { ownWords, pipedIn } from '../../../lib/piped.ts';
import type { Origin } from './storage.ts';

// Reads from a journal what can be recalled, and who said it.

const LABEL = /^(\p{L}[\p{L}\p{M} .'-]{0,30}): /u;
const ADDRESS = /(?<=, )\p{Lu}\p{Ll}+(?=[,.!?])/gu;
/** How often one side must use a name, in all and for each use by the other, before it counts as the other's. */
const MIN_ADDRESSES = 3;
const ONE_SIDED = 10;
const MAX_NAMES = 2;

/** The names with which the other side keeps addressing a role, as in "Thanks, Ann!" */
function namesFor(role: PastMessage['role'], history: readonly PastMessage[]): string[] {
  const uses = history.flatMap((message) =>
    (message.text.match(ADDRESS) ?? []).map((name) => ({ name, by: message.role })),
  );
  return [...Map.groupBy(uses, ({ name }) => name)]
    .filter(([, all]) => all.length >= Math.max(MIN_ADDRESSES, ONE_SIDED * all.filter(({ by }) => by === role).length))
    .sort(([, a], [, b]) => b.length - a.length)
    .slice(0, MAX_NAMES)
    .map(([name]) => name);
}

/** Who said each message: as given, or as in "Name: words" if most are written so, or else a role. */
function speakersOf(history: readonly PastMessage[]): Pick<Origin, 'speaker' | 'names'>[] {
  const labels = history.map(({ text }) => LABEL.exec(text)?.[1]);
  const given = labels.filter(Boolean);
  const isLabelled = given.length > history.length / 2 && new Set(given).size <= given.length / 2;
  const guessed = { user: namesFor('user', history), assistant: namesFor('assistant', history) };
  return history.map(({ speaker, role }, i) => {
    const name = speaker ?? (isLabelled ? labels[i] : undefined);
    // A role is an ordinary word too, as in "the user table".
    if (name && name.toLowerCase() !== role) return { speaker: name, names: [name] };
    return { speaker: role, names: guessed[role] };
  });
}

/** A message, a call or a result. */
export interface Item {
  readonly role: 'user' | 'assistant' | 'tool';
  readonly text: string;
  readonly origin: Omit<Origin, 'part'>;
  /** From a history that its caller may pass again with every turn. */
  readonly mayRepeat?: boolean;
}

/** A call of `recall` would only repeat the index, and one of `ask_user` is indexed as what was said. */
const UNINDEXED = ['recall', 'ask_user'];

/** Without JSON's escapes, which would join a line's first word to an "n". */
function argumentsOf({ args }: CallPart): string {
  const value = parseJson(args);
  if (!isTable(value)) return args;
  return Object.entries(value)
    .map(([name, given]) => `${name}: ${typeof given === 'string' ? given : JSON.stringify(given)}`)
    .join('\n');
}

/** What a journal has to recall, in order. Heddle's own notes are no part of it. */
export function itemsOf({ id: runId, sessionId }: RunRecord, entries: readonly JournalEntry[]): Item[] {
  const all: Item[] = [];
  // A fork's summaries name a turn as its original session did.
  const first = entries[0]?.event;
  const turnId = (first?.type === 'run.started' && first.inherited?.runId) || runId;
  let step = 0;
  let calls: CallPart[] = [];
  const asked = new Set<number>();
  /** By the call that started the child. */
  const childCalls = new Map<number, CallPart[]>();

  for (const { at, event } of entries) {
    const add = (role: Item['role'], text: string, more: Partial<Origin> = {}, mayRepeat = false) => {
      const usual = { turnId, sessionId, speaker: role, at: new Date(at).toISOString() };
      const origin = { ...usual, ...(step > 0 && { step }), runId, order: all.length, ...more };
      if (text.trim()) all.push({ role, text, origin, mayRepeat });
    };
    const addCalls = (made: readonly CallPart[]) => {
      for (const call of made)
        if (!UNINDEXED.includes(call.name)) add('tool', argumentsOf(call), { tool: `${call.name} call` });
    };
    const addResult = (call: CallPart | undefined, text: string) => {
      if (call && !UNINDEXED.includes(call.name)) add('tool', text, { tool: `${call.name} result` });
    };
    if (event.type === 'run.started') {
      const { history = [], imported, goal } = event;
      const speakers = speakersOf(history);
      for (const [i, { role, text, id, at: given = '' }] of history.entries()) {
        const time = Number.isNaN(Date.parse(given)) ? {} : { at: given };
        add(role, text, { turnId: id ?? turnId, ...speakers[i], ...time }, !imported);
      }
      if (!imported) add('user', ownWords(goal), { isGoal: true });
      add('tool', pipedIn(goal), { tool: 'piped input' });
    } else if (event.type === 'decided') {
      step++;
      calls = callsOf(event.parts);
      asked.clear();
      add('assistant', textOf(event.parts));
      addCalls(calls);
    } else if (event.type === 'delegated') {
      const { index, event: inner } = event;
      if (inner.type === 'decided') childCalls.set(index, callsOf(inner.parts));
      if (inner.type === 'decided') addCalls(callsOf(inner.parts));
      if (inner.type === 'tool.finished') addResult(childCalls.get(index)?.[inner.index], inner.observation);
    } else if (event.type === 'steered') add('user', event.text);
    else if (event.type === 'asked') {
      asked.add(event.index);
      add('assistant', [event.question.text, ...event.question.choices].join('\n'));
    } else if (event.type === 'tool.finished') {
      if (asked.has(event.index) && event.outcome === 'produced') add('user', event.observation);
      else addResult(calls[event.index], event.observation);
    } else if (event.type === 'run.stopped') add('assistant', event.draft ?? '');
  }
  return all;
}
