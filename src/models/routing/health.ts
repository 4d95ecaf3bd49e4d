import type { Context } from '../../kernel/index.ts';
import { modelTroubles, type Trouble } from '../../store/troubles.ts';
import type { ModelError, ModelFault } from '../provider.ts';
import type { ReadyModel } from './chain.ts';

// Cooldowns by model, and a circuit breaker by provider.

/** Faults that say something about the provider as a whole. */
const OUTAGES: readonly ModelFault[] = ['unreachable', 'unavailable'];
/** Faults that last until a person fixes something. */
const PERMANENT: readonly ModelFault[] = ['unauthorized', 'out_of_credit', 'model_not_found'];

const BREAKER_FAILURES = 5;
const SHORT_COOLDOWN_MS = 30_000;
const LONG_COOLDOWN_MS = 300_000;

// The address is part of a key, since two servers can go by one provider's name.
const modelKey = ({ id, where }: ReadyModel) => `model ${id} ${where}`;
const providerKey = ({ provider, where }: ReadyModel) => `provider ${provider} ${where}`;

const cooldownAfter = (failures: number) => Math.min(LONG_COOLDOWN_MS, SHORT_COOLDOWN_MS * 2 ** (failures - 1));

/** Why a model should be left alone for now, if it should. */
export async function cooldownOf(
  model: ReadyModel,
  ctx: Context,
): Promise<(Trouble & { kind: 'cooldown' | 'breaker' }) | undefined> {
  const troubles = await ctx.require(modelTroubles);
  const [own, provider] = await Promise.all([troubles.get(modelKey(model)), troubles.get(providerKey(model))]);
  if (provider && provider.until > Date.now()) return { ...provider, kind: 'breaker' };
  return own && own.until > Date.now() ? { ...own, kind: 'cooldown' } : undefined;
}

/** A model in trouble goes last, and is never dropped: when all else has failed, it costs one request to ask. */
export async function healthiestFirst(
  chain: readonly ReadyModel[],
  ctx: Context,
  unfit?: ReadonlySet<string>,
): Promise<ReadyModel[]> {
  if (chain.length === 1) return [...chain];
  const troubled = await Promise.all(chain.map(async (name) => unfit?.has(name.id) || !!(await cooldownOf(name, ctx))));
  return [...chain.filter((_, i) => !troubled[i]), ...chain.filter((_, i) => troubled[i])];
}

export async function recordSuccess(model: ReadyModel, ctx: Context): Promise<void> {
  for (const key of [modelKey(model), providerKey(model)]) await update(ctx, key, () => undefined);
}

/** Notes one failed request. True if the provider's breaker is now open. */
export async function recordFailure(model: ReadyModel, { code }: ModelError, ctx: Context): Promise<boolean> {
  if (!OUTAGES.includes(code)) return false;
  // Once the cooldown is over, one request is let through, and its failure opens the breaker for longer.
  const trouble = await update(ctx, providerKey(model), (failures) => ({
    code,
    failures,
    until: failures < BREAKER_FAILURES ? 0 : Date.now() + cooldownAfter(failures - BREAKER_FAILURES + 1),
  }));
  return (trouble?.until ?? 0) > Date.now();
}

/** Notes that a model's retries are over. A fault of one request's own making says nothing about the model. */
export async function recordGivingUp(
  model: ReadyModel,
  { code, retryAfterMs }: ModelError,
  ctx: Context,
): Promise<void> {
  if (![...OUTAGES, ...PERMANENT, 'rate_limited'].includes(code)) return;
  await update(ctx, modelKey(model), (failures) => {
    const cooldown = PERMANENT.includes(code) ? LONG_COOLDOWN_MS : cooldownAfter(failures);
    return { code, failures, until: Date.now() + Math.max(retryAfterMs ?? 0, cooldown) };
  });
}

async function update(
  ctx: Context,
  key: string,
  next: (failures: number) => Trouble | undefined,
): Promise<Trouble | undefined> {
  try {
    const troubles = await ctx.require(modelTroubles);
    const before = await troubles.get(key);
    const after = next((before?.failures ?? 0) + 1);
    if (before || after) await troubles.set(key, after);
    return after;
  } catch {
    // This is only advice for routing, and a reply that was paid for must not be lost over it.
    return undefined;
  }
}
