import type { APICallError } from '@ai-sdk/provider';
import { once } from '../lib/once.ts';
import { keepBoundReasoning } from './bound-reasoning.ts';
import { callOptions } from './call-options.ts';
import { throughCallTool, withDirectCalls } from './call-tool.ts';
import { type Client, connect } from './connect.ts';
import { afterRefusal, afterRefusedLimit, type Dialect, without } from './dialect.ts';
import type { Endpoint } from './endpoint.ts';
import { explainFault } from './faults.ts';
import type { ChatRequest, Reply } from './provider.ts';

type Stream = Awaited<ReturnType<Client['doStream']>>['stream'];

/** An error may quote the whole request, whose words are not its cause. */
const MAX_REFUSAL_LENGTH = 2000;

const addsToolsNatively = ({ extras }: Dialect) => extras.has('inlineTools') || extras.has('toolReferences');

/** The dialect in which to send a request again, if its error was a refusal that another dialect may avoid. */
function plainerAfter(
  error: unknown,
  { messages, maxOutputTokens }: ChatRequest,
  dialect: Dialect,
  endpoint: Endpoint,
) {
  const { statusCode, message, responseBody, requestBodyValues } = Object(error) as Partial<APICallError>;
  if (statusCode !== 400 && statusCode !== 422) return undefined;
  const words = `${message} ${responseBody}`.slice(0, MAX_REFUSAL_LENGTH);
  const { max_tokens } = Object(requestBodyValues) as { max_tokens?: number };
  const plainer = (maxOutputTokens && afterRefusedLimit(dialect, words)) || afterRefusal(dialect, words, max_tokens);
  if (plainer) return plainer;
  // A server that does not know the message that adds tools may say so in any words.
  const hasAddedTools =
    addsToolsNatively(dialect) && messages.some((sent) => sent.role === 'user' && sent.tools?.length);
  const isUnexplained = explainFault(error, dialect.id, endpoint).code === 'request_rejected';
  return hasAddedTools && isUnexplained ? without(dialect, 'inlineTools', 'toolReferences') : undefined;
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

/**
 * Sends requests to one model, in its dialect. If the server refuses something that a request can do without, the
 * request goes again without it. If that is accepted, so do those after. A refused request is not billed.
 */
export async function converse(endpoint: Endpoint, name: string, first: Dialect) {
  const clientFor = once((dialect: Dialect) => connect(endpoint, name, dialect));
  // The protocol's package loads as the model is opened, and not with its first request.
  await clientFor(first);
  let accepted = first;
  return async function send(
    asked: ChatRequest,
    collect: (stream: Stream) => Promise<Reply>,
    retryIn?: Dialect,
  ): Promise<Reply> {
    const spoken = retryIn ?? accepted;
    const { request, read } = prepare(asked, spoken);
    try {
      const client = await clientFor(spoken);
      const { stream } = await client.doStream({ ...callOptions(request, spoken), abortSignal: asked.signal });
      accepted = retryIn ?? accepted;
      return read(await collect(stream));
    } catch (error) {
      const plainer = plainerAfter(error, asked, spoken, endpoint);
      if (!plainer) throw error;
      return send(asked, collect, plainer);
    }
  };
}
