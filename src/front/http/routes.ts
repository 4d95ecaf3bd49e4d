import { type Command, inputSchema, isTable, toolName } from '../../kernel/index.ts';
import type { JsonSchema } from '../../protocol/index.ts';

/** The router and the OpenAPI document both read these. */
export interface Route {
  readonly method: 'get' | 'post';
  readonly path: string;
  readonly command: string;
  readonly reply: 'value' | 'outcome' | 'run' | 'events' | 'html';
  /** In place of the command's description, where that speaks of the command line. */
  readonly summary?: string;
}

export const RUN_ROUTES: readonly Route[] = [
  { method: 'post', path: '/v1/runs', command: 'run', reply: 'run' },
  { method: 'get', path: '/v1/runs', command: 'runs list', reply: 'value' },
  {
    method: 'get',
    path: '/v1/runs/{run}',
    command: 'runs show',
    reply: 'value',
    summary: 'Show what a run did, step by step.',
  },
  {
    method: 'get',
    path: '/v1/runs/{run}/events',
    command: 'runs events',
    reply: 'events',
    summary: "Stream a run's events until it stops.",
  },
  { method: 'post', path: '/v1/runs/{run}/resume', command: 'resume', reply: 'run' },
  {
    method: 'post',
    path: '/v1/runs/{run}/cancel',
    command: 'runs cancel',
    reply: 'value',
    summary: 'Stop a run. It can still be resumed.',
  },
  {
    method: 'get',
    path: '/v1/runs/{run}/report',
    command: 'runs report',
    reply: 'html',
    summary: "Give a run's receipt, timeline and diff as one HTML page.",
  },
  { method: 'get', path: '/v1/runs/{run}/diff', command: 'runs diff', reply: 'value' },
];

export const OPENAPI_PATH = '/v1/openapi.json';

const commandRoute = (command: string): Route => ({
  method: 'post',
  path: `/v1/commands/${toolName(command)}`,
  command,
  reply: 'outcome',
});

/** Every command has exactly one route. */
export const routeOf = (command: string): Route =>
  RUN_ROUTES.find((route) => toolName(route.command) === toolName(command)) ?? commandRoute(command);

export const namesRun = ({ path }: Route): boolean => path.includes('{run}');

const flag = (description: string): JsonSchema => ({ type: 'boolean', default: false, description });

/** What the route adds to its command's input. */
const OWN_QUERY: Partial<Record<Route['reply'], Record<string, JsonSchema>>> = {
  run: { wait: flag('Answer only when the run has stopped, with its result') },
  events: { live: flag('Also send deltas and notices, which have no id and are never sent again') },
};

/** The command's input, less what the path or the route supplies. */
export function askedOf(route: Route, command: Command): JsonSchema {
  const { properties = {}, required = [], ...rest } = inputSchema(command, 'http');
  const isAsked = (name: string) =>
    !(name === 'run' && namesRun(route)) && !(name === 'follow' && route.reply === 'events');
  return {
    ...rest,
    properties: Object.fromEntries(Object.entries(properties).filter(([name]) => isAsked(name))),
    required: required.filter(isAsked),
  };
}

export function queryOf(route: Route, command: Command | undefined): Map<string, JsonSchema> {
  const asked = command && route.method === 'get' ? askedOf(route, command).properties : {};
  const all = Object.entries({ ...asked, ...OWN_QUERY[route.reply] });
  return new Map(all.map(([name, schema]) => [name, isTable(schema) ? schema : {}]));
}
