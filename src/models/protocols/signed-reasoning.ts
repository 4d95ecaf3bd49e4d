import { hash } from 'node:crypto';
import { once } from '../../lib/once.ts';
import { callsWithResults, type Message, mediaOf, type Part, type TextPart, textOf } from '../../protocol/index.ts';
import type { ChatRequest, Reply } from '../provider.ts';
import type { Dialect } from './dialect.ts';

// Claude signs its reasoning together with all that came before it, and refuses a request in which any of that has changed.
// So reasoning is stored with a digest of its request, and goes back only while the conversation still starts that way.

const digest = (text: string) => hash('sha256', text, 'base64url').slice(0, 16);
const isReasoning = (part: Part): part is TextPart => part.type === 'reasoning';

/** Each message's digest, and the message that followed it then, which may hold its results. */
const digests = new WeakMap<Message, { readonly next: Message | undefined; readonly digest: string }>();

/** Digests are stored, so what goes into them must not change. A reply and its results have one between them. */
function contentOf({ role, model, parts, tools }: Message, messages: readonly Message[], index: number): unknown[] {
  if (role === 'user') return [textOf(parts), tools, mediaOf(parts).length || undefined];
  const said = parts.map((part) =>
    part.type === 'call' ? [part.id, part.name, part.args] : 'text' in part && part.text,
  );
  const results = callsWithResults(messages, index).map(({ result }) => result && textOf(result.parts));
  return [model, said, messages[index + 1]?.role === 'tool' ? results : undefined];
}

function digestOf(message: Message, messages: readonly Message[], index: number): string {
  const next = messages[index + 1];
  let known = digests.get(message);
  if (!known || known.next !== next) {
    known = { next, digest: digest(JSON.stringify(contentOf(message, messages, index))) };
    digests.set(message, known);
  }
  return known.digest;
}

const withoutReasoning = once((message: Message) => ({
  ...message,
  parts: message.parts.filter((part) => !isReasoning(part)),
}));

/** The messages without the reasoning that was bound to another start, and a way to bind the reply's to this one. */
export function keepBoundReasoning({ system, tools, messages }: ChatRequest, { extras }: Dialect) {
  const addsToolsBy = extras.has('inlineTools') ? 'definition' : 'reference';
  let start = digest(JSON.stringify([system, tools]));
  const kept = messages.map((message, index) => {
    if (message.role === 'tool') return message;
    const isStale = (part: Part) =>
      isReasoning(part) && (part.meta?.heddle?.boundTo !== start || !extras.has('returnedReasoning'));
    const sent = message.role === 'assistant' && message.parts.some(isStale) ? withoutReasoning(message) : message;
    start = digest(start + digestOf(sent, messages, index) + (sent.tools?.length ? addsToolsBy : ''));
    return sent;
  });
  const bind = (part: Part) =>
    isReasoning(part) ? { ...part, meta: { ...part.meta, heddle: { boundTo: start } } } : part;
  return { messages: kept, bind: (reply: Reply): Reply => ({ ...reply, parts: reply.parts.map(bind) }) };
}
