import {
  type CallResult,
  type ChatRole,
  type Context,
  HeddleError,
  type Message,
  type MessageInput,
  Models,
  notice,
  type Run,
  textOf,
  toFailure,
} from 'heddle/pack';
import type * as z from 'zod';
import { clip } from '../../../lib/clip.ts';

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

/**
 * A run in which code writes a document. A resume starts it again from the top, so whatever costs money or has an
 * effect belongs inside `once`.
 */
export class WritingJob {
  readonly ctx: Context;
  readonly goal: string;
  /** The conversation before this turn. */
  readonly earlier: readonly Message[];
  readonly #run: Run;

  constructor(run: Run, earlier: readonly Message[]) {
    this.ctx = run.ctx;
    this.goal = run.state.start.goal;
    this.earlier = earlier;
    this.#run = run;
  }

  /** Gives what `work` gave under this key before, in this run. Otherwise it does the work, and stores its JSON. */
  async once<T>(key: string, work: () => Promise<T>): Promise<T> {
    const run = this.#run;
    if (!Object.hasOwn(run.state.kept, key)) {
      run.record({ type: 'kept', key, json: JSON.stringify([await work()]) });
      await run.flush();
    }
    return JSON.parse(run.state.kept[key] ?? '[]')[0];
  }

  /** Makes a tool call as a step of the run. Make one at a time. */
  async call(tool: string, input: object): Promise<CallResult> {
    const run = this.#run;
    const result = await run.call(tool, input);
    // An outage or a spent budget is no result to keep. The call is made again after a resume.
    if (result.failed && run.state.fault) throw new HeddleError('unavailable', run.state.fault);
    if (result.failed && !run.budget.mayRequest) throw new HeddleError('budget_exhausted', result.text);
    return result;
  }

  /** How many characters each part of a request may take. Together they are about half of the model's window. */
  async roomFor(role: ChatRole) {
    const { contextTokens = ASSUMED_WINDOW } = await (await this.ctx.require(Models)).prepare(role);
    const share = (ofWindow: number, max: number) => Math.max(200, Math.min(max, Math.floor(contextTokens * ofWindow)));
    return {
      goal: share(0.5, 100_000),
      earlier: share(0.2, 20_000),
      findings: share(0.4, 24_000),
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
    const each = Math.max(100, Math.floor(room.findings / findings.length));
    return {
      goal: clip(this.goal, room.goal),
      criteria: bullets(this.#run.state.plan?.criteria ?? []),
      earlier: clip(said.join('\n'), room.earlier),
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
