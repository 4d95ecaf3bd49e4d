import { type Context, type LiveEvent, Meter, Models, type SourceFilter, warning } from 'heddle/pack';
import { isInside } from '../../../lib/paths.ts';
import type { DocumentIndex } from '../document-index.ts';
import { isDocument, isPortable } from '../indexed-file.ts';
import { openForQuery } from '../indexing/refresh.ts';
import { byRoot, survey } from '../indexing/survey.ts';
import { searchSettings } from '../settings.ts';
import { replyFrom } from './answer.ts';
import { askEach } from './ask-each.ts';
import type { Asking } from './asking.ts';
import type { AskResult, Reply, Unread } from './result.ts';
import { UsageMeter } from './usage-meter.ts';

interface Input {
  readonly question: string;
  readonly path?: string;
  readonly each: boolean;
  readonly limit?: number;
  readonly pipeline?: string;
  readonly model?: string;
  readonly maxCost?: number;
}

/** The rest of the window is for the reply, and for a second try with the first in view. */
const SHARE_OF_WINDOW = 0.5;
/** A small local model reads slowly, and is led astray by passages that are beside the point. */
const DEFAULT_LIMIT = { small: 3, other: 8 };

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
  const reply = await replyFrom(within, { ...asking, onText: show });
  show(reply.answer, true);
  return reply;
}

async function countUnread(
  index: DocumentIndex,
  within: SourceFilter | undefined,
  isCurrent: boolean,
): Promise<Unread> {
  const isAsked = (name: string) => within?.some((path) => isInside(path, name)) ?? true;
  const sources = await index.store.sources(within);
  const all = await index.roots();
  const groups = byRoot(all, index.collection ? sources : []);
  // Someone who only reads a collection has nothing to bring up to date.
  const isKeptHere = (root: string) =>
    !isPortable(root) || groups.get(root)?.some(({ name, facts }) => index.ownStamp(name, facts));
  const roots = all.filter((root) => isAsked(root) || within?.some((path) => isInside(root, path))).filter(isKeptHere);
  const { known, pending, gone } = await survey(index, isCurrent ? [] : roots, {});
  const documents = sources.map(({ facts }) => facts).filter(isDocument);
  const counts = { notIndexed: 0, changed: [...gone].filter(isAsked).length };
  for (const { name } of pending.filter((file) => isAsked(file.name))) {
    const facts = known.get(name);
    if (!facts) counts.notIndexed++;
    else if (isDocument(facts) && (await index.stalenessOf(name, facts))) counts.changed++;
  }
  return {
    unreadable: documents.filter(({ fault }) => fault).length,
    partlyRead: documents.filter(({ gaps }) => gaps).length,
    ...counts,
  };
}

export async function askDocuments(input: Input, outer: Context): Promise<AskResult> {
  await using ctx = outer.scope({
    settings: [{ values: { models: { default: input.model } }, origin: () => '--model' }],
  });
  const meter = new UsageMeter(outer.bound(Meter), input.maxCost);
  ctx.bind(Meter, meter);
  const { index, pipeline, within, isCurrent, notes } = await openForQuery(input, ctx);
  const prepared = await (await ctx.require(Models)).prepare('agent');
  const { id: model, contextTokens = Infinity, isFallback: isSmall } = prepared;
  const tokens = Math.min((await ctx.settings(searchSettings)).ask_tokens, contextTokens * SHARE_OF_WINDOW);
  const warned = new Set<string>();
  const warn = (note: string) => {
    if (!warned.has(note)) ctx.emit(warning(note));
    warned.add(note);
  };

  const limit = input.limit ?? DEFAULT_LIMIT[isSmall ? 'small' : 'other'];
  const sight = { seesPictures: prepared.seesPictures !== false, hasVisionRole: prepared.hasVisionRole === true };
  const asking = { question: input.question, index, pipeline, limit, tokens, meter, model, isSmall, ...sight, warn };
  [...notes, ...(await index.unservedNotes())].forEach(warn);
  const unread = await countUnread(index, within, isCurrent);
  const replies = input.each ? await askEach(within, asking, input.maxCost) : await askAll(within, asking, ctx);
  return { ...replies, unread, model, usage: meter.usage };
}
