import { HeddleError, type LiveEvent, Models, notice, type SourceFilter, toFailure } from 'heddle/pack';
import { plural } from '../../../lib/format.ts';
import { progressOf } from '../../../lib/progress.ts';
import { savedAnswers } from '../saved-answers.ts';
import { replyFrom } from './answer.ts';
import type { Asking } from './asking.ts';
import { type DocumentReply, describeDocument, type Reply } from './result.ts';

/** Faults of one document's request. Any other would meet the next document too. */
const OWN_FAULTS = ['no_decision', 'context_overflow', 'request_rejected'];

/** Puts the question to each document in turn. The answers are saved as they come, so that a repeat resumes. */
export async function askEach(within: SourceFilter | undefined, asking: Asking, maxCost: number | undefined) {
  const { index, question, model } = asking;
  const { ctx } = index;
  const [unpriced] = maxCost ? await (await ctx.require(Models)).unpriced('agent') : [];
  if (unpriced)
    throw new HeddleError(
      'not_ready',
      `A limit in dollars cannot be kept, because the price of ${unpriced} is unknown. Set it under [models.catalog."${unpriced}"].`,
    );
  const sources = [];
  for (const source of await index.store.sources(within))
    if (source.chunks > 0 && !(await index.isOutdated(source.name, source.facts))) sources.push(source);
  // Each person's try is their own to resume and to clear.
  const asker = index.collection ? [index.checkout] : [];
  const saved = await savedAnswers<{ state: string; reply: Reply }>(index.store, [question, model, within, ...asker]);
  const resumed = sources.filter(({ name }) => saved.get(name)).length;
  if (resumed > 0) ctx.emit(notice(`Going on from an earlier try, which had asked ${plural(resumed, 'document')}.`));
  const advance = progressOf(ctx, 'Asking', { count: sources.length, noun: 'document' });

  const documents: DocumentReply[] = [];
  let stopped: string | null = null;
  for (const { name, facts } of sources) {
    const state = `${facts.hash} ${await index.stalenessOf(name, facts)}`;
    const earlier = saved.get(name);
    let reply: Reply | { error: string } | undefined = earlier?.state === state ? earlier.reply : undefined;
    try {
      if (!reply) {
        reply = await replyFrom([name], asking);
        await saved.set(name, { state, reply });
      }
    } catch (error) {
      ctx.signal.throwIfAborted();
      const { code, reason } = toFailure(error);
      reply = { error: reason };
      if (!OWN_FAULTS.includes(code)) stopped = reason;
    }
    if (stopped) break;
    const document = { source: index.shownName(name), ...reply };
    documents.push(document);
    const text = describeDocument(document);
    if (text) ctx.emit<LiveEvent>({ type: 'answer.delta', text });
    advance();
  }
  const remaining = sources.length - documents.filter((reply) => 'answer' in reply).length;
  if (remaining === 0) await saved.clear();
  return { documents, remaining, stopped };
}
