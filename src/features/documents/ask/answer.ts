// Answers a question from some of the documents.

import { type MessageInput, Models, notice, renderPrompt, type SourceFilter, toFailure, warning } from 'heddle/pack';
import type * as z from 'zod';
import { oneLine } from '../../../lib/clip.ts';
import { messageOf } from '../../../lib/errors.ts';
import { plural } from '../../../lib/format.ts';
import { checkQuote, type Sources, shownPassage } from '../cite/check.ts';
import { type Citable, showCitable } from '../cite/format.ts';
import type { Asking } from './asking.ts';
import { Evidence } from './evidence.ts';
import { Figures } from './figures.ts';
import type { Reply } from './result.ts';
import {
  chosenReply,
  finishedIn,
  freeReply,
  type ModelReply,
  type Statement,
  type Written,
  withoutMarks,
  writeAnswer,
} from './statements.ts';

interface Answer extends Pick<Written, 'text' | 'citations'> {
  readonly lacking?: string;
  /** Set if the model gave an answer, and took it all back when its citations failed. */
  readonly withdrawn?: boolean;
}

/** How often the model may search again, and with how many queries each time. */
const MAX_ROUNDS = 2;
const MAX_QUERIES = 3;
const MAX_QUERY_LENGTH = 400;
const MAX_LACKING_LENGTH = 300;

const WITHDRAWN =
  'No answer was found in the documents. The model gave one, and took it back when its citations failed.';

/** One question's requests, each of which starts with the one before. */
class Exchange {
  readonly evidence: Evidence;
  readonly figures: Figures;
  readonly #asking: Asking;
  readonly #sources: Sources;
  #messages: MessageInput[] = [];
  /** The same, should the model refuse the pictures. */
  readonly #inWords: MessageInput[] = [];
  #searchesLeft = 0;

  constructor(within: SourceFilter | undefined, asking: Asking) {
    this.#asking = asking;
    this.evidence = new Evidence(within, asking);
    this.figures = new Figures(this.evidence, asking);
    this.#sources = {
      lookUp: (cited) => this.evidence.passages.filter(({ id }) => `P${id}` === cited).map(shownPassage),
      sourceOf: (cited) => cited,
      hasSeen: (source, place) => this.figures.hasSeen(source, place),
    };
  }

  async answer(): Promise<Answer> {
    const { question, index, isSmall } = this.#asking;
    const passages = await this.evidence.gather();
    this.#tell(`Reading ${this.evidence.isWhole ? 'all ' : ''}${plural(passages.length, 'passage')}`);
    const maySearch = !isSmall && !this.evidence.isWhole;
    this.#searchesLeft = maySearch ? MAX_ROUNDS : 0;
    await this.#show(passages, 'ask.question', { question });
    const schema = isSmall
      ? chosenReply(question, passages, (passage, quote) => checkQuote(passage, quote, this.#sources).supported)
      : freeReply(maySearch);
    // Where no passage has the question's words, other words may find one.
    if (!schema || (passages.length === 0 && !maySearch)) return { text: '', citations: [] };
    const parts = ['ask.system', ...(isSmall ? [] : ['ask.rules']), ...(maySearch ? ['ask.searches'] : [])];
    const system = (await Promise.all(parts.map((name) => renderPrompt(index.ctx, name)))).join('\n');
    const request = (kept: readonly Statement[] = []) => this.#request(system, schema, kept);

    let reply = await request();
    while (await this.#searchAgain(reply)) reply = await request();
    return this.#corrected(reply, request);
  }

  /** True if the model is to be asked again. */
  async #searchAgain(reply: ModelReply): Promise<boolean> {
    const queries = (reply.searches ?? [])
      .flatMap((query) => oneLine(query, MAX_QUERY_LENGTH) || [])
      .slice(0, MAX_QUERIES);
    if (queries.length === 0 || this.#searchesLeft === 0) return false;
    this.#tell(`Searching for ${queries.map((query) => `"${query}"`).join(', ')}`);
    const found = await this.evidence.search(queries);
    this.#searchesLeft = found.length > 0 ? this.#searchesLeft - 1 : 0;
    if (found.length === 0 && (reply.statements.length > 0 || this.evidence.passages.length === 0)) return false;
    this.#addReply(reply);
    await this.#show(found, 'ask.found', { last: this.#searchesLeft === 0 ? 'yes' : '' });
    return true;
  }

  /** Statements that fail their check go back to the model once. */
  async #corrected(first: ModelReply, request: (kept: readonly Statement[]) => Promise<ModelReply>): Promise<Answer> {
    const { ctx } = this.#asking.index;
    const written = this.#write(first.statements);
    const { sound, problems } = written;
    if (problems.length === 0) return { ...written, lacking: first.lacking };
    this.#searchesLeft = 0;
    this.#addReply(first);
    const listed = problems.map((problem) => `- ${problem}`).join('\n');
    this.#add({
      role: 'user',
      text: await renderPrompt(ctx, 'ask.failed', { problems: listed, from: String(sound + 1) }),
    });
    if (sound === 0) this.#tell('A citation failed its check, and goes back to the model.');
    try {
      const { statements, lacking } = await request(first.statements.slice(0, sound));
      return { ...this.#write(statements), lacking: lacking || first.lacking, withdrawn: statements.length === 0 };
    } catch (error) {
      ctx.signal.throwIfAborted();
      ctx.emit(warning(`The model could not correct its citations. ${messageOf(error)}`));
      return { ...written, lacking: first.lacking };
    }
  }

  async #request(system: string, schema: z.ZodType<ModelReply>, kept: readonly Statement[]): Promise<ModelReply> {
    const { index, meter, isSmall, onText, warn } = this.#asking;
    const joined = (more: readonly Statement[]) => [
      ...kept,
      ...more.filter((one) => one.statement.trim() && !kept.some((old) => old.statement === one.statement)),
    ];
    let stream = { request: 0, text: '' };
    try {
      const { value } = await (await index.ctx.require(Models)).structured('agent', {
        system,
        messages: [...this.#messages],
        schema,
        described: isSmall,
        onDelta: ({ type, text }) => {
          if (type !== 'text' || !onText) return;
          stream = { request: meter.requests, text: stream.request === meter.requests ? stream.text + text : text };
          if (!text.includes('}') || (this.#searchesLeft > 0 && /"searches"\s*:\s*\[\s*"/.test(stream.text))) return;
          const finished = joined(finishedIn(stream.text));
          onText(this.#write(finished.slice(0, this.#write(finished).sound)).text);
        },
      });
      return { ...value, statements: joined(value.statements) };
    } catch (error) {
      const hasPictures = this.#messages.some((message, at) => message !== this.#inWords[at]);
      if (!hasPictures || !['pictures_unsupported', 'request_rejected'].includes(toFailure(error).code)) throw error;
      warn('The model refused a request with pictures. Set HEDDLE_MODEL_VISION to a model that takes them.');
      this.figures.withdraw();
      this.#messages = [...this.#inWords];
      return this.#request(system, schema, kept);
    }
  }

  async #show(passages: readonly Citable[], prompt: string, values: Record<string, string>): Promise<void> {
    const { pictures, words } = await this.figures.show(passages);
    const shown = passages.map(showCitable);
    const render = (parts: readonly string[]) =>
      renderPrompt(this.#asking.index.ctx, prompt, { ...values, passages: parts.filter(Boolean).join('\n\n') });
    const text = await render([...shown, words]);
    if (pictures.length === 0) return this.#add({ role: 'user', text });
    this.#add({ role: 'user', text, pictures }, { role: 'user', text: await render(shown) });
  }

  #add(message: MessageInput, inWords = message): void {
    this.#messages.push(message);
    this.#inWords.push(inWords);
  }

  #addReply(reply: ModelReply): void {
    this.#add({ role: 'assistant', parts: [{ type: 'text', text: JSON.stringify(reply) }] });
  }

  #write(statements: readonly Statement[]): Written {
    return writeAnswer(statements, this.#sources, this.#asking.question);
  }

  #tell(progress: string): void {
    if (this.#asking.onText) this.#asking.index.ctx.emit(notice(progress));
  }
}

export async function replyFrom(within: SourceFilter | undefined, asking: Asking): Promise<Reply> {
  const exchange = new Exchange(within, asking);
  const { text, citations, withdrawn, lacking = '' } = await exchange.answer();
  const { passages, isWhole } = exchange.evidence;
  const extent = isWhole ? '' : `, as far as a search shows (${plural(passages.length, 'passage')} read)`;
  const answered = citations.some(({ supported }) => supported);
  const lacks = oneLine(withoutMarks(lacking), MAX_LACKING_LENGTH);
  const unseen = !answered || lacks ? exchange.figures.explainUnseen() : '';
  const lines = [
    text || (withdrawn ? WITHDRAWN : `The documents do not answer this question${extent}.`),
    text && lacks && `Not in the documents${extent}: ${lacks}`,
    unseen,
  ];
  return {
    answer: lines.filter(Boolean).join('\n'),
    answered,
    citations,
    readWhole: isWhole,
    ...(unseen && { hasUnseenFigures: true }),
  };
}
