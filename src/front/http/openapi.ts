import { type Command, isTable, toolName } from '../../kernel/index.ts';
import { askedOf, namesRun, OPENAPI_PATH, queryOf, type Route, routeOf } from './routes.ts';

const SCHEMAS = '#/components/schemas/';
const ref = (name: string) => ({ $ref: SCHEMAS + name });
const text = { type: 'string' };
const record = (properties: object, more = {}) => ({
  type: 'object',
  properties: { ...properties, ...more },
  required: Object.keys(properties),
});
const content = (description: string, schema: object, type = 'application/json') => ({
  description,
  content: { [type]: { schema } },
});

const event = { type: text, runId: text, seq: { type: 'integer' } };

const SHAPES = {
  Produced: record({ kind: { const: 'produced' } }, { value: {} }),
  Nothing: record({ kind: { const: 'nothing' }, reason: text }),
  Failed: record({ kind: { const: 'failed' }, code: text, reason: text }),
  Begun: record({ ...event, type: { enum: ['run.started', 'run.resumed'] }, sessionId: text, goal: text, model: text }),
  Result: record(
    {
      ...event,
      type: { const: 'result' },
      sessionId: text,
      stop: { enum: ['answered', 'waiting', 'budget_exhausted', 'no_decision', 'failed', 'cancelled'] },
      answer: text,
      verdict: { enum: ['verified', 'rejected', 'unchecked'] },
      receipt: { type: 'object' },
      cause: { ...record({ code: text, message: text }, { limit: { type: 'number' } }), type: ['object', 'null'] },
      question: { ...record({ text, choices: { type: 'array', items: text } }), type: ['object', 'null'] },
      files: { type: 'array', items: text },
      traceId: { type: ['string', 'null'] },
      usage: record({
        modelCalls: { type: 'integer' },
        inputTokens: { type: 'integer' },
        outputTokens: { type: 'integer' },
        costUsd: { type: ['number', 'null'] },
      }),
    },
    { output: {} },
  ),
};

const RESPONSES: Readonly<Record<Route['reply'], object>> = {
  value: { 200: content('What the command prints with --json', { anyOf: [ref('Nothing'), { type: 'object' }] }) },
  outcome: { 200: content('The outcome', { oneOf: [ref('Produced'), ref('Nothing')] }) },
  run: { 200: content('The run has stopped', ref('Result')), 202: content('The run has begun', ref('Begun')) },
  events: {
    200: content('One JSON event a message. A stored one has its seq as its id', text, 'text/event-stream'),
    204: { description: 'The run has stopped, and there are no later events' },
  },
  html: { 200: content('The page', text, 'text/html') },
};

const FAILURE = { default: content('A failure. A 429 has Retry-After', ref('Failed')) };

const RUN = { name: 'run', in: 'path', required: true, description: 'An id, a prefix of one, or "last"', schema: text };
const LAST_EVENT = {
  name: 'Last-Event-ID',
  in: 'header',
  description: 'As "after", over which it wins',
  schema: { type: 'integer', minimum: 0 },
};

/** A schema's references start from its own root, which in the document is further down. */
function rebased(node: unknown, base: string): unknown {
  if (Array.isArray(node)) return node.map((item) => rebased(item, base));
  if (!isTable(node)) return node;
  const entries = Object.entries(node).map(([key, value]) => [
    key,
    key === '$ref' && typeof value === 'string' ? value.replace(/^#/, base) : rebased(value, base),
  ]);
  return Object.fromEntries(entries);
}

export function openApi(commands: readonly Command[], version: string): object {
  const schemas: Record<string, unknown> = { ...SHAPES };
  const paths: Record<string, object> = {
    [OPENAPI_PATH]: {
      get: {
        operationId: 'OpenAPI',
        summary: 'Describe this server.',
        responses: { 200: content('This document', { type: 'object' }), ...FAILURE },
      },
    },
  };
  for (const command of commands) {
    const route = routeOf(command.name);
    const operationId = toolName(command.name);
    const body = route.method === 'post' ? askedOf(route, command) : undefined;
    const input = `${operationId}.input`;
    if (body) schemas[input] = rebased(body, SCHEMAS + input);
    const query = Array.from(queryOf(route, command), ([name, { description, ...schema }]) => ({
      name,
      in: 'query',
      description,
      schema,
    }));
    const operation = {
      operationId,
      summary: route.summary ?? command.description,
      parameters: [...(namesRun(route) ? [RUN] : []), ...query, ...(route.reply === 'events' ? [LAST_EVENT] : [])],
      requestBody: body && { ...content('The input', ref(input)), required: Boolean(body.required?.length) },
      responses: { ...RESPONSES[route.reply], ...FAILURE },
    };
    paths[route.path] = { ...paths[route.path], [route.method]: operation };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Heddle', version },
    security: [{ token: [] }],
    paths,
    components: { schemas, securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
  };
}
