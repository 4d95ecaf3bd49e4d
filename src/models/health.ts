import type { Context } from '../kernel/index.ts';
import { modelTroubles, type Trouble } from '../store/troubles.ts';
import type { ReadyModel } from './chain.ts';
import type { ModelError, ModelFault } from './provider.ts';

/** Faults that say something about the provider as a whole. */
const OUTAGES: readonly ModelFault[] = ['unreachable', 'unavailable'];
/** Faults that last until a person mends something. */
const LASTING: readonly ModelFault[] = ['unauthorized', 'out_of_credit', 'model_not_found'];

const BREAKER_FAILURES = 5;
const SHORT_REST_MS = 30_000;
const LONG_REST_MS = 300_000;

// The address is part of a key, since two servers can go by one provider's name.
const modelKey = ({ id, where }: ReadyModel) => `model ${id} ${where}`;
const providerKey = ({ provider, where }: ReadyModel) => `provider ${provider} ${where}`;

const restAfter = (failures: number) => Math.min(LONG_REST_MS, SHORT_REST_MS * 2 ** (failures - 1));

/** Cooldowns by model, and a circuit breaker by provider. */
export class Health {
  readonly #ctx: Context;

  constructor(ctx: Context) {
    this.#ctx = ctx;
  }

  /** Why a model should be left alone for now, if it should. */
  async resting(model: ReadyModel): Promise<(Trouble & { kind: 'cooldown' | 'breaker' }) | undefined> {
    const troubles = await this.#ctx.require(modelTroubles);
    const [own, provider] = await Promise.all([troubles.get(modelKey(model)), troubles.get(providerKey(model))]);
    if (provider && provider.until > Date.now()) return { ...provider, kind: 'breaker' };
    return own && own.until > Date.now() ? { ...own, kind: 'cooldown' } : undefined;
  }

  /** A model in trouble goes last, and is never dropped: when all else has failed, it costs one request to ask. */
  async healthiestFirst(chain: readonly ReadyModel[], unfit?: ReadonlySet<string>): Promise<ReadyModel[]> {
    if (chain.length === 1) return [...chain];
    const troubled = await Promise.all(chain.map(async (name) => unfit?.has(name.id) || !!(await this.resting(name))));
    return [...chain.filter((_, i) => !troubled[i]), ...chain.filter((_, i) => troubled[i])];
  }

  async succeeded(model: ReadyModel): Promise<void> {
    for (const key of [modelKey(model), providerKey(model)]) await this.#update(key, () => undefined);
  }

  /** Notes one failed request. True if the provider's breaker is now open. */
  async requestFailed(model: ReadyModel, { code }: ModelError): Promise<boolean> {
    if (!OUTAGES.includes(code)) return false;
    // Once the rest is over, one request is let through, and its failure opens the breaker for longer.
    const trouble = await this.#update(providerKey(model), (failures) => ({
      code,
      failures,
      until: failures < BREAKER_FAILURES ? 0 : Date.now() + restAfter(failures - BREAKER_FAILURES + 1),
    }));
    return (trouble?.until ?? 0) > Date.now();
  }

  /** Notes that a model's retries are over. A fault of one request's own making says nothing about the model. */
  async gaveUp(model: ReadyModel, { code, retryAfterMs }: ModelError): Promise<void> {
    if (![...OUTAGES, ...LASTING, 'rate_limited'].includes(code)) return;
    await this.#update(modelKey(model), (failures) => {
      const rest = LASTING.includes(code) ? LONG_REST_MS : restAfter(failures);
      return { code, failures, until: Date.now() + Math.max(retryAfterMs ?? 0, rest) };
    });
  }

  async #update(key: string, next: (failures: number) => Trouble | undefined): Promise<Trouble | undefined> {
    try {
      const troubles = await this.#ctx.require(modelTroubles);
      const before = await troubles.get(key);
      const after = next((before?.failures ?? 0) + 1);
      if (before || after) await troubles.set(key, after);
      return after;
    } catch {
      // This is only advice for routing, and a reply that was paid for must not be lost over it.
      return undefined;
    }
  }
}
