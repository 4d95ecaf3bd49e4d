import { mkdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type Context, findPlace, HeddleError, indexLocks, Journal, notice, removeSession } from 'heddle/pack';
import { progressOf } from '../../../lib/progress.ts';
import { mean, sum } from '../../../lib/statistics.ts';
import { type Conversation, readLocomo } from './locomo.ts';

export interface Score {
  readonly questions: number;
  /** The share of the questions for which an evidence turn was recalled whole. */
  readonly any: number;
  /** The share for which every one was. */
  readonly all: number;
  readonly meanChars: number;
}

interface Result {
  readonly conversation: string;
  readonly category: string;
  readonly found: readonly boolean[];
  readonly characters: number;
  readonly embedder: string | null;
}

/** What is used of the result of `recall`. */
interface Recalled {
  readonly passages: readonly { turnId: string; text: string }[];
  readonly embedder: string | null;
}

const scoreOf = (results: readonly Result[]): Score => ({
  questions: results.length,
  any: mean(results.map(({ found }) => Number(found.some(Boolean)))),
  all: mean(results.map(({ found }) => Number(found.every(Boolean)))),
  meanChars: mean(results.map(({ characters }) => characters)),
});

const scoresBy = (results: readonly Result[], key: 'conversation' | 'category') =>
  Object.entries(Object.groupBy(results, (result) => result[key])).map(([name, own = []]) => ({
    name,
    ...scoreOf(own),
  }));

async function resultOf<Value>(name: string, input: unknown, ctx: Context): Promise<Value> {
  const outcome = await ctx.invoke(name, input);
  if (outcome.kind === 'produced') return outcome.value as Value;
  throw new HeddleError('code' in outcome ? outcome.code : 'error', `"${name}" failed: ${outcome.reason}`);
}

/** Removes every session of the evaluation's workspace, those of an evaluation that was killed too. */
async function removeSessions(ctx: Context): Promise<void> {
  const journal = await ctx.require(Journal);
  for (const { id } of await journal.sessions({ workspace: ctx.place.workspace })) await removeSession(id, ctx);
}

async function ask({ name, turns, questions }: Conversation, file: string, maxChars: number, ctx: Context) {
  writeFileSync(file, turns.map((turn) => `${JSON.stringify(turn)}\n`).join(''));
  const { sessionId: session } = await resultOf<{ sessionId: string }>('sessions import', { file }, ctx);
  const texts = new Map(turns.map(({ id, text }) => [id, text.trim()]));
  const results: Result[] = [];
  const advance = progressOf(ctx, `Scoring ${name}`, { count: questions.length, noun: 'question' });
  for (const { question: query, evidence, category } of questions) {
    const input = { query, session, maxChars, embed: results.length === 0 };
    const { passages, embedder } = await resultOf<Recalled>('recall', input, ctx);
    results.push({
      conversation: name,
      category: String(category),
      found: evidence.map((id) =>
        passages.some(({ turnId, text }) => turnId === id && text.includes(texts.get(id) ?? '')),
      ),
      characters: sum(passages, ({ text }) => text.length),
      embedder,
    });
    advance();
  }
  return results;
}

export async function evaluateMemory({ file, maxChars }: { file: string; maxChars: number }, outer: Context) {
  const conversations = await readLocomo(resolve(outer.cwd, file));
  const onWait = () => outer.emit(notice('Another "eval memory" is running. Waiting for it.'));
  using _lock = await (await outer.require(indexLocks)).acquire('eval memory', { signal: outer.signal, onWait });
  // Always the same workspace, so that no empty index is left for each evaluation.
  const folder = join(realpathSync(outer.home), 'eval-memory');
  mkdirSync(folder, { recursive: true });

  const told = new Set<string>();
  await using ctx = outer.scope({
    place: findPlace(folder, folder),
    onEvent(event) {
      const { type, message = '' } = event as { type: string; message?: string };
      // Every question would repeat the first one's warning, which is the one that has the cause.
      const [sentence = ''] = message.split('. ');
      if (type !== 'notice' || !told.has(sentence)) outer.emit(event);
      told.add(sentence);
    },
  });
  const results: Result[] = [];
  try {
    for (const conversation of conversations) {
      await removeSessions(ctx);
      results.push(...(await ask(conversation, join(folder, 'turns.jsonl'), maxChars, ctx)));
    }
  } finally {
    await removeSessions(ctx);
    rmSync(folder, { recursive: true, force: true });
  }
  const [embedder = null, ...others] = new Set(results.map((result) => result.embedder));
  if (others.length > 0)
    throw new HeddleError(
      'not_ready',
      'The embedder worked for some questions only, so a score would mislead. Run this again, or set HEDDLE_EMBEDDER=none.',
    );
  const [categories, byConversation] = [scoresBy(results, 'category'), scoresBy(results, 'conversation')];
  return { maxChars, embedder, ...scoreOf(results), categories, conversations: byConversation };
}
