export const PROTOCOLS = ['anthropic', 'openai', 'google', 'chat', 'ollama'] as const;
export type Protocol = (typeof PROTOCOLS)[number];

/** Each serves several vendors' models, by their own protocols, under its own addresses and credentials. */
export const CLOUDS = ['bedrock', 'vertex', 'azure'] as const;
type Cloud = (typeof CLOUDS)[number];

export interface ProviderSpec {
  /** `openai` is the Responses API, and `chat` is chat completions. */
  readonly protocol: Protocol | Cloud;
  readonly baseUrl?: string;
  /** The variable with which a person changes the address. */
  readonly urlVariable?: string;
  /** The variables that may hold its key. Messages name the first. */
  readonly keyVariables?: readonly string[];
  /** Holds a bearer token, which does in place of a key. */
  readonly tokenVariable?: string;
  readonly keyOptional?: boolean;
  /** Used when no model is configured and this provider's key is set. */
  readonly defaultModel?: string;
  /** The sections of the catalogue in which its models are looked for, in order. By default, the one of its name. */
  readonly catalog?: readonly string[];
  /** How many texts one request for embeddings may hold. Absent if the provider has no embedders. */
  readonly embeddingBatch?: number;
  /** It refuses a message that has `reasoning_content`. */
  readonly refusesReasoning?: boolean;
  /** It takes `prompt_cache_key` in a chat completion. */
  readonly takesCacheKey?: boolean;
  /** Those of its chat models that take more tools in a system message. */
  readonly addsToolsFor?: RegExp;
}

/**
 * To add a provider that speaks a known protocol, add a row here and run "npm run docs". Its settings, its variables, the
 * hiding of its key and its prices all follow from the row. A default model is looked for in this order.
 */
export const BUILT_IN_PROVIDERS: Readonly<Record<string, ProviderSpec>> = {
  anthropic: {
    protocol: 'anthropic',
    baseUrl: 'https://api.anthropic.com/v1',
    urlVariable: 'ANTHROPIC_BASE_URL',
    keyVariables: ['ANTHROPIC_API_KEY'],
    tokenVariable: 'ANTHROPIC_AUTH_TOKEN',
    defaultModel: 'claude-sonnet-5-5',
  },
  openai: {
    protocol: 'openai',
    baseUrl: 'https://api.openai.com/v1',
    urlVariable: 'OPENAI_BASE_URL',
    keyVariables: ['OPENAI_API_KEY'],
    defaultModel: 'gpt-6.2-sol',
    embeddingBatch: 2048,
  },
  google: {
    protocol: 'google',
    baseUrl: 'https://generativelanguage.googleapis.com/v1beta',
    urlVariable: 'GOOGLE_GEMINI_BASE_URL',
    keyVariables: ['GEMINI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY', 'GOOGLE_API_KEY'],
    defaultModel: 'gemini-3.8-flash',
    embeddingBatch: 100,
  },
  openrouter: {
    protocol: 'chat',
    baseUrl: 'https://openrouter.ai/api/v1',
    urlVariable: 'OPENROUTER_BASE_URL',
    keyVariables: ['OPENROUTER_API_KEY'],
    defaultModel: 'anthropic/claude-sonnet-5.5',
    embeddingBatch: 64,
  },
  inception: {
    protocol: 'chat',
    baseUrl: 'https://api.inceptionlabs.ai/v1',
    urlVariable: 'INCEPTION_BASE_URL',
    keyVariables: ['INCEPTION_API_KEY'],
    defaultModel: 'mercury-2',
    catalog: ['inception', 'openrouter/inception'],
  },
  bedrock: {
    protocol: 'bedrock',
    urlVariable: 'AWS_ENDPOINT_URL_BEDROCK_RUNTIME',
    keyVariables: ['AWS_BEARER_TOKEN_BEDROCK'],
    defaultModel: 'global.anthropic.claude-sonnet-5-5',
    catalog: ['amazon-bedrock'],
  },
  vertex: {
    protocol: 'vertex',
    urlVariable: 'GOOGLE_VERTEX_BASE_URL',
    keyVariables: ['GOOGLE_VERTEX_API_KEY'],
    defaultModel: 'gemini-3.8-flash',
    catalog: ['google-vertex', 'google', 'anthropic'],
  },
  azure: {
    protocol: 'azure',
    urlVariable: 'AZURE_OPENAI_ENDPOINT',
    keyVariables: ['AZURE_OPENAI_API_KEY'],
    tokenVariable: 'AZURE_OPENAI_AD_TOKEN',
    catalog: ['azure', 'openai', 'anthropic'],
    embeddingBatch: 2048,
  },
  deepseek: {
    protocol: 'chat',
    baseUrl: 'https://api.deepseek.com',
    urlVariable: 'DEEPSEEK_BASE_URL',
    keyVariables: ['DEEPSEEK_API_KEY'],
    defaultModel: 'deepseek-v4-pro',
  },
  xai: {
    protocol: 'chat',
    baseUrl: 'https://api.x.ai/v1',
    urlVariable: 'XAI_BASE_URL',
    keyVariables: ['XAI_API_KEY'],
    defaultModel: 'grok-4.7',
  },
  moonshot: {
    protocol: 'chat',
    baseUrl: 'https://api.moonshot.ai/v1',
    urlVariable: 'MOONSHOT_BASE_URL',
    keyVariables: ['MOONSHOT_API_KEY'],
    defaultModel: 'kimi-k3',
    catalog: ['moonshotai'],
    takesCacheKey: true,
    addsToolsFor: /^kimi-k[3-9]/,
  },
  zai: {
    protocol: 'chat',
    baseUrl: 'https://api.z.ai/api/paas/v4',
    urlVariable: 'ZAI_BASE_URL',
    keyVariables: ['ZAI_API_KEY'],
    defaultModel: 'glm-5.4',
  },
  minimax: {
    protocol: 'anthropic',
    baseUrl: 'https://api.minimax.io/anthropic/v1',
    urlVariable: 'MINIMAX_BASE_URL',
    keyVariables: ['MINIMAX_API_KEY'],
    defaultModel: 'MiniMax-M4',
  },
  alibaba: {
    protocol: 'chat',
    baseUrl: 'https://dashscope-intl.aliyuncs.com/compatible-mode/v1',
    urlVariable: 'DASHSCOPE_BASE_URL',
    keyVariables: ['DASHSCOPE_API_KEY'],
    defaultModel: 'qwen4-max',
    catalog: ['alibaba', 'openrouter/qwen'],
  },
  mistral: {
    protocol: 'chat',
    baseUrl: 'https://api.mistral.ai/v1',
    urlVariable: 'MISTRAL_BASE_URL',
    keyVariables: ['MISTRAL_API_KEY'],
    defaultModel: 'mistral-large-latest',
    embeddingBatch: 32,
    refusesReasoning: true,
  },
  groq: {
    protocol: 'chat',
    baseUrl: 'https://api.groq.com/openai/v1',
    urlVariable: 'GROQ_BASE_URL',
    keyVariables: ['GROQ_API_KEY'],
    defaultModel: 'openai/gpt-oss-120b',
    refusesReasoning: true,
  },
  cerebras: {
    protocol: 'chat',
    baseUrl: 'https://api.cerebras.ai/v1',
    urlVariable: 'CEREBRAS_BASE_URL',
    keyVariables: ['CEREBRAS_API_KEY'],
    defaultModel: 'gpt-oss-120b',
    refusesReasoning: true,
  },
  together: {
    protocol: 'chat',
    baseUrl: 'https://api.together.ai/v1',
    urlVariable: 'TOGETHER_BASE_URL',
    keyVariables: ['TOGETHER_API_KEY'],
    defaultModel: 'moonshotai/Kimi-K3',
    catalog: ['togetherai'],
    embeddingBatch: 32,
  },
  fireworks: {
    protocol: 'chat',
    baseUrl: 'https://api.fireworks.ai/inference/v1',
    urlVariable: 'FIREWORKS_BASE_URL',
    keyVariables: ['FIREWORKS_API_KEY'],
    defaultModel: 'accounts/fireworks/models/kimi-k3',
    catalog: ['fireworks-ai'],
    embeddingBatch: 32,
  },
  lmstudio: {
    protocol: 'chat',
    baseUrl: 'http://127.0.0.1:1234/v1',
    urlVariable: 'LMSTUDIO_BASE_URL',
    keyVariables: ['LM_API_TOKEN'],
    keyOptional: true,
    // The catalogue has the windows that its models were trained for, not those with which they are loaded.
    catalog: [],
    embeddingBatch: 32,
  },
  ollama: {
    protocol: 'ollama',
    baseUrl: 'http://127.0.0.1:11434/v1',
    urlVariable: 'OLLAMA_HOST',
    keyVariables: ['OLLAMA_API_KEY'],
    keyOptional: true,
    catalog: [],
    embeddingBatch: 32,
  },
  compatible: {
    protocol: 'chat',
    urlVariable: 'HEDDLE_BASE_URL',
    keyVariables: ['HEDDLE_API_KEY'],
    keyOptional: true,
    embeddingBatch: 32,
  },
};

export const builtInProvider = (name: string): ProviderSpec | undefined =>
  Object.hasOwn(BUILT_IN_PROVIDERS, name) ? BUILT_IN_PROVIDERS[name] : undefined;
