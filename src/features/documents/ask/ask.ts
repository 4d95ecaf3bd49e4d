import {
  type Context,
  HeddleError,
  type LiveEvent,
  Meter,
  Models,
  notice,
  type SourceFilter,
  toFailure,
  warning,
} from 'heddle/pack';
import { plural } from '../../../lib/format.ts';
import { collectionOf } from '../collections.ts';
import { checkoutOf } from '../copies.ts';
import { progressOf } from '../indexing/progress.ts';
import { refresh } from '../indexing/refresh.ts';
import { shownName } from '../names.ts';
import { findPipeline } from '../search/pipelines.ts';
import { searchSettings } from '../settings.ts';
import { checkIndexed, filterFor, openShelf, unserved } from '../shelf.ts';
import { isOutdated, stalenessOf } from '../stamp.ts';
import { answerFrom } from './answer.ts';
import { countUnread, type Gathering, gather } from './gather.ts';
import { savedAnswers } from './saved.ts';
import { type AskResult, type DocumentReply, describeDocument, type Reply } from './show.ts';
import { Tally } from './tally.ts';

interface Input {
  readonly question: string;
  readonly path?: string;
  readonly each: boolean;
  readonly limit?: number;
  readonly pipeline?: string;
  readonly model?: string;
  readonly maxCost?: number;
}

interface Asking extends Gathering {
  readonly tally: Tally;
  readonly model: string;
  readonly isSmall: boolean;
  /** Warns of each thing once. */
  warn(note: string): void;
}

/** The rest of the window is for the reply, and for a second try with the first in view. */
const SHARE_OF_WINDOW = 0.5;
/** A small local model reads slowly, and is led astray by passages that are beside the point. */
const USUAL_LIMIT = { small: 3, other: 8 };
/** Faults of one document's request. Any other would meet the next document too. */
const OWN_FAULTS = ['no_decision', 'context_overflow', 'request_rejected'];

const WITHDRAWN =
  'No answer was found in the documents. The model gave one, and took it back when its citations failed.';

async function replyFrom(
  within: SourceFilter | undefined,
  asking: Asking,
  ctx: Context,
  onText?: (text: string) => void,
): Promise<Reply> {
  const { passages, whole, notes } = await gather(asking, within, ctx);
  notes.forEach(asking.warn);
  if (onText) ctx.emit(notice(`Reading ${whole ? 'all ' : ''}${plural(passages.length, 'passage')}`));
  const { text, citations, withdrawn } = await answerFrom({ ...asking, passages, onText }, ctx);
  const none = whole
    ? 'The documents do not answer this question.'
    : `The documents do not answer this question, as far as a search shows (${plural(passages.length, 'passage')} read).`;
  return {
    answer: text || (withdrawn ? WITHDRAWN : none),
    answered: citations.some(({ supported }) => supported),
    citations,
    readWhole: whole,
  };
}

async function askAll(within: SourceFilter | undefined, asking: Asking, ctx: Context): Promise<Reply> {
  let shown = '';
  const show = (text: string, isFinal = false) => {
    if (!text.startsWith(shown)) {
      if (shown.startsWith(text) && !isFinal) return;
      ctx.emit<LiveEvent>({ type: 'text.discarded' });
      if (ctx.caller === 'cli') ctx.emit(warning('The model had to begin again, so the text above no longer stands.'));
      shown = '';
    }
    if (text !== shown) ctx.emit<LiveEvent>({ type: 'answer.delta', text: text.slice(shown.length) });
    shown = text;
  };
  const reply = await replyFrom(within, asking, ctx, show);
  show(reply.answer, true);
  return reply;
}

async function askEach(within: SourceFilter | undefined, asking: Asking, maxCost: number | undefined, ctx: Context) {
  const { shelf, question, model } = asking;
  const [unpriced] = maxCost ? await (await ctx.require(Models)).unpriced('agent') : [];
  if (unpriced)
    throw new HeddleError(
      'not_ready',
      `A limit in dollars cannot be kept, because the price of ${unpriced} is unknown. Set it under [models.catalog."${unpriced}"].`,
    );
  const sources = [];
  for (const source of await shelf.sources(within))
    if (source.chunks > 0 && !(await isOutdated(source.name, source.facts, ctx))) sources.push(source);
  // Each person's try is their own to resume and to clear.
  const asker = (await collectionOf(ctx)) ? [checkoutOf(ctx)] : [];
  const saved = await savedAnswers<{ state: string; reply: Reply }>(shelf, [question, model, within, ...asker]);
  const resumed = sources.filter(({ name }) => saved.get(name)).length;
  if (resumed > 0) ctx.emit(notice(`Going on from an earlier try, which had asked ${plural(resumed, 'document')}.`));
  const advance = progressOf(ctx, 'Asking', { count: sources.length, noun: 'document', bytes: sources.length });

  const documents: DocumentReply[] = [];
  let stopped: string | null = null;
  for (const { name, facts } of sources) {
    const state = `${facts.hash} ${await stalenessOf(name, facts, ctx)}`;
    const earlier = saved.get(name);
    let reply: Reply | { error: string } | undefined = earlier?.state === state ? earlier.reply : undefined;
    try {
      if (!reply) {
        reply = await replyFrom([name], asking, ctx);
        await saved.set(name, { state, reply });
      }
    } catch (error) {
      ctx.signal.throwIfAborted();
      const { code, reason } = toFailure(error);
      reply = { error: reason };
      if (!OWN_FAULTS.includes(code)) stopped = reason;
    }
    if (stopped) break;
    const document = { source: shownName(name, ctx), ...reply };
    documents.push(document);
    const text = describeDocument(document);
    if (text) ctx.emit<LiveEvent>({ type: 'answer.delta', text });
    advance(1);
  }
  const remaining = sources.length - documents.filter((reply) => 'answer' in reply).length;
  if (remaining === 0) await saved.clear();
  return { documents, remaining, stopped };
}

export async function askDocuments(input: Input, outer: Context): Promise<AskResult> {
  await using ctx = outer.scope({
    settings: [{ values: { models: { default: input.model } }, origin: () => '--model' }],
  });
  const tally = new Tally(outer.bound(Meter), input.maxCost);
  ctx.bind(Meter, tally);
  const shelf = await openShelf(ctx);
  const within = await filterFor(input.path, ctx);
  const pipeline = await findPipeline(input.pipeline, ctx);
  const { isCurrent, notes } = await refresh(shelf, within, ctx);
  await checkIndexed(input.path, shelf, ctx);
  const {
    id: model,
    contextTokens = Infinity,
    isFallback: isSmall,
  } = await (await ctx.require(Models)).prepare('agent');
  const tokens = Math.min((await ctx.settings(searchSettings)).ask_tokens, contextTokens * SHARE_OF_WINDOW);
  const warned = new Set<string>();
  const warn = (note: string) => {
    if (!warned.has(note)) ctx.emit(warning(note));
    warned.add(note);
  };

  const asking = {
    question: input.question,
    limit: input.limit ?? USUAL_LIMIT[isSmall ? 'small' : 'other'],
    isSmall,
    shelf,
    pipeline,
    tokens,
    tally,
    model,
    warn,
  };
  [...notes, ...(await unserved(shelf, ctx))].forEach(warn);
  const unread = await countUnread(shelf, within, isCurrent, ctx);
  const replies = input.each ? await askEach(within, asking, input.maxCost, ctx) : await askAll(within, asking, ctx);
  return { ...replies, unread, model, usage: tally.usage };
}
