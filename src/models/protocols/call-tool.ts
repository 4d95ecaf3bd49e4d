import { isTable } from '../../kernel/index.ts';
import { parseJson } from '../../lib/json.ts';
import { once } from '../../lib/once.ts';
import { type Message, type Part, type ToolSpec, textOf, userMessage } from '../../protocol/index.ts';
import type { ChatRequest, Reply } from '../provider.ts';

// Most protocols can add a tool only at the start of a request, which would throw away the whole of the prompt cache.
// With those, a tool that joins later is described in a message, and the model calls it through `call_tool`.

const CALL_TOOL: ToolSpec = {
  name: 'call_tool',
  description: 'Call a tool that a message has described.',
  schema: {
    type: 'object',
    properties: { name: { type: 'string' }, arguments: { type: 'object', additionalProperties: true } },
    required: ['name', 'arguments'],
  },
};

const describe = ({ name, description, schema }: ToolSpec) =>
  `${name}: ${description}\nIts arguments: ${JSON.stringify(schema)}`;

function wrap(part: Part, declared: readonly ToolSpec[]): Part {
  if (part.type !== 'call' || declared.some(({ name }) => name === part.name)) return part;
  const args = JSON.stringify({ name: part.name, arguments: parseJson(part.args) ?? {} });
  return { ...part, name: CALL_TOOL.name, args };
}

/** Models also put the arguments beside the name, or write them as a string. Dropping them would run another call. */
function unwrap(part: Part): Part {
  const given = part.type === 'call' && part.name === CALL_TOOL.name && parseJson(part.args);
  if (!isTable(given) || typeof given.name !== 'string') return part;
  const { name, ...rest } = given;
  const args = rest.arguments ?? rest;
  return { ...part, name, args: typeof args === 'string' ? args : JSON.stringify(args) } as Part;
}

const rewriterFor = once((declared: readonly ToolSpec[]) => {
  const tools = [...declared, CALL_TOOL];
  const rewrite = once((message: Message): Message => {
    if (message.role === 'assistant') return { ...message, parts: message.parts.map((part) => wrap(part, tools)) };
    if (!message.tools?.length) return message;
    const text = [
      `${textOf(message.parts)} Call those below through ${CALL_TOOL.name}.`,
      ...message.tools.map(describe),
    ];
    return userMessage(text.join('\n\n'));
  });
  return { tools, rewrite };
});

/** A request in which only the `declared` tools are tools. */
export function throughCallTool(request: ChatRequest, declared: readonly ToolSpec[]): ChatRequest {
  const { tools, rewrite } = rewriterFor(declared);
  return { ...request, tools, messages: request.messages.map(rewrite) };
}

export const withDirectCalls = (reply: Reply): Reply => ({ ...reply, parts: reply.parts.map(unwrap) });
