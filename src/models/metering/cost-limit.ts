import { addAbortListener } from 'node:events';
import { HeddleError } from '../../kernel/index.ts';
import { nowMs } from '../../lib/time.ts';
import { textOf, type Usage } from '../../protocol/index.ts';
import { costOf, type Facts } from '../catalog/facts.ts';
import { ASSUMED_OUTPUT_TOKENS } from '../protocols/dialect.ts';
import type { ChatRequest } from '../provider.ts';

/** What may still be spent under a limit in dollars. */
export interface Allowance {
  /** The same object for all who draw on this money. */
  readonly budget: object;
  left(): number;
  /** The words for a request that there is too little for. */
  refusal(): string;
}

/** With less room than this, a reply would be paid for and of no use. */
const MIN_REPLY_TOKENS = 256;
/** The shortest time for which a vendor keeps a prompt. */
const CACHE_MS = 300_000;

/** The most that each request under way may cost, by the budget that it draws on. */
const underWay = new WeakMap<object, Map<Promise<void>, number>>();

/** A request's share of the money. It is given back once the request has been charged. */
interface Reservation extends Disposable {
  /** Absent if there is money for the model's longest reply. */
  readonly maxOutputTokens?: number;
  /** Takes the provider's count, from which the conversation's next prompt is priced. */
  counted(usage: Usage | undefined): void;
}

/** Keeps one model's requests within a limit in dollars: a prompt is priced before it goes, and its reply gets the rest. */
export class CostLimit {
  readonly #facts: Facts;
  /** The latest request of each conversation. */
  readonly #latest = new Map<string, { estimate: number; usage: Usage; at: number }>();

  constructor(facts: Facts) {
    this.#facts = facts;
  }

  /** Waits while other requests hold money that this one may need. Throws if too little is left even without them. */
  async reserve(
    { prefix, messages: [first], signal }: ChatRequest,
    estimate: number,
    allowance: Allowance,
  ): Promise<Reservation> {
    // A run's children share its key, and each starts with a task of its own.
    const key = prefix && first?.role === 'user' ? `${prefix.key} ${textOf(first.parts)}` : undefined;
    const costWith = this.#pricing(key, estimate);
    const longest = this.#facts.output_tokens ?? ASSUMED_OUTPUT_TOKENS;
    const others = underWay.get(allowance.budget) ?? new Map<Promise<void>, number>();
    underWay.set(allowance.budget, others);
    const held = () => [...others.values()].reduce((sum, dollars) => sum + dollars, 0);
    const aborted = Promise.withResolvers<void>();
    using _listener = addAbortListener(signal, () => aborted.resolve());
    while (others.size > 0 && held() + costWith(longest) > allowance.left()) {
      await Promise.race([...others.keys(), aborted.promise]);
      signal.throwIfAborted();
    }

    const left = allowance.left();
    if (costWith(Math.min(MIN_REPLY_TOKENS, longest)) > left)
      throw new HeddleError('budget_exhausted', allowance.refusal());
    const share = costWith(longest) > left ? (left - costWith(0)) / (costWith(longest) - costWith(0)) : undefined;
    const ended = Promise.withResolvers<void>();
    others.set(ended.promise, Math.min(left, costWith(longest)));
    const at = nowMs();
    return {
      maxOutputTokens: share && Math.floor(share * longest),
      counted: (usage) => void (key && usage && this.#latest.set(key, { estimate, usage, at })),
      [Symbol.dispose]() {
        others.delete(ended.promise);
        ended.resolve();
      },
    };
  }

  /** The request's cost by the length of its reply. What an earlier request held is known, and may be in the cache. */
  #pricing(key: string | undefined, estimate: number): (outputTokens: number) => number {
    const latest = key ? this.#latest.get(key) : undefined;
    const earlier = latest && latest.estimate <= estimate ? latest : undefined;
    const { inputTokens: known = 0, cacheReadTokens = 0, cacheWriteTokens = 0 } = earlier?.usage ?? {};
    const isCached = earlier && cacheReadTokens + cacheWriteTokens > 0 && nowMs() - earlier.at < CACHE_MS;
    const inputTokens = known + estimate - (earlier?.estimate ?? 0);
    const cached = isCached ? known : 0;
    const { input = 0, cache_write = 0 } = this.#facts;
    const written = cache_write > input ? inputTokens - cached : 0;
    return (outputTokens) =>
      costOf({ inputTokens, outputTokens, cacheReadTokens: cached, cacheWriteTokens: written }, this.#facts) ?? 0;
  }
}
