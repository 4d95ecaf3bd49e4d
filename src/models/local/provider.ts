import { type Context, frontEndOf, HeddleError } from '../../kernel/index.ts';
import { notice } from '../../protocol/index.ts';
import type { Provider } from '../provider.ts';
import { type ChatModel, loadChatModel } from './chat-model.ts';
import type { Encoder } from './encoder.ts';
import { loadGgufEncoder } from './gguf-encoder.ts';
import { obtain } from './obtain.ts';
import { loadOnnxEncoder } from './onnx-encoder.ts';
import { AUTO, CHAT, EMBEDDING, type Purpose, RERANKING } from './purposes.ts';
import { findRuntime } from './runtime.ts';
import { localSettings } from './settings.ts';
import { type Source, sourceOf, type Weights } from './weights.ts';

const CONTEXT_TOKENS = 8192;

/** Models in memory, each loaded once. A load that failed is tried again by the next to ask. */
class Loaded<T extends AsyncDisposable> implements AsyncDisposable {
  readonly #models = new Map<string, Promise<T>>();

  get(key: string, load: () => Promise<T>): Promise<T> {
    const existing = this.#models.get(key);
    if (existing) return existing;
    const model = load();
    this.#models.set(key, model);
    model.catch(() => this.#models.delete(key));
    return model;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const loaded of await Promise.allSettled(this.#models.values())) {
      if (loaded.status === 'fulfilled') await loaded.value[Symbol.asyncDispose]();
    }
  }
}

async function inspect(
  name: string,
  ctx: Context,
  purpose: Purpose,
  fetch = true,
): Promise<{ source: Source; present: boolean }> {
  const source = sourceOf(name, ctx, purpose);
  const present = source.kind !== 'hub' && (await findRuntime(ctx, source.format)) !== undefined;
  const { offline } = await ctx.settings(localSettings);
  const isServed = frontEndOf(ctx).servedFlags !== undefined;
  if (present || (fetch && !offline && !isServed)) return { source, present };
  const missing = source.kind === 'hub' ? `no local ${purpose.noun} is` : 'the local runtime is not';
  const model = source.kind === 'hub' ? source.repos[0] : source.name;
  const remedy = fetch
    ? `A server's client cannot start a download. Use the model once at a terminal, or ${purpose.otherwise}.`
    : '"heddle index" fetches it.';
  throw new HeddleError(
    purpose === EMBEDDING ? 'not_downloaded' : 'not_ready',
    offline
      ? `HEDDLE_OFFLINE is set, and ${missing} downloaded yet. Run once without it, or ${purpose.otherwise}.`
      : `The local ${purpose.noun}, ${model}, is not downloaded yet. ${remedy}`,
  );
}

async function loadEncoder(ctx: Context, weights: Weights, purpose: Purpose): Promise<Encoder> {
  const encoder = await (weights.format === 'onnx' ? loadOnnxEncoder : loadGgufEncoder)(ctx, weights, purpose);
  if (encoder) return encoder;
  const problem = `${weights.name} is not the kind of model that can be the ${purpose.noun}`;
  throw new HeddleError('not_ready', `${problem}. To go on, ${purpose.otherwise}.`);
}

/** One text at a time needs no padding, keeps memory flat, and lets an abort or another caller in between. */
async function inTurn<T>(texts: readonly string[], { signal }: Context, work: (text: string) => Promise<T>) {
  const results: T[] = [];
  for (const text of texts) {
    signal.throwIfAborted();
    results.push(await work(text));
  }
  return results;
}

export function createLocalProvider(): Provider & AsyncDisposable {
  const chatModels = new Loaded<ChatModel>();
  const encoders = new Loaded<Encoder>();

  async function openEncoder(name: string, ctx: Context, purpose: Purpose, fetch?: boolean) {
    const weights = await obtain(ctx, (await inspect(name, ctx, purpose, fetch)).source, purpose);
    const { threads } = await ctx.settings(localSettings);
    const key = `${purpose.kind} ${threads} ${weights.path}`;
    return { id: `local/${weights.name}`, encoder: await encoders.get(key, () => loadEncoder(ctx, weights, purpose)) };
  }

  return {
    async defaultModel({ env }) {
      if (/^(0|false|)$/i.test(env.CI ?? '')) return AUTO;
      const problem = 'No model is configured, and with CI set Heddle does not fall back on a local one';
      throw new HeddleError('not_ready', `${problem}. To go on, ${CHAT.otherwise} (local/auto is the local one).`);
    },

    async check(name, ctx) {
      const { source, present } = await inspect(name, ctx, CHAT);
      return present && source.kind !== 'hub' ? `from ${source.path}` : '(to be downloaded on first use)';
    },

    async open(name, ctx, { contextTokens = CONTEXT_TOKENS }) {
      const weights = await obtain(ctx, (await inspect(name, ctx, CHAT)).source, CHAT);
      const id = `local/${weights.name}`;
      if (name === AUTO) {
        ctx.emit(
          notice(
            `Using ${id}. A model this small is for trying Heddle out, and will make mistakes. For real work, ${CHAT.otherwise}.`,
          ),
        );
      }
      const { threads } = await ctx.settings(localSettings);
      const key = `${contextTokens} ${threads} ${weights.path}`;
      const model = await chatModels.get(key, () => loadChatModel(ctx, weights.path, contextTokens));
      return { id, contextTokens: model.contextTokens, nativeTools: false, generate: model.generate };
    },

    async embedder(name, ctx, { fetch }) {
      const { id, encoder } = await openEncoder(name, ctx, EMBEDDING, fetch);
      return { id, embed: (texts, _kind, caller) => inTurn(texts, caller, (text) => encoder.embed(text)) };
    },

    async reranker(name, ctx) {
      const { id, encoder } = await openEncoder(name, ctx, RERANKING);
      return { id, score: (query, texts, caller) => inTurn(texts, caller, (text) => encoder.score(query, text)) };
    },

    async [Symbol.asyncDispose]() {
      await chatModels[Symbol.asyncDispose]();
      await encoders[Symbol.asyncDispose]();
    },
  };
}
