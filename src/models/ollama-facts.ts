import * as z from 'zod';
import type { Context } from '../kernel/index.ts';
import { parseJson } from '../lib/json.ts';
import type { Facts } from './catalog.ts';
import type { Endpoint } from './endpoint.ts';
import { askOllama, windowOptions } from './ollama.ts';
import { ModelError } from './provider.ts';
import { withinIdleLimit } from './stall.ts';

/** Enough for real work, and what a small model still fits into a laptop with. Ollama's own default is often 4,096. */
const WANTED_TOKENS = 32_768;
const OUT_OF_MEMORY = /memory|alloc/i;

const shown = z.object({
  capabilities: z.array(z.string()).nullish(),
  model_info: z.record(z.string(), z.unknown()).nullish(),
  remote_host: z.string().nullish(),
});
const running = z.object({ models: z.array(z.object({ name: z.string(), context_length: z.int().nullish() })) });

const fullName = (name: string) => (/:[^/]*$/.test(name) ? name : `${name}:latest`).toLowerCase();

type Ask = (path: string, body?: object) => Promise<unknown>;

/** Loads the model with a window of `wanted` tokens or, failing that, the largest that fits. Gives the window that it got. */
async function loadWith(wanted: number, isExact: boolean, model: string, ask: Ask): Promise<number> {
  async function inUse() {
    // A proxy may keep this list to itself. The window that is asked for is then taken on trust.
    const models = running.safeParse(await ask('ps').catch(() => undefined)).data?.models;
    return models?.find(({ name }) => fullName(name) === fullName(model))?.context_length || undefined;
  }
  async function load(tokens?: number) {
    await ask('chat', { model, messages: [], stream: false, ...windowOptions(tokens) });
    return inUse();
  }
  if (isExact) return (await load(wanted)) ?? wanted;
  const loaded = (await inUse()) ?? 0;
  if (loaded >= wanted) return loaded;
  // The server's own choice follows from its memory and its owner's settings, and may be larger.
  const usual = (await load()) ?? 0;
  for (let tokens = wanted; tokens > usual; tokens >>= 1) {
    try {
      return (await load(tokens)) ?? tokens;
    } catch (error) {
      if (!usual || !OUT_OF_MEMORY.test(String(error))) throw error;
    }
  }
  return usual;
}

async function askFacts(endpoint: Endpoint, model: string, chosen: number | undefined, ctx: Context) {
  const ask: Ask = (path, body) =>
    withinIdleLimit(endpoint, model, ctx, async (signal) =>
      parseJson(await (await askOllama(endpoint, path, body, signal)).text()),
    );
  const { capabilities, model_info, remote_host } = shown.safeParse(await ask('show', { model })).data ?? {};
  const trained = Number(model_info?.[`${model_info['general.architecture']}.context_length`]) || undefined;
  const within = (tokens: number) => Math.min(tokens, trained ?? tokens);
  // Ollama's hosted models always have their whole window.
  const isHosted = remote_host || new URL(endpoint.baseUrl).hostname === 'ollama.com';
  const context_tokens = isHosted
    ? within(chosen ?? trained ?? WANTED_TOKENS)
    : await loadWith(within(chosen ?? WANTED_TOKENS), chosen !== undefined, model, ask);
  return {
    context_tokens,
    tools: capabilities?.includes('tools'),
    pictures: capabilities?.includes('vision'),
  } satisfies Facts;
}

/** What Ollama says of a model, with the window that it has agreed to. `chosen` is the user's own choice of window. */
export const ollamaFacts = (endpoint: Endpoint, model: string, chosen: number | undefined, ctx: Context) =>
  askFacts(endpoint, model, chosen, ctx).catch((error): Facts => {
    if (!(error instanceof ModelError)) throw error;
    // The first request meets the same fault, and has the retries and fallbacks for it.
    return { context_tokens: chosen ?? WANTED_TOKENS };
  });
