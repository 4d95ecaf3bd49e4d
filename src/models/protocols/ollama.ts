import type {
  LanguageModelV4CallOptions,
  LanguageModelV4Message,
  LanguageModelV4StreamPart as StreamPart,
} from '@ai-sdk/provider';
import * as z from 'zod';
import type { Context, HttpResponse } from '../../kernel/index.ts';
import { parseJson } from '../../lib/json.ts';
import { type Facts, levelsIn } from '../catalog/facts.ts';
import { ModelError } from '../provider.ts';
import type { Endpoint } from '../providers/endpoint.ts';
import { readJson, requestJson, sendJson } from './json-request.ts';

// Ollama's own API, because its chat completions take no window, and cut a long prompt in silence.

const urlOf = ({ baseUrl }: Endpoint, path: string) => `${baseUrl.replace(/\/v1$/, '')}/api/${path}`;

/** What every request says of the window. Ollama loads the model anew if one differs from the last. */
const windowOptions = (tokens: number | undefined) => ({ options: { num_ctx: tokens }, truncate: false });

function toOllama(message: LanguageModelV4Message): object[] {
  const { role } = message;
  if (role === 'system') return [{ role, content: message.content }];
  const said = { role, content: '', thinking: '', images: [] as string[], tool_calls: [] as object[] };
  const results: object[] = [];
  for (const part of message.content) {
    if (part.type === 'text') said.content += part.text;
    else if (part.type === 'reasoning') said.thinking += part.text;
    else if (part.type === 'file' && part.data.type === 'data')
      said.images.push(Buffer.from(part.data.data).toString('base64'));
    else if (part.type === 'tool-call')
      said.tool_calls.push({ id: part.toolCallId, function: { name: part.toolName, arguments: part.input } });
    else if (part.type === 'tool-result' && part.output.type === 'text')
      results.push({ role, content: part.output.value, tool_name: part.toolName, tool_call_id: part.toolCallId });
  }
  if (role === 'tool') return results;
  return [Object.fromEntries(Object.entries(said).filter(([key, value]) => key === 'content' || value.length > 0))];
}

function bodyOf({ prompt, tools = [], responseFormat, providerOptions }: LanguageModelV4CallOptions) {
  return {
    tools: tools
      .filter((tool) => tool.type === 'function')
      .map(({ type, name, description, inputSchema: parameters }) => ({
        type,
        function: { name, description, parameters },
      })),
    think: providerOptions?.ollama?.think,
    messages: prompt.flatMap(toOllama),
    format: responseFormat?.type === 'json' ? responseFormat.schema : undefined,
  };
}

const call = z.object({ id: z.string().nullish(), function: z.object({ name: z.string(), arguments: z.unknown() }) });
const chunk = z.object({
  error: z.string().nullish(),
  message: z
    .object({ content: z.string().nullish(), thinking: z.string().nullish(), tool_calls: z.array(call).nullish() })
    .nullish(),
  done: z.boolean().nullish(),
  done_reason: z.string().optional(),
  prompt_eval_count: z.number().optional(),
  eval_count: z.number().optional(),
});

async function* linesOf({ body }: HttpResponse): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let rest = '';
  for await (const bytes of body) {
    const [first, ...others] = decoder.decode(bytes, { stream: true }).split('\n');
    const lines = [rest + first, ...others];
    rest = lines.pop() ?? '';
    yield* lines;
  }
  yield rest;
}

async function* partsOf(response: HttpResponse): AsyncGenerator<StreamPart> {
  let calls = 0;
  for await (const line of linesOf(response)) {
    if (!line.trim()) continue;
    const { data } = chunk.safeParse(parseJson(line));
    if (!data) throw new Error('an event in the stream is not valid JSON');
    if (data.error) throw new Error(data.error);
    const { thinking, content, tool_calls } = data.message ?? {};
    if (thinking) yield { type: 'reasoning-delta', id: '0', delta: thinking };
    if (content) yield { type: 'text-delta', id: '0', delta: content };
    for (const { id, function: called } of tool_calls ?? []) {
      const input = JSON.stringify(called.arguments ?? {});
      yield { type: 'tool-call', toolCallId: id || `call_${calls++}`, toolName: called.name, input };
    }
    if (!data.done) continue;
    const raw = data.done_reason ?? 'stop';
    yield {
      type: 'finish',
      finishReason: { raw, unified: raw === 'length' ? 'length' : 'stop' },
      usage: {
        inputTokens: { total: data.prompt_eval_count, noCache: undefined, cacheRead: undefined, cacheWrite: undefined },
        outputTokens: { total: data.eval_count, text: undefined, reasoning: undefined },
      },
    };
  }
}

export const ollamaClient = (endpoint: Endpoint, contextTokens: number | undefined) => ({
  async doStream(options: LanguageModelV4CallOptions) {
    const body = { model: endpoint.model, stream: true, ...windowOptions(contextTokens), ...bodyOf(options) };
    const response = await sendJson(endpoint, urlOf(endpoint, 'chat'), body, options.abortSignal);
    // This throws the server's error.
    if (!response.ok) await readJson(response);
    return { stream: ReadableStream.from(partsOf(response)) };
  },
});

/** Enough for real work, and what a small model still fits into a laptop with. Ollama's own default is often 4,096. */
const WANTED_TOKENS = 32_768;
const OUT_OF_MEMORY = /memory|alloc/i;

const shown = z.object({
  capabilities: z.array(z.string()).nullish(),
  model_info: z.record(z.string(), z.unknown()).nullish(),
  thinking: z
    .object({ values: z.array(z.unknown()) })
    .nullish()
    .catch(undefined),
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

async function askFacts(endpoint: Endpoint, chosen: number | undefined, ctx: Context): Promise<Facts> {
  const { model } = endpoint;
  const ask: Ask = (path, body) => requestJson(endpoint, urlOf(endpoint, path), body, ctx);
  const { capabilities, model_info, remote_host, thinking } = shown.safeParse(await ask('show', { model })).data ?? {};
  const trained = Number(model_info?.[`${model_info['general.architecture']}.context_length`]) || undefined;
  const within = (tokens: number) => Math.min(tokens, trained ?? tokens);
  // Ollama's hosted models always have their whole window.
  const isHosted = remote_host || new URL(endpoint.baseUrl).hostname === 'ollama.com';
  const context_tokens = isHosted
    ? within(chosen ?? trained ?? WANTED_TOKENS)
    : await loadWith(within(chosen ?? WANTED_TOKENS), chosen !== undefined, model, ask);
  // Before Ollama listed a model's levels, only this family had any.
  const efforts = levelsIn(thinking?.values ?? (/gpt-oss/i.test(model) ? ['low', 'medium', 'high'] : []));
  return {
    context_tokens,
    efforts,
    tools: capabilities?.includes('tools'),
    pictures: capabilities?.includes('vision'),
  };
}

/** What Ollama says of a model, with the window that it has agreed to. `chosen` is the user's own choice of window. */
export const ollamaFacts = (endpoint: Endpoint, chosen: number | undefined, ctx: Context) =>
  askFacts(endpoint, chosen, ctx).catch((error): Facts => {
    if (!(error instanceof ModelError)) throw error;
    // The first request meets the same fault, and has the retries and fallbacks for it.
    return { context_tokens: chosen ?? WANTED_TOKENS };
  });
