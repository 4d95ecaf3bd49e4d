import { addAbortListener } from 'node:events';
import type { APICallError, LanguageModelV4 } from '@ai-sdk/provider';
import { type Context, Http } from '../../kernel/index.ts';
import { once } from '../../lib/once.ts';
import { type Message, type Part, toMessage } from '../../protocol/index.ts';
import type { Facts } from '../catalog/facts.ts';
import { type ChatRequest, type Model, ModelError, type Reply } from '../provider.ts';
import { type Endpoint, PLACEHOLDER_KEY } from '../providers/endpoint.ts';
import { modelSettings } from '../settings.ts';
import { throughCallTool, withDirectCalls } from './call-tool.ts';
import { afterRefusal, afterRefusedLimit, type Dialect, dialectOf, without } from './dialect.ts';
import { afterRefusedEffort, EFFORT_REFUSAL } from './effort.ts';
import { explainFault } from './errors.ts';
import { collectReply, type Watchers } from './reply.ts';
import { callOptions } from './request.ts';
import { keepBoundReasoning } from './signed-reasoning.ts';
import { watchForStall } from './stall.ts';

// A hosted model: each request goes through `callOptions`, the protocol's package, and `collectReply`.

async function connect(
  endpoint: Endpoint,
  { contextTokens, extras }: Dialect,
): Promise<Pick<LanguageModelV4, 'doStream'>> {
  const { provider, model: name, spec, protocol, baseUrl } = endpoint;
  // An address and a key are always given, so that the packages never read the process's environment.
  const options = { baseURL: baseUrl, apiKey: PLACEHOLDER_KEY, fetch: endpoint.fetch as typeof fetch };
  switch (protocol) {
    case 'anthropic':
      return (await import('@ai-sdk/anthropic')).createAnthropic(options)(name);
    case 'openai':
      return (await import('@ai-sdk/openai')).createOpenAI(options).responses(name);
    case 'google': {
      // By this name, the package leaves out what Vertex refuses.
      const flavour = spec.protocol === 'vertex' ? { name: 'google.vertex.chat' } : {};
      return (await import('@ai-sdk/google')).createGoogleGenerativeAI({ ...options, ...flavour })(name);
    }
    case 'ollama':
      return (await import('./ollama.ts')).ollamaClient(endpoint, contextTokens);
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

/** An error may quote the whole request, whose words are not its cause. */
const MAX_REFUSAL_LENGTH = 2000;

const addsToolsNatively = ({ extras }: Dialect) => extras.has('inlineTools') || extras.has('toolReferences');

/** The dialect in which to send a request again, if its error was a refusal that another dialect may avoid. */
function fallbackDialect(
  error: unknown,
  { messages, maxOutputTokens, effort }: ChatRequest,
  dialect: Dialect,
  endpoint: Endpoint,
) {
  const { statusCode, message, responseBody, requestBodyValues } = Object(error) as Partial<APICallError>;
  if (statusCode !== 400 && statusCode !== 422) return undefined;
  const words = `${message} ${responseBody}`.slice(0, MAX_REFUSAL_LENGTH);
  if (effort && dialect.effort && EFFORT_REFUSAL.test(words))
    return { ...dialect, effort: afterRefusedEffort(effort, dialect.effort) };
  const { max_tokens } = Object(requestBodyValues) as { max_tokens?: number };
  const fallback = (maxOutputTokens && afterRefusedLimit(dialect, words)) || afterRefusal(dialect, words, max_tokens);
  if (fallback) return fallback;
  // A server that does not know the message that adds tools may say so in any words.
  const hasAddedTools = addsToolsNatively(dialect) && messages.some((sent) => sent.tools?.length);
  const isUnexplained = explainFault(error, endpoint).code === 'request_rejected';
  return hasAddedTools && isUnexplained ? without(dialect, 'inlineTools', 'toolReferences') : undefined;
}

const hasPicture = ({ parts }: Message) =>
  parts
    .flatMap((part): readonly Part[] => (part.type === 'result' ? part.parts : [part]))
    .some(({ type }) => type === 'picture');

/** A server that takes only text often just finds fault with the form of the message that holds a picture. */
const PICTURE_FAULT = /image|picture|media.type|content\W.{0,60}\bstring|content.type|unmarshal array/i;

function explainRefusal(error: unknown, { messages, prefix }: ChatRequest, endpoint: Endpoint): ModelError {
  const fault = explainFault(error, endpoint);
  const isOfPicture = fault.code === 'request_rejected' && PICTURE_FAULT.test(fault.message.slice(endpoint.id.length));
  // Only a conversation is sent pictures that it can do without.
  return isOfPicture && prefix && messages.some(hasPicture)
    ? new ModelError('pictures_unsupported', fault.message)
    : fault;
}

/** The request with the tools that its conversation started with, and the way to read its reply. */
function prepare(asked: ChatRequest, dialect: Dialect) {
  const { declared = asked.tools ?? [], extensible = false } = asked.prefix ?? {};
  const isWrapped = extensible && !addsToolsNatively(dialect);
  const request = isWrapped ? throughCallTool(asked, declared) : { ...asked, tools: declared };
  const bound = dialect.bindsReasoning ? keepBoundReasoning(request, dialect) : undefined;
  return {
    request: bound ? { ...request, messages: bound.messages } : request,
    read(given: Reply): Reply {
      const reply = bound?.bind(given) ?? given;
      return isWrapped ? withDirectCalls(reply) : reply;
    },
  };
}

export async function openHostedModel(endpoint: Endpoint, facts: Facts, ctx: Context): Promise<Model> {
  const { id, baseUrl } = endpoint;
  const { idle_seconds } = await ctx.settings(modelSettings);
  const http = await ctx.require(Http);
  const clientFor = once((dialect: Dialect) => connect(endpoint, dialect));
  let accepted = dialectOf(endpoint, facts);
  // The protocol's package loads as the model is opened, and not with its first request.
  await clientFor(accepted);

  /**
   * If the server refuses something that a request can do without, the request goes again without it. If that is
   * accepted, so do those after. A refused request is not billed.
   */
  async function send(asked: ChatRequest, watchers: Watchers, retryIn?: Dialect): Promise<Reply> {
    const dialect = retryIn ?? accepted;
    const { request, read } = prepare(asked, dialect);
    try {
      const client = await clientFor(dialect);
      const { stream } = await client.doStream({ ...callOptions(request, dialect), abortSignal: asked.signal });
      accepted = retryIn ?? accepted;
      return read(await collectReply(stream, watchers));
    } catch (error) {
      const fallback = fallbackDialect(error, asked, dialect, endpoint);
      if (!fallback) throw error;
      return send(asked, watchers, fallback);
    }
  }

  return {
    id,
    contextTokens: facts.context_tokens,
    nativeTools: facts.tools !== false,
    sees: facts.pictures !== false,
    isSightAssumed: facts.pictures === undefined,
    get takesEffort() {
      return accepted.effort !== undefined;
    },

    async warm(signal) {
      try {
        // Any reply will do: the connection stays open for the next request.
        await (await http.fetch(baseUrl, { method: 'HEAD', signal })).text();
      } catch (error) {
        throw explainFault(error, endpoint);
      }
    },

    async generate(request) {
      request.signal.throwIfAborted();
      const ended = new AbortController();
      using _cancel = addAbortListener(request.signal, () => ended.abort(request.signal.reason));
      using stall = watchForStall(id, idle_seconds, (error) => ended.abort(error), ctx);
      const mayHoldCall = accepted.holdsCalls && Boolean(request.tools?.length);
      try {
        return await send(
          { ...request, messages: request.messages.map(toMessage), signal: ended.signal },
          { onDelta: request.onDelta, onActivity: (isWriting) => stall.progress(isWriting && !mayHoldCall) },
        );
      } catch (error) {
        ended.signal.throwIfAborted();
        ended.abort();
        throw explainRefusal(error, request, endpoint);
      }
    },
  };
}
