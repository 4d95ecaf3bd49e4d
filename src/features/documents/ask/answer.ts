// Answers a question from some of the documents.

import {
  type Citation,
  type MessageInput,
  Models,
  notice,
  renderPrompt,
  type SourceFilter,
  warning,
} from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { plural } from '../../../lib/format.ts';
import { Citations, shownPassage } from '../cite/check.ts';
import { type Citable, showCitable } from '../cite/format.ts';
import type { DocumentIndex, Passage } from '../document-index.ts';
import type { Pipeline } from '../search/pipelines.ts';
import { fitting, outdatedFilter, retrieve } from '../search/retrieve.ts';
import type { Reply } from './result.ts';
import { chosenReply, citedBy, finishedIn, freeReply, type Statement, writeAnswer } from './statements.ts';
import type { UsageMeter } from './usage-meter.ts';

export interface Asking {
  readonly question: string;
  readonly index: DocumentIndex;
  readonly pipeline: Pipeline;
  readonly limit: number;
  /** How much text the model may be given. */
  readonly tokens: number;
  readonly meter: UsageMeter;
  readonly model: string;
  /** Whether the model is the local fallback. */
  readonly isSmall: boolean;
  /** Warns of each thing once. */
  warn(note: string): void;
  /** Gets the whole answer so far, each time that a statement has passed its check. */
  onText?(text: string): void;
}

interface Answer {
  /** With a mark after each statement. Empty if the passages do not answer the question. */
  readonly text: string;
  readonly citations: readonly Citation[];
  /** Set if the model gave an answer, and took it all back when its citations failed. */
  readonly withdrawn?: boolean;
}

/** Figures and other scripts take more tokens than English prose, so this errs on the safe side. */
const BYTES_PER_TOKEN = 3.5;
/** For a passage's number and place. */
const HEADING_BYTES = 80;

const WITHDRAWN =
  'No answer was found in the documents. The model gave one, and took it back when its citations failed.';

/** All of the passages if they fit, and else the best for the question. */
async function gather({ question, index, pipeline, limit, tokens, warn }: Asking, within: SourceFilter | undefined) {
  const { store, ctx } = index;
  const room = tokens * BYTES_PER_TOKEN;
  const sizeOf = ({ text, context }: Passage) => Buffer.byteLength(text + context) + HEADING_BYTES;
  if ((await store.totals(within)).characters <= room) {
    const all = await store.chunksOf(within);
    if (fitting(all, room, sizeOf).length === all.length) return { passages: await index.citable(all), whole: true };
  }
  const { keep } = outdatedFilter(index);
  const { ranking, notes } = await retrieve(store, pipeline, { query: question, limit, within, keep }, ctx);
  notes.forEach(warn);
  const best = await store.chunks(ranking.slice(0, limit).map(({ id }) => id));
  return { passages: await index.citable(fitting(best, room, sizeOf)), whole: false };
}

/** Answers from some passages. Statements whose citations fail go back to the model once. */
async function answerFrom(passages: readonly Citable[], asking: Asking): Promise<Answer> {
  const { question, index, meter, isSmall, onText } = asking;
  const { ctx } = index;
  if (passages.length === 0) return { text: '', citations: [] };
  const lookUp = (cited: string) => passages.filter(({ id }) => `P${id}` === cited).map(shownPassage);
  const checker = new Citations(lookUp);
  const problemWith = (one: Statement) => checker.problemWith(citedBy(one), one.quote);
  const soundStart = (all: readonly Statement[]) =>
    all.slice(0, all.some(problemWith) ? all.findIndex(problemWith) : undefined);
  const models = await ctx.require(Models);
  const form = isSmall
    ? chosenReply(question, passages, (passage, quote) => !checker.problemWith(passage, quote))
    : freeReply;
  if (!form) return { text: '', citations: [] };
  const schema = form;
  const system = await renderPrompt(ctx, 'ask.system');

  async function request(messages: readonly MessageInput[], kept: readonly Statement[]): Promise<Statement[]> {
    const joined = (more: readonly Statement[]) => [
      ...kept,
      ...more.filter((one) => one.statement.trim() && !kept.some((old) => old.statement === one.statement)),
    ];
    let stream = { request: 0, text: '' };
    const { value } = await models.structured('agent', {
      system,
      messages,
      schema,
      described: isSmall,
      onDelta({ type, text }) {
        if (type !== 'text' || !onText) return;
        stream = { request: meter.requests, text: stream.request === meter.requests ? stream.text + text : text };
        if (text.includes('}')) onText(writeAnswer(soundStart(joined(finishedIn(stream.text))), new Citations(lookUp)));
      },
    });
    return joined(value.statements);
  }

  const shown = passages.map(showCitable).join('\n\n');
  const asked: MessageInput = {
    role: 'user',
    text: await renderPrompt(ctx, 'ask.question', { passages: shown, question }),
  };
  let statements = await request([asked], []);
  const kept = soundStart(statements);
  const hadFailures = kept.length < statements.length;
  if (hadFailures) {
    const problems = statements.flatMap((one, i) =>
      problemWith(one) ? `- Statement ${i + 1}: ${problemWith(one)}` : [],
    );
    const again = await renderPrompt(ctx, 'ask.failed', {
      problems: problems.join('\n'),
      from: String(kept.length + 1),
    });
    const said: MessageInput = { role: 'assistant', parts: [{ type: 'text', text: JSON.stringify({ statements }) }] };
    if (onText && kept.length === 0) ctx.emit(notice('A citation failed its check, and goes back to the model.'));
    try {
      statements = await request([asked, said, { role: 'user', text: again }], kept);
    } catch (error) {
      ctx.signal.throwIfAborted();
      ctx.emit(warning(`The model could not correct its citations. ${messageOf(error)}`));
    }
  }
  return {
    text: writeAnswer(statements, checker),
    citations: checker.all,
    withdrawn: hadFailures && statements.length === 0,
  };
}

export async function replyFrom(within: SourceFilter | undefined, asking: Asking): Promise<Reply> {
  const { passages, whole } = await gather(asking, within);
  const read = plural(passages.length, 'passage');
  if (asking.onText) asking.index.ctx.emit(notice(`Reading ${whole ? 'all ' : ''}${read}`));
  const { text, citations, withdrawn } = await answerFrom(passages, asking);
  const none = `The documents do not answer this question${whole ? '' : `, as far as a search shows (${read} read)`}.`;
  return {
    answer: text || (withdrawn ? WITHDRAWN : none),
    answered: citations.some(({ supported }) => supported),
    citations,
    readWhole: whole,
  };
}
