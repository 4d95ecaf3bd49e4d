import { type Context, renderPrompt } from '../../kernel/index.ts';
import { indent } from '../../lib/format.ts';
import { once } from '../../lib/once.ts';
import { type Compaction, type Message, type Position, type Summary, userMessage } from '../../protocol/index.ts';
import type { RunLog } from '../log.ts';
import { withoutPictures } from '../pictures/in-messages.ts';
import type { RunState, TurnMessage } from '../state.ts';
import { type Entry, entriesOf, pinnedOf, toMessages } from './entries.ts';
import type { EarlierTurns } from './load-earlier.ts';
import { type PromptPrefix, prefixAfter } from './prefix.ts';
import { clipStep, shrink } from './shrink.ts';

/** Heddle itself names the turns, so they are right whatever the model wrote. */
export const describeSummary = ({ first, last, text }: Summary): string =>
  `[${first === last ? first : `${first} to ${last}`}] ${text}`;

/** The messages that the model can see, apart from the words and summaries that stand for the rest. */
interface Visible {
  /** What stays of the turn in which `recent` begins. */
  readonly pinned: readonly Entry[];
  /** As they were recorded. */
  readonly recent: readonly Entry[];
}

/** A session as its model sees it, during one run. Nothing here changes the journal's own messages. */
export class Conversation {
  readonly #log: RunLog;
  readonly #earlier: EarlierTurns;
  readonly #ctx: Context;
  readonly #order: ReadonlyMap<string, number>;

  constructor(log: RunLog, earlier: EarlierTurns, ctx: Context) {
    this.#log = log;
    this.#earlier = earlier;
    this.#ctx = ctx;
    this.#order = new Map([...earlier.runIds, log.runId].map((id, at) => [id, at]));
  }

  get compaction(): Compaction | undefined {
    return this.#log.state.compaction ?? this.#earlier.compaction;
  }

  get prefix(): PromptPrefix | undefined {
    return this.#prefix(this.#log.state.prefixEvents);
  }

  /** How many tokens the provider last counted for each that was estimated. */
  get density(): number {
    return this.#log.state.density ?? this.#earlier.density ?? 1;
  }

  /** What the provider would count for an estimate. */
  toTokens(estimate: number): number {
    return Math.ceil(estimate * this.density);
  }

  visible(from = this.compaction?.from): Visible {
    const { updates = [] } = this.prefix ?? {};
    const all = this.#earlier.entries
      .concat(entriesOf(this.#log.runId, this.#log.state))
      // A new prefix takes in every update before it.
      .filter(({ message: { prefixEvent } }) => !prefixEvent || updates.includes(prefixEvent));
    if (!from) return { pinned: [], recent: all };
    const left = all.filter(({ runId, index }) => runId === from.runId && index >= 0 && index < from.index);
    return { pinned: pinnedOf(left), recent: all.filter((entry) => this.#compare(entry, from) >= 0) };
  }

  /** The messages of a request. */
  async messages(compaction = this.compaction): Promise<TurnMessage[]> {
    return (await this.#placed(compaction)).map(({ message }) => message);
  }

  /** Those that are not this turn's, without Heddle's notes. */
  async earlier(): Promise<Message[]> {
    const placed = await this.#placed(this.compaction);
    return placed
      .filter(({ runId, index = -1, note }) => !note && (runId !== this.#log.runId || index < 0))
      .flatMap(({ message }) => toMessages(message));
  }

  /** What changes least comes first, for the prompt cache. */
  async #placed(compaction: Compaction | undefined): Promise<readonly (Partial<Entry> & { message: TurnMessage })[]> {
    const { pinned, recent } = this.visible(compaction?.from);
    if (!compaction) return recent;
    const { words, summaries } = await this.#compactedMessages(compaction);
    // The user's own pictures, such as a mock-up, stay for as long as their turn goes on.
    const aged = (entry: Entry) =>
      entry.runId === compaction.whole.runId ? entry : { ...entry, message: withoutPictures(entry.message) };
    const reduced = recent.flatMap((entry) => {
      const place = this.#compare(entry, compaction.whole);
      // The notes of a turn that was over by then were about its own objections, budget and unusable replies.
      if (place < 0 && entry.note && entry.runId !== compaction.whole.runId) return [];
      if (place < 0) return aged({ ...entry, message: shrink(entry.message) });
      return place === 0 && compaction.clip ? { ...entry, message: clipStep(entry.message, compaction.clip) } : entry;
    });
    return [...words, ...pinned.map(aged), ...summaries, ...reduced];
  }

  #compare(a: Position, b: Position): number {
    return (this.#order.get(a.runId) ?? -1) - (this.#order.get(b.runId) ?? -1) || a.index - b.index;
  }

  readonly #prefix = once((events: RunState['prefixEvents']) => prefixAfter(events, this.#earlier.prefix));

  readonly #compactedMessages = once(async ({ words: kept, omitted: dropped, summaries }: Compaction) => {
    const words = kept.filter(({ hidden }) => !hidden);
    const omitted = dropped + kept.length - words.length;
    const say = async (prompt: string, values: Record<string, string>) => [
      { message: userMessage(await renderPrompt(this.#ctx, prompt, values)) },
    ];
    const said = words.map(({ turnId, text }) => `[${turnId}] ${text}`).join('\n');
    // Indented, so that nothing in a summary can pass for the user's words.
    const summed = indent(summaries.map(describeSummary).join('\n'));
    return {
      words: said || omitted ? await say('memory.words', { words: said, omitted: omitted ? String(omitted) : '' }) : [],
      summaries: summed ? await say('memory.summaries', { summaries: summed }) : [],
    };
  });
}
