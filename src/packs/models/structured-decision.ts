import * as z from 'zod';
import {
  callsOf,
  type Decision,
  type DecisionRequest,
  type Message,
  type Part,
  renderPrompt,
  type ToolSpec,
  textOf,
} from '../../contracts/index.ts';
import type { Context, JsonSchema } from '../../kernel/index.ts';
import { parseJson } from '../../text/json.ts';
import { CascadeError, cascade } from './cascade.ts';
import type { Link } from './router.ts';

// Looser than the schema that the model is given: a wrong tool or wrong arguments should come
// back as an observation, as they do with native calls.
const parser = z.union(
  [z.object({ tool: z.string(), args: z.unknown().optional() }), z.object({ answer: z.string() })],
  {
    error: 'expected {"tool": "…", "args": {…}} or {"answer": "…"}',
  },
);

const object = (properties: Record<string, JsonSchema>): JsonSchema => ({
  type: 'object',
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});

/** A tool's schema moves down into the decision's, so its references to itself must move with it. */
function nestedAt(pointer: string, schema: JsonSchema): JsonSchema {
  return JSON.parse(JSON.stringify(schema), (key, value) =>
    key === '$ref' && typeof value === 'string' && value.startsWith('#') ? pointer + value.slice(1) : value,
  );
}

function decisionSchema(tools: readonly ToolSpec[]): JsonSchema {
  const answer = object({ answer: { type: 'string' } });
  const calls = tools.map(({ name, schema }, index) =>
    object({ tool: { type: 'string', const: name }, args: nestedAt(`#/anyOf/${index}/properties/args`, schema) }),
  );
  return calls.length > 0 ? { anyOf: [...calls, answer] } : answer;
}

/** Earlier decisions, rewritten as the JSON that this model is asked for. */
async function asPlainText(message: Message, ctx: Context): Promise<Message[]> {
  if (message.role === 'user') return [message];
  const says = (value: object): Message => ({
    role: 'assistant',
    parts: [{ type: 'text', text: JSON.stringify(value) }],
  });
  const calls = callsOf(message.parts);
  if (calls.length === 0) return textOf(message.parts).trim() ? [says({ answer: textOf(message.parts) })] : [];
  const turns = calls.map(async ({ name, args }, index): Promise<Message[]> => {
    const { text = 'It was interrupted.', failed = true } = message.results?.[index] ?? {};
    const result = await renderPrompt(ctx, failed ? 'structured.failure' : 'structured.result', { tool: name, text });
    return [says({ tool: name, args: parseJson(args) ?? {} }), { role: 'user', text: result }];
  });
  return (await Promise.all(turns)).flat();
}

/** A decision from a model that has no native tool calling. */
export async function decideByCascade(link: Link, request: DecisionRequest, ctx: Context): Promise<Decision> {
  const { tools, answerOnly } = request;
  const listing = tools.map(
    ({ name, description, schema }) => `- ${name}: ${description} Arguments: ${JSON.stringify(schema)}`,
  );
  const wanted = {
    parser,
    described: true,
    schema: decisionSchema(answerOnly ? [] : tools),
    system: `${request.system}\n\n${await renderPrompt(ctx, 'structured.tools', { tools: listing.join('\n') || '(none)' })}`,
    messages: (await Promise.all(request.messages.map((message) => asPlainText(message, ctx)))).flat(),
    // The text is JSON in the making, which is not for the user's eyes as an answer would be.
    onDelta: ({ text }: { text: string }) => request.onDelta?.({ type: 'reasoning', text }),
  };
  const model = link.model.id;
  try {
    const { value, tier, reply } = await cascade(link, wanted, ctx);
    const part: Part =
      'tool' in value
        ? {
            type: 'call',
            id: `call_${request.messages.length}`,
            name: value.tool,
            args: JSON.stringify(value.args ?? {}),
          }
        : { type: 'text', text: value.answer };
    return { model, tier, finish: 'stop', parts: [...reply.parts.filter(({ type }) => type === 'reasoning'), part] };
  } catch (error) {
    if (!(error instanceof CascadeError)) throw error;
    const prose = /[{}]/.test(error.text) ? '' : error.text;
    return {
      model,
      tier: 'rescued',
      finish: 'stop',
      parts: prose ? [{ type: 'text', text: prose }] : [],
      unusable: error.message,
    };
  }
}
