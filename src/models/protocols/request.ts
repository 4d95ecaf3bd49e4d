import { hash } from 'node:crypto';
import type {
  LanguageModelV4CallOptions,
  LanguageModelV4FunctionTool,
  LanguageModelV4Message,
  LanguageModelV4Prompt,
  SharedV4ProviderOptions,
} from '@ai-sdk/provider';
import { once } from '../../lib/once.ts';
import type { ToolSpec } from '../../protocol/index.ts';
import { BYTES_PER_TOKEN, PICTURE_TOKENS } from '../metering/meter.ts';
import type { ChatRequest } from '../provider.ts';
import type { Dialect } from './dialect.ts';
import { budgetFor, levelFor } from './effort.ts';
import { toProviderMessages } from './messages.ts';
import { closeSchema, isStrict } from './strict-schema.ts';
import { adaptSchema } from './tool-schema.ts';

const CACHED = { type: 'ephemeral' };
const MIN_REPLY_TOKENS = 4096;

const adapterFor = once(({ protocol }: Dialect) => once((schema: ToolSpec['schema']) => adaptSchema(schema, protocol)));

const toFunction = ({ name, description, schema }: ToolSpec, dialect: Dialect) =>
  ({ type: 'function', name, description, inputSchema: adapterFor(dialect)(schema) }) as const;

/** A protocol's own way to add tools in mid-conversation: the message that does, and what the package must know of each beforehand. */
function waysToAdd(dialect: Dialect): {
  announce(tools: readonly LanguageModelV4FunctionTool[]): object;
  register?: SharedV4ProviderOptions;
} {
  if (dialect.protocol === 'openai') {
    return {
      announce: (tools) => ({ openai: { additionalTools: tools.map(toOpenAi) } }),
      register: { openai: { omitFromRequestTools: true } },
    };
  }
  if (dialect.protocol !== 'anthropic') {
    const toChat = (tool: LanguageModelV4FunctionTool) => {
      const { type, ...definition } = toOpenAi(tool);
      return { type, function: definition };
    };
    return { announce: (tools) => ({ openaiCompatible: { content: undefined, tools: tools.map(toChat) } }) };
  }
  const isInline = dialect.extras.has('inlineTools');
  const toChange = (tool: LanguageModelV4FunctionTool) => ({
    type: 'tool_addition',
    ...(isInline ? { tool } : { toolName: tool.name }),
  });
  return {
    announce: (tools) => ({ anthropic: { toolChanges: tools.map(toChange) } }),
    // Anthropic counts a deferred tool as no part of the request's start.
    register: isInline ? undefined : { anthropic: { deferLoading: true } },
  };
}

const toOpenAi = ({ type, name, description, inputSchema }: LanguageModelV4FunctionTool) => ({
  type,
  name,
  description,
  parameters: inputSchema,
});

/**
 * Anthropic caches only up to marked messages. It looks back 20 blocks from a mark at most, so the end of the
 * previous request is marked as well as the end of this one. The system message's mark covers the tools.
 */
function markForCache(prompt: LanguageModelV4Prompt): LanguageModelV4Prompt {
  const ends = prompt.filter(
    (message, i) => message.role !== 'assistant' && (prompt[i + 1]?.role ?? 'assistant') === 'assistant',
  );
  const marked = [prompt[0]?.role === 'system' && prompt[0], ...ends.slice(-2)];
  const mark = (message: LanguageModelV4Message) => ({
    ...message,
    providerOptions: { anthropic: { ...message.providerOptions?.anthropic, cacheControl: CACHED } },
  });
  return prompt.map((message) => (marked.includes(message) ? mark(message) : message));
}

function providerOptions(
  { prefix, maxOutputTokens, effort }: ChatRequest,
  { strictJsonSchema, budget }: { strictJsonSchema: boolean; budget: number | undefined },
  dialect: Dialect,
): object {
  const { protocol, extras, id } = dialect;
  const summaries = extras.has('summaries');
  const level = levelFor(effort, dialect.effort);
  // A session's name may be a person's own words.
  const cacheKey = prefix && extras.has('cacheKey') ? hash('sha256', prefix.key).slice(0, 32) : undefined;
  switch (protocol) {
    case 'anthropic': {
      if (budget) return { anthropic: { thinking: { type: 'enabled', budgetTokens: budget } } };
      const blockBinding = extras.has('dropBlock') ? { prefixMismatchBehavior: 'drop_block' } : undefined;
      const thinking = { type: 'adaptive', display: summaries ? 'summarized' : undefined, blockBinding };
      const isAsked = level || (dialect.thinksUnasked && (summaries || blockBinding));
      return { anthropic: { thinking: isAsked ? thinking : undefined, effort: level } };
    }
    case 'openai': {
      // The journal is the only copy of a conversation. Reasoning then comes back encrypted, for us to keep.
      const reasoningSummary = summaries ? 'auto' : undefined;
      // The package knows a reasoning model by its name, and a deployment may have any.
      const reasoning = { reasoningSummary, ...(level && { reasoningEffort: level, forceReasoning: true }) };
      return { openai: { store: false, strictJsonSchema, promptCacheKey: cacheKey, ...reasoning } };
    }
    case 'google': {
      const thinkingConfig = { includeThoughts: summaries || undefined, thinkingLevel: level, thinkingBudget: budget };
      return summaries || level || budget ? { google: { thinkingConfig } } : {};
    }
    case 'ollama':
      return { ollama: { think: level } };
    default: {
      const more = {
        ...(level && (dialect.isOpenRouter ? { reasoning: { effort: level } } : { reasoningEffort: level })),
        prompt_cache_key: cacheKey,
        cache_control: dialect.asksForCache ? CACHED : undefined,
        max_completion_tokens: dialect.outputField === 'max_completion_tokens' ? maxOutputTokens : undefined,
      };
      // The package copies what it finds under the provider's name into the body.
      return { openaiCompatible: { strictJsonSchema }, [id.slice(0, id.indexOf('/'))]: more };
    }
  }
}

/** A picture counts by its pixels, whatever the size of its file. */
function estimateTokens(prompt: object): number {
  let pictures = 0;
  const text = JSON.stringify(prompt, (_, value) => {
    if (!(value?.data instanceof Uint8Array)) return value;
    pictures++;
    return undefined;
  });
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN) + pictures * PICTURE_TOKENS;
}

/** Some models' limit is their whole window, and their servers refuse a request unless it and the limit fit in that together. */
function outputLimit(prompt: object, { id, outputTokens, contextTokens }: Dialect): number | undefined {
  if (!outputTokens || !contextTokens || /claude/i.test(id)) return outputTokens;
  const left = contextTokens - estimateTokens(prompt);
  return Math.min(outputTokens, Math.max(MIN_REPLY_TOKENS, left));
}

/** What a provider's package is given for a request. Its `tools` are those that the conversation starts with. */
export function callOptions(request: ChatRequest, dialect: Dialect): LanguageModelV4CallOptions {
  const { protocol } = dialect;
  const { announce, register } = waysToAdd(dialect);
  const tools: LanguageModelV4FunctionTool[] = (request.tools ?? []).map((tool) => toFunction(tool, dialect));
  const prompt = toProviderMessages(request, dialect, (specs) => {
    const added = specs.map((tool) => toFunction(tool, dialect));
    if (register) tools.push(...added.map((tool) => ({ ...tool, providerOptions: register })));
    return announce(added) as SharedV4ProviderOptions;
  });
  const isOpenAiLike = protocol !== 'anthropic' && protocol !== 'google';
  const schema = request.schema && isOpenAiLike ? closeSchema(request.schema) : request.schema;
  const affordable = dialect.outputField ? undefined : request.maxOutputTokens;
  const limit = outputLimit({ prompt, tools }, dialect);
  const most = affordable ? Math.min(affordable, limit ?? Infinity) : limit;
  // For a schema the package may force a call, which Claude refuses while it has a budget.
  const budget = protocol === 'anthropic' && schema ? undefined : budgetFor(request.effort, dialect.effort, most);
  const strictJsonSchema = !schema || isStrict(schema);
  return {
    prompt: protocol === 'anthropic' ? markForCache(prompt) : prompt,
    tools,
    toolChoice: request.answerOnly && tools.length > 0 ? { type: 'none' } : undefined,
    responseFormat: schema && { type: 'json', schema: schema as object },
    // Anthropic's package adds the budget to this.
    maxOutputTokens: most && budget && protocol === 'anthropic' ? most - budget : most,
    providerOptions: providerOptions(request, { strictJsonSchema, budget }, dialect) as SharedV4ProviderOptions,
    // They say things that the package's own events leave out.
    includeRawChunks: isOpenAiLike,
  };
}
