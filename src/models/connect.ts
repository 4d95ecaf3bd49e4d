import type { LanguageModelV4 } from '@ai-sdk/provider';
import type { Dialect } from './dialect.ts';
import { type Endpoint, PLACEHOLDER_KEY } from './endpoint.ts';

export type Client = Pick<LanguageModelV4, 'doStream'>;

export async function connect(endpoint: Endpoint, name: string, { contextTokens, extras }: Dialect): Promise<Client> {
  const { provider, vendor, via, baseUrl } = endpoint;
  // An address and a key are always given, so that the packages never read the process's environment.
  const options = { baseURL: baseUrl, apiKey: PLACEHOLDER_KEY, fetch: endpoint.fetch as typeof fetch };
  switch (vendor.protocol) {
    case 'anthropic':
      return (await import('@ai-sdk/anthropic')).createAnthropic(options)(name);
    case 'openai':
      return (await import('@ai-sdk/openai')).createOpenAI(options).responses(name);
    case 'google': {
      // By this name, the package leaves out what Vertex refuses.
      const flavour = via === 'vertex' ? { name: 'google.vertex.chat' } : {};
      return (await import('@ai-sdk/google')).createGoogleGenerativeAI({ ...options, ...flavour })(name);
    }
    case 'ollama':
      return (await import('./ollama.ts')).ollamaClient(endpoint, name, contextTokens);
    case 'chat': {
      const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
      return createOpenAICompatible({
        ...options,
        name: provider,
        includeUsage: extras.has('streamOptions'),
        supportsStructuredOutputs: true,
      })(name);
    }
  }
}
