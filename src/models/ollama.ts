import type {
  LanguageModelV4CallOptions,
  LanguageModelV4Message,
  LanguageModelV4StreamPart as StreamPart,
} from '@ai-sdk/provider';
import * as z from 'zod';
import type { HttpResponse } from '../kernel/index.ts';
import { parseJson } from '../lib/json.ts';
import type { Client } from './connect.ts';
import type { Endpoint } from './endpoint.ts';

// Ollama's own API, because its chat completions take no window, and cut a long prompt in silence.

const fault = z.object({ error: z.string() });

/** A GET if there is no body. It throws in the shape of the AI SDK's errors. */
export async function askOllama(endpoint: Endpoint, path: string, body: object | undefined, signal?: AbortSignal) {
  const response = await endpoint.fetch(`${endpoint.baseUrl.replace(/\/v1$/, '')}/api/${path}`, {
    signal,
    ...(body && { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) }),
  });
  if (response.ok) return response;
  const responseBody = await response.text();
  const { data } = fault.safeParse(parseJson(responseBody));
  const details = { statusCode: response.status, responseHeaders: Object.fromEntries(response.headers) };
  throw Object.assign(new Error(data?.error ?? response.statusText), details, { responseBody, data });
}

/** What every request says of the window. Ollama loads the model anew if one differs from the last. */
export const windowOptions = (tokens: number | undefined) => ({ options: { num_ctx: tokens }, truncate: false });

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

function bodyOf({ prompt, tools = [], responseFormat }: LanguageModelV4CallOptions) {
  return {
    tools: tools
      .filter((tool) => tool.type === 'function')
      .map(({ type, name, description, inputSchema: parameters }) => ({
        type,
        function: { name, description, parameters },
      })),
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

export const ollamaClient = (endpoint: Endpoint, model: string, contextTokens: number | undefined): Client => ({
  async doStream(options) {
    const body = { model, stream: true, ...windowOptions(contextTokens), ...bodyOf(options) };
    return { stream: ReadableStream.from(partsOf(await askOllama(endpoint, 'chat', body, options.abortSignal))) };
  },
});
