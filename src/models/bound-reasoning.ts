import { hash } from 'node:crypto';
import { once } from '../lib/once.ts';
import type { Message, Part } from '../protocol/index.ts';
import type { Dialect } from './dialect.ts';
import type { ModelRequest, Reply } from './provider.ts';

// Claude signs its reasoning together with all that came before it, and refuses a request in which any of that has changed.
// So reasoning is stored with a digest of its request, and goes back only while the conversation still starts that way.

const digest = (text: string) => hash('sha256', text, 'base64url').slice(0, 16);
const isReasoning = ({ type }: Part) => type === 'reasoning';

const digestOf = once((message: Message) => {
  if (message.role === 'user') return digest(JSON.stringify([message.text, message.tools, message.pictures?.length]));
  const parts = message.parts.map((part) => (part.type === 'call' ? [part.id, part.name, part.args] : part.text));
  return digest(JSON.stringify([message.model, parts, message.results?.map((result) => result?.text)]));
});

const withoutReasoning = once((message: Message & { role: 'assistant' }) => ({
  ...message,
  parts: message.parts.filter((part) => !isReasoning(part)),
}));

/** The messages without the reasoning that was bound to another start, and a way to bind the reply's to this one. */
export function keepBoundReasoning({ system, tools, messages }: ModelRequest, { extras }: Dialect) {
  const addsToolsBy = extras.has('inlineTools') ? 'definition' : 'reference';
  let start = digest(JSON.stringify([system, tools]));
  const kept = messages.map((message) => {
    const isStale = (part: Part) =>
      isReasoning(part) && (part.meta?.heddle?.boundTo !== start || !extras.has('returnedReasoning'));
    const sent = message.role === 'assistant' && message.parts.some(isStale) ? withoutReasoning(message) : message;
    start = digest(start + digestOf(sent) + (sent.role === 'user' && sent.tools?.length ? addsToolsBy : ''));
    return sent;
  });
  const bind = (part: Part) =>
    isReasoning(part) ? { ...part, meta: { ...part.meta, heddle: { boundTo: start } } } : part;
  return { messages: kept, bind: (reply: Reply): Reply => ({ ...reply, parts: reply.parts.map(bind) }) };
}
