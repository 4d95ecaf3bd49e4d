import { type CallPart, callsOf, isTable, type JournalEntry, type RunRecord, textOf } from 'heddle/pack';
import { parseJson } from '../../../../lib/json.ts';
import { ownWords, pipedIn } from '../../../../lib/piped.ts';
import type { Origin } from '../archive.ts';
import { speakersOf } from '../speakers.ts';

/** A message, a call or a result. */
export interface Utterance {
  readonly role: 'user' | 'assistant' | 'tool';
  readonly text: string;
  readonly origin: Omit<Origin, 'part'>;
  /** From a history that its caller may pass again with every turn. */
  readonly mayRepeat?: boolean;
}

/** A call of `recall` would only repeat the archive, and one of `ask_user` is indexed as what was said. */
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
export function utterancesOf({ id: runId, sessionId }: RunRecord, entries: readonly JournalEntry[]): Utterance[] {
  const all: Utterance[] = [];
  let step = 0;
  let calls: CallPart[] = [];
  const asked = new Set<number>();
  /** By the call that started the child. */
  const childCalls = new Map<number, CallPart[]>();

  for (const { at, event } of entries) {
    const add = (role: Utterance['role'], text: string, more: Partial<Origin> = {}, mayRepeat = false) => {
      const usual = { turnId: runId, sessionId, speaker: role, at: new Date(at).toISOString() };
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
        add(role, text, { turnId: id ?? runId, ...speakers[i], ...time }, !imported);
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
