import type { LanguageModelV4, LanguageModelV4CallOptions } from '@ai-sdk/provider';
import { Http, type Model, ModelError, type ModelRequest, type Provider } from '../../contracts/index.ts';
import { collectReply } from './collect.ts';
import { type Endpoint, endpointOf } from './endpoint.ts';
import { explainFault } from './faults.ts';
import { toProviderMessages } from './history.ts';
import { modelSettings } from './settings.ts';
import { providerSettings, type Vendor } from './vendors.ts';

async function connect(
  { provider, vendor, baseUrl, apiKey }: Endpoint,
  name: string,
  http: Http,
): Promise<LanguageModelV4> {
  // The address and the key are always given, so that the packages never read the process's environment.
  const options = { baseURL: baseUrl, apiKey, fetch: http.fetch.bind(http) as typeof fetch };
  switch (vendor.protocol) {
    case 'anthropic':
      return (await import('@ai-sdk/anthropic')).createAnthropic(options)(name);
    case 'openai':
      return (await import('@ai-sdk/openai')).createOpenAI(options).responses(name);
    case 'google':
      return (await import('@ai-sdk/google')).createGoogleGenerativeAI(options)(name);
    case 'chat': {
      const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
      return createOpenAICompatible({
        ...options,
        name: provider,
        includeUsage: true,
        supportsStructuredOutputs: true,
      })(name);
    }
  }
}

function callOptions(id: string, request: ModelRequest): LanguageModelV4CallOptions {
  const { tools = [], answerOnly, schema } = request;
  return {
    prompt: toProviderMessages(request, id),
    tools: tools.map(({ name, description, schema }) => ({
      type: 'function',
      name,
      description,
      inputSchema: schema as object,
    })),
    toolChoice: answerOnly && tools.length > 0 ? { type: 'none' } : undefined,
    responseFormat: schema && { type: 'json', schema: schema as object },
    // The journal is the only copy of a conversation. Reasoning then comes back encrypted, for us to keep.
    providerOptions: id.startsWith('openai/') ? { openai: { store: false } } : undefined,
  };
}

export function hostedProvider(provider: string, vendor: Vendor): Provider {
  return {
    async defaultModel(ctx) {
      return (await ctx.settings(providerSettings))[provider]?.api_key ? vendor.defaultModel : undefined;
    },

    async check(_name, ctx) {
      return `at ${(await endpointOf(provider, vendor, ctx)).baseUrl}`;
    },

    async open(name, ctx, { contextTokens }): Promise<Model> {
      const id = `${provider}/${name}`;
      const endpoint = await endpointOf(provider, vendor, ctx);
      const { idle_seconds } = await ctx.settings(modelSettings);
      const client = await connect(endpoint, name, await ctx.require(Http));
      return {
        id,
        contextTokens,
        nativeTools: true,
        async generate(request) {
          const ended = new AbortController();
          const stall = () => ended.abort(new ModelError('unavailable', `${id} sent nothing for ${idle_seconds} s.`));
          const cancel = () => ended.abort(request.signal.reason);
          const idle = setTimeout(stall, idle_seconds * 1000);
          request.signal.addEventListener('abort', cancel);
          try {
            request.signal.throwIfAborted();
            const { stream } = await client.doStream({ ...callOptions(id, request), abortSignal: ended.signal });
            return await collectReply(stream, { onDelta: request.onDelta, onActivity: () => idle.refresh() });
          } catch (error) {
            ended.signal.throwIfAborted();
            ended.abort();
            throw explainFault(error, id, endpoint);
          } finally {
            clearTimeout(idle);
            request.signal.removeEventListener('abort', cancel);
          }
        },
      };
    },
  };
}
