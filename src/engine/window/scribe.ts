import * as z from 'zod';
import { renderPrompt, toFailure } from '../../kernel/index.ts';
import { Models } from '../../models/roles.ts';
import { textOf, warning } from '../../protocol/index.ts';
import type { ActiveRun } from '../run.ts';
import { ASSUMED_WINDOW, type Measured } from './room.ts';

const SHARE_OF_WINDOW = 0.55;
/** A longer request is slow, and models attend to its middle badly. */
const LARGEST_REQUEST = 60_000;

/** Compaction's requests to the `fast` role. Each gives undefined if it fails, since room must be made all the same. */
export class Scribe {
  /** What the text of one request may take. */
  readonly room: number;
  readonly #run: ActiveRun;
  readonly #failed = new Set<string>();

  private constructor(run: ActiveRun, room: number) {
    this.#run = run;
    this.room = room;
  }

  static async open(agent: Measured, run: ActiveRun): Promise<Scribe> {
    const { conversation, ctx } = run;
    // If it cannot be had, its first request says why.
    const fast = await (await ctx.require(Models)).prepare('fast').catch(() => undefined);
    const window = fast?.id === agent.model ? agent.window : (fast?.contextTokens ?? ASSUMED_WINDOW);
    return new Scribe(run, Math.min(LARGEST_REQUEST, (SHARE_OF_WINDOW * window) / conversation.density));
  }

  summarise(transcript: string, words: number): Promise<string | undefined> {
    const { ctx } = this.#run;
    return this.#attempt('No summary could be written, so a list of what was done stands in for it', async (models) => {
      const { parts } = await models.decide('fast', {
        system: await renderPrompt(ctx, 'summary.system'),
        messages: [
          { role: 'user', text: await renderPrompt(ctx, 'summary.request', { transcript, words: String(words) }) },
        ],
        tools: [],
      });
      return textOf(parts).trim() || undefined;
    });
  }

  /** Which of these things that the user said are standing instructions. */
  pickStanding(texts: readonly string[]): Promise<boolean[] | undefined> {
    const { ctx } = this.#run;
    const list = texts.map((text, at) => `${at + 1}. ${text.replace(/\s+/g, ' ')}`).join('\n');
    return this.#attempt(
      'The standing instructions could not be picked out, so those turns stay while they fit',
      async (models) => {
        const { value } = await models.structured('fast', {
          system: await renderPrompt(ctx, 'standing.system'),
          messages: [{ role: 'user', text: list }],
          schema: z.object({ standing: z.array(z.int()).meta({ localMaxItems: texts.length }) }),
        });
        const picked = new Set(value.standing);
        return texts.map((_, at) => picked.has(at + 1));
      },
    );
  }

  async #attempt<T>(consequence: string, request: (models: Models) => Promise<T>): Promise<T | undefined> {
    const { ctx, log } = this.#run;
    // The run's last request is kept for its answer.
    if (log.state.lastCall || this.#failed.has(consequence)) return undefined;
    try {
      return await request(await ctx.require(Models));
    } catch (error) {
      ctx.signal.throwIfAborted();
      this.#failed.add(consequence);
      const { code, reason } = toFailure(error);
      if (code !== 'budget_exhausted') ctx.emit(warning(`${consequence}. ${reason}`));
      return undefined;
    }
  }
}
