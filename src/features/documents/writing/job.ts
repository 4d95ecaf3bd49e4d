import { hash } from 'node:crypto';
import {
  type ChatRole,
  type Context,
  childrenOf,
  HeddleError,
  Journal,
  type Message,
  type MessageInput,
  Models,
  notice,
  type Outcome,
  observationOf,
  type Run,
  replay,
  textOf,
  toFailure,
} from 'heddle/pack';
import type * as z from 'zod';
import { clip } from '../../../lib/clip.ts';
import { listCitations } from '../cite/format.ts';
import { callsIn, sourcesOf } from '../cite/run-sources.ts';

const ATTEMPTS = 3;
const ASSUMED_WINDOW = 32_000;

export interface Checked {
  /** Sentences that suit the model and the user alike. */
  readonly problems: readonly string[];
  /** Of two drafts with problems, the one with less of this is kept. */
  readonly badness: number;
}

interface Piece<Draft, Result> {
  readonly key: string;
  readonly role: ChatRole;
  /** The notice for the first attempt. */
  readonly progress: string;
  readonly system: string;
  readonly request: string;
  readonly schema: z.ZodType<Draft>;
  check(draft: Draft): Result;
  retry(problems: string): Promise<string>;
}

export const bullets = (lines: readonly string[]): string => lines.map((line) => `- ${line}`).join('\n');

type Room = Awaited<ReturnType<WritingJob['roomFor']>>;

/** What the agent asked for. */
export interface DocumentRequest {
  readonly brief: string;
  readonly path?: string;
}

/** Gives what `work` gave under this key before, in this run. Otherwise it does the work, and stores its JSON. */
async function keep<T>(run: Run, key: string, work: () => T | Promise<T>): Promise<T> {
  if (!Object.hasOwn(run.state.kept, key)) {
    run.record({ type: 'kept', key, json: JSON.stringify([await work()]) });
    await run.flush();
  }
  return JSON.parse(run.state.kept[key] ?? '[]')[0];
}

/**
 * What the keys of one document start with. The same request gets the same prefix, and so its finished pieces. The
 * first has none, and so takes over an unfinished document of a stored run whose keys have none. `save` ends one of those.
 */
async function prefixFor({ brief, path }: DocumentRequest, run: Run): Promise<string> {
  const digest = hash('sha256', JSON.stringify([brief, path]));
  for (let number = run.state.kept.save ? 2 : 1; ; number++) {
    const prefix = number === 1 ? '' : `document ${number}: `;
    if ((await keep(run, `${prefix}request`, () => digest)) === digest) return prefix;
  }
}

/** The writing of one document. A resume starts it again from the top, so whatever costs money belongs inside `once`. */
export class WritingJob {
  readonly ctx: Context;
  readonly request: DocumentRequest;
  readonly goal: string;
  /** The conversation before this turn. */
  readonly earlier: readonly Message[];
  readonly #run: Run;
  readonly #prefix: string;

  static async open(request: DocumentRequest, run: Run, ctx: Context): Promise<WritingJob> {
    // A helper's goal is a model's words, and not the user's.
    const turn = run.parent ?? run;
    const said = { goal: turn.state.start.goal, earlier: await turn.earlier() };
    return new WritingJob({ request, ctx, ...said }, run, await prefixFor(request, run));
  }

  private constructor(parts: Pick<WritingJob, 'ctx' | 'request' | 'goal' | 'earlier'>, run: Run, prefix: string) {
    this.ctx = parts.ctx;
    this.request = parts.request;
    this.goal = parts.goal;
    this.earlier = parts.earlier;
    this.#run = run;
    this.#prefix = prefix;
  }

  once<T>(key: string, work: () => T | Promise<T>): Promise<T> {
    return keep(this.#run, this.#prefix + key, work);
  }

  /** Puts a question to a helper that can read. */
  async lookUp(task: string): Promise<{ failed: boolean; text: string }> {
    const run = this.#run;
    const outcome: Outcome = await this.ctx.invoke('delegate', { task, mode: 'find' });
    const failed = outcome.kind === 'failed';
    const text = observationOf(this.ctx.command('delegate'), outcome);
    // An outage or a spent budget is no result to keep. The question is asked again after a resume.
    if (failed && run.state.fault) throw new HeddleError('unavailable', run.state.fault);
    if (failed && !run.budget.mayRequest) throw new HeddleError('budget_exhausted', text);
    return { failed, text: failed ? text : await this.#withQuotes(text) };
  }

  /** A helper's answer has numbers for its citations. A writer needs each as it is to be copied. */
  async #withQuotes(answer: string): Promise<string> {
    const journal = await this.ctx.require(Journal);
    for (const { id } of await childrenOf(journal, this.#run.id)) {
      const citations = replay(await journal.read(id)).attempt.reviewed?.citations ?? [];
      if (citations.length === 0 || !answer.includes(listCitations(citations))) continue;
      return answer.replace(listCitations(citations), '').replace(/\[(\d+)\]/g, (mark, number) => {
        const cited = citations.find((it) => it.supported && it.number === Number(number));
        if (!cited?.supported) return mark;
        const place = cited.page ? `, page ${cited.page}` : cited.picture ? `, picture ${cited.picture}` : '';
        return cited.figure
          ? `[${cited.source}${place}: figure]`
          : `[${cited.source}: "${cited.quote.replace(/\s+/g, ' ')}"]`;
      });
    }
    return answer;
  }

  /** All that the document may cite. */
  sources() {
    return sourcesOf(this.#run);
  }

  /** How many characters each part of a request may take. Together they are about half of the model's window. */
  async roomFor(role: ChatRole) {
    const { contextTokens = ASSUMED_WINDOW } = await (await this.ctx.require(Models)).prepare(role);
    const share = (ofWindow: number, max: number) => Math.max(200, Math.min(max, Math.floor(contextTokens * ofWindow)));
    return {
      goal: share(0.4, 100_000),
      brief: share(0.2, 20_000),
      earlier: share(0.2, 20_000),
      findings: share(0.4, 60_000),
      outline: share(0.3, 12_000),
      ledger: share(0.3, 12_000),
      before: share(0.1, 1200),
      draft: share(0.6, 20_000),
      /** In words: what one reply can hold. */
      section: share(0.125, 1500),
    };
  }

  /** What every request says of the job. */
  background(findings: readonly string[], room: Room) {
    const said = this.earlier.flatMap((message) => {
      const text = textOf(message.parts);
      return text ? `${message.role}: ${text}` : [];
    });
    const read = callsIn(this.#run.state).flatMap(({ name, input, observation }) => {
      if (name === 'read_file') return `${JSON.stringify(input)}\n${observation}`;
      return name === 'search' ? observation : [];
    });
    const each = Math.max(100, Math.floor(room.findings / (findings.length + read.length)));
    return {
      goal: clip(this.goal, room.goal),
      brief: clip(this.request.brief, room.brief),
      earlier: clip(said.join('\n'), room.earlier),
      read: clip(read.map((text) => clip(text, each)).join('\n\n'), room.findings),
      findings: findings.map((finding) => clip(finding, each)).join('\n\n'),
    };
  }

  /** Asks for a piece until it passes its check, and gives the best draft. Each draft is stored as it comes. */
  async revise<Draft, Result extends Checked>({
    key,
    role,
    progress,
    system,
    request,
    schema,
    check,
    retry,
  }: Piece<Draft, Result>): Promise<Result> {
    const models = await this.ctx.require(Models);
    const ask = async (message: string, after: readonly MessageInput[]) => {
      this.ctx.emit(notice(message));
      const messages = [{ role: 'user', text: request } as const, ...after];
      return (await models.structured(role, { system, messages, schema })).value;
    };

    let draft = await this.once(`${key}, draft 1`, () => ask(progress, []));
    let last = check(draft);
    let best = last;
    for (let attempt = 2; attempt <= ATTEMPTS && last.problems.length > 0; attempt++) {
      const next = await this.once(`${key}, draft ${attempt}`, async () => {
        const text = clip(JSON.stringify(draft), (await this.roomFor(role)).draft);
        return ask(`${last.problems.join(' ')} Asking again.`, [
          { role: 'assistant', parts: [{ type: 'text', text }] },
          { role: 'user', text: await retry(bullets(last.problems)) },
        ]).catch(unlessUnusable);
      });
      if (next === null) break;
      draft = next;
      last = check(draft);
      if (last.problems.length === 0 || last.badness <= best.badness) best = last;
    }
    return best;
  }
}

/** A revision that the model cannot give is no reason to stop, since there is a draft to keep. */
function unlessUnusable(error: unknown): null {
  if (['no_decision', 'context_overflow'].includes(toFailure(error).code)) return null;
  throw error;
}
