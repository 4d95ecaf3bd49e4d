import * as z from 'zod';
import { type Context, renderPrompt } from '../../kernel/index.ts';
import { clip } from '../../lib/clip.ts';
import { parseJson } from '../../lib/json.ts';
import {
  assistantMessage,
  callsOf,
  callsWithResults,
  type Decision,
  type JsonSchema,
  type Message,
  mediaOf,
  type TextPart,
  type ToolSpec,
  textOf,
} from '../../protocol/index.ts';
import type { DecisionRequest } from '../models.ts';
import type { RoutedModel } from '../routing/router.ts';
import { CascadeError, cascade } from './cascade.ts';

/** Models put the arguments under other names, or beside the tool's. Dropping them would run another call. */
const argumentsIn = (rest: Record<string, unknown>) =>
  rest.args ?? rest.arguments ?? rest.parameters ?? rest.input ?? ('args' in rest ? {} : rest);

// Looser than the schema that the model is given: a wrong tool or wrong arguments should come
// back as an observation, as they do with native calls.
const parser = z.union(
  [
    z.looseObject({ tool: z.string() }).transform(({ tool, ...rest }) => ({ tool, args: argumentsIn(rest) })),
    z.object({ answer: z.string() }),
  ],
  {
    error: 'expected {"tool": "…", "args": {…}} or {"answer": "…"}',
  },
);

const REPEAT_WINDOW = 6;
const RESTATED_GOAL_LENGTH = 400;

const lastDecision = (messages: readonly Message[]) =>
  messages.findLast((message) => message.role === 'assistant')?.parts ?? [];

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

function decisionSchema(tools: readonly ToolSpec[], mustCall = false): JsonSchema {
  const answer = object({ answer: { type: 'string' } });
  const calls = tools.map(({ name, schema }, index) =>
    object({ tool: { type: 'string', const: name }, args: nestedAt(`#/anyOf/${index}/properties/args`, schema) }),
  );
  return calls.length > 0 ? { anyOf: mustCall ? calls : [...calls, answer] } : answer;
}

/** Earlier decisions, rewritten as the JSON that this model is asked for. */
async function asPlainText({ messages, goal = '' }: DecisionRequest, ctx: Context): Promise<Message[]> {
  const says = (value: object) => assistantMessage(JSON.stringify(value));
  const user = (text: string, parts: Message['parts']): Message => ({
    role: 'user',
    parts: [...mediaOf(parts), { type: 'text', text }],
  });
  const plain: Message[] = [];
  for (const [index, { role, parts, tools = [] }] of messages.entries()) {
    const said = textOf(parts);
    const calls = callsWithResults(messages, index);
    if (role === 'user') plain.push(user([said, ...tools.map(describeTool)].join('\n'), parts));
    else if (calls.length === 0 && said.trim()) plain.push(says({ answer: said }));
    for (const { call, result } of calls) {
      const text = await renderPrompt(ctx, !result || result.failed ? 'structured.failure' : 'structured.result', {
        tool: call.name,
        text: result ? textOf(result.parts) : 'It was interrupted.',
        goal: clip(goal, RESTATED_GOAL_LENGTH),
      });
      plain.push(says({ tool: call.name, args: parseJson(call.args) ?? {} }), user(text, result?.parts ?? []));
    }
  }
  return plain;
}

/** The tool's schema, then the shortest call of it. A small model copies an example better than it reads a schema. */
function describeTool({ name, description, schema }: ToolSpec): string {
  const example = { tool: name, args: Object.fromEntries((schema.required ?? []).map((key) => [key, '...'])) };
  return `${name}: ${description} Its args schema is ${JSON.stringify(schema)}\nExample: ${JSON.stringify(example)}`;
}

/**
 * The tools that the schema allows now. A small model that has begun to repeat itself goes on for ever, whatever
 * it is told. So a tool that just gave the same result again is left out once, and after two repeats all are.
 */
function allowedTools({ tools, messages, answerOnly }: DecisionRequest): readonly ToolSpec[] {
  const calls = messages
    .flatMap((_, index) => callsWithResults(messages, index))
    .map(({ call: { name, args }, result }) => ({ name, key: `${name} ${args} ${result && textOf(result.parts)}` }));
  const recent = calls.slice(-REPEAT_WINDOW);
  const repeats = recent.filter(({ key }, index) => recent.findIndex((call) => call.key === key) < index);
  const last = repeats.at(-1);
  const stuck = last !== undefined && last === recent.at(-1) && callsOf(lastDecision(messages)).length > 0;
  if (answerOnly || (stuck && repeats.length > 1)) return [];
  return stuck ? tools.filter(({ name }) => name !== last.name) : tools;
}

/** A decision from a model that has no native tool calling. */
export async function decideInJson(routed: RoutedModel, request: DecisionRequest, ctx: Context): Promise<Decision> {
  const listing = (request.prefix?.declared ?? request.tools).map(describeTool);
  const wanted = {
    parser,
    described: true,
    schema: decisionSchema(allowedTools(request), request.mustCall !== undefined),
    system: `${request.system}\n\n${await renderPrompt(ctx, request.mustCall === 'always' ? 'structured.calls' : 'structured.tools', { tools: listing.join('\n') || '(none)' })}`,
    messages: await asPlainText(request, ctx),
    // The text is JSON in the making, which is not for the user's eyes as an answer would be.
    onDelta: ({ text }: { text: string }) => request.onDelta?.({ type: 'reasoning', text }),
  };
  const model = routed.model.id;
  try {
    const { value, tier, reply } = await cascade(routed, wanted, ctx);
    const part: Decision['parts'][number] =
      'tool' in value
        ? {
            type: 'call',
            id: `call_${request.messages.filter(({ role }) => role !== 'tool').length}`,
            name: value.tool,
            args: JSON.stringify(value.args),
          }
        : { type: 'text', text: value.answer };
    return {
      model,
      tier,
      finish: 'stop',
      parts: [...reply.parts.filter((each): each is TextPart => each.type === 'reasoning'), part],
    };
  } catch (error) {
    if (!(error instanceof CascadeError)) throw error;
    if (error.filtered) return { model, tier: 'prompted', finish: 'filtered', parts: [] };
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
