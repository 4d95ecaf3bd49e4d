import * as z from 'zod';
import { type Context, renderPrompt } from '../kernel/index.ts';
import { clip } from '../lib/clip.ts';
import { parseJson } from '../lib/json.ts';
import {
  callsOf,
  type Decision,
  type JsonSchema,
  type Message,
  type Part,
  type ToolSpec,
  textOf,
} from '../protocol/index.ts';
import { CascadeError, cascade } from './cascade.ts';
import type { DecisionRequest } from './roles.ts';
import type { Link } from './router.ts';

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
async function asPlainText(message: Message, goal: string, ctx: Context): Promise<Message[]> {
  if (message.role === 'user')
    return [
      { ...message, text: [message.text, ...(message.tools ?? []).map(describeTool)].join('\n'), tools: undefined },
    ];
  const says = (value: object): Message => ({
    role: 'assistant',
    parts: [{ type: 'text', text: JSON.stringify(value) }],
  });
  const calls = callsOf(message.parts);
  if (calls.length === 0) return textOf(message.parts).trim() ? [says({ answer: textOf(message.parts) })] : [];
  const turns = calls.map(async ({ name, args }, index): Promise<Message[]> => {
    const { text = 'It was interrupted.', failed = true } = message.results?.[index] ?? {};
    const result = await renderPrompt(ctx, failed ? 'structured.failure' : 'structured.result', {
      tool: name,
      text,
      goal,
    });
    return [says({ tool: name, args: parseJson(args) ?? {} }), { role: 'user', text: result }];
  });
  return (await Promise.all(turns)).flat();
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
  const calls = messages.flatMap((message) =>
    message.role === 'user'
      ? []
      : callsOf(message.parts).map(({ name, args }, i) => ({
          name,
          key: `${name} ${args} ${message.results?.[i]?.text}`,
        })),
  );
  const recent = calls.slice(-REPEAT_WINDOW);
  const repeats = recent.filter(({ key }, index) => recent.findIndex((call) => call.key === key) < index);
  const last = repeats.at(-1);
  const stuck = last !== undefined && last === recent.at(-1) && callsOf(lastDecision(messages)).length > 0;
  if (answerOnly || (stuck && repeats.length > 1)) return [];
  return stuck ? tools.filter(({ name }) => name !== last.name) : tools;
}

/** A decision from a model that has no native tool calling. */
export async function decideByCascade(link: Link, request: DecisionRequest, ctx: Context): Promise<Decision> {
  const listing = (request.prefix?.declared ?? request.tools).map(describeTool);
  const wanted = {
    parser,
    described: true,
    schema: decisionSchema(allowedTools(request), request.mustCall !== undefined),
    system: `${request.system}\n\n${await renderPrompt(ctx, request.mustCall === 'always' ? 'structured.calls' : 'structured.tools', { tools: listing.join('\n') || '(none)' })}`,
    messages: (
      await Promise.all(
        request.messages.map((message) => asPlainText(message, clip(request.goal ?? '', RESTATED_GOAL_LENGTH), ctx)),
      )
    ).flat(),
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
            args: JSON.stringify(value.args),
          }
        : { type: 'text', text: value.answer };
    return { model, tier, finish: 'stop', parts: [...reply.parts.filter(({ type }) => type === 'reasoning'), part] };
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
