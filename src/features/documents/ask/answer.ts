import { type Citation, type Context, type MessageInput, Models, notice, renderPrompt, warning } from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { bracketedSpans, parseJson } from '../../../lib/json.ts';
import { Citations, shownPassage } from '../cite/check.ts';
import type { Citable } from '../cite/citable.ts';
import { replaceMarkers } from '../cite/markers.ts';
import { markOf, present } from '../cite/show.ts';
import { locate } from '../place.ts';
import { chosenReply, freeReply, type Statement, statement } from './reply.ts';
import type { Tally } from './tally.ts';

export interface Answer {
  /** With a mark after each statement. Empty if the passages do not answer the question. */
  readonly text: string;
  readonly citations: readonly Citation[];
  /** Set if the model gave an answer, and took it all back when its citations failed. */
  readonly withdrawn?: boolean;
}

/** Models also write "12" and "[P12]". */
const citedBy = ({ passage }: Statement) => passage.trim().replace(/^\[?P?(\d+)\b.*/is, 'P$1');

/** The statements that a reply has finished so far. */
function finishedIn(streamed: string): Statement[] {
  const list = /"statements"\s*:\s*\[/.exec(streamed);
  const spans = list ? bracketedSpans(streamed.slice(list.index + list[0].length)) : [];
  const parsed = spans.map(({ text }) => statement.safeParse(parseJson(text)).data);
  return parsed.slice(0, parsed.includes(undefined) ? parsed.indexOf(undefined) : undefined) as Statement[];
}

/** The only marks in an answer are those that code has put there. */
function withoutMarks(one: Statement): string {
  const said = replaceMarkers(one.statement, ({ form, cited }) => {
    if (form === 'number') return `(${cited.slice(1, -1)})`;
    return cited === citedBy(one) || (form === 'quoted' && /^P\d+$/.test(cited)) ? '\0' : undefined;
  });
  return said.replace(/ ?\0/g, '').trim();
}

function write(statements: readonly Statement[], citations: Citations): string {
  let text = '';
  let previous: string | undefined;
  for (const one of statements) {
    const said = withoutMarks(one);
    const mark = markOf(citations.add(citedBy(one), one.quote));
    // The same statement twice in a row is one statement with two citations.
    if (said === previous) text += text.endsWith(mark) ? '' : mark;
    else text += `${text ? '\n' : ''}${said} ${mark}`;
    previous = said;
  }
  return text;
}

interface Asking {
  readonly question: string;
  readonly passages: readonly Citable[];
  readonly tally: Tally;
  /** Whether the model is the local fallback. */
  readonly isSmall: boolean;
  /** Gets the whole answer so far, each time that a statement has passed its check. */
  onText?(text: string): void;
}

/** Answers from some passages. Statements whose citations fail go back to the model once. */
export async function answerFrom(
  { question, passages, tally, isSmall, onText }: Asking,
  ctx: Context,
): Promise<Answer> {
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
        stream = { request: tally.requests, text: stream.request === tally.requests ? stream.text + text : text };
        if (text.includes('}')) onText(write(soundStart(joined(finishedIn(stream.text))), new Citations(lookUp)));
      },
    });
    return joined(value.statements);
  }

  const shown = passages.map((passage) => present({ ...passage, ...locate(passage) })).join('\n\n');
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
    text: write(statements, checker),
    citations: checker.all,
    withdrawn: hadFailures && statements.length === 0,
  };
}
