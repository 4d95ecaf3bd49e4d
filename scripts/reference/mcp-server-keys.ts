import type { Definition } from '../../src/features/extend/mcp/definition.ts';

/** A server's definition has no schema to read, so `tsc` holds this table to its keys. */
export const MCP_SERVER_KEYS: Record<keyof Definition, [type: string, fallback: unknown, meaning: string]> = {
  type: ['`stdio`, `http`', undefined, 'The transport. By default it follows from `command` or `url`'],
  command: ['string', undefined, 'The program to start. No shell reads it'],
  args: ['list of string', undefined, 'Its arguments'],
  env: ['table of string', undefined, 'Its variables. Secret'],
  cwd: ['string', undefined, 'Its folder; by default the workspace'],
  url: ['string', undefined, 'A streamable HTTP endpoint, in place of a command'],
  headers: ['table of string', undefined, 'The headers of each request to it. Secret'],
  oauth_client_id: [
    'string',
    undefined,
    'A client that you registered for `mcp login`; by default Heddle registers one',
  ],
  oauth_client_secret: ['string', undefined, "That client's secret, if it has one. Secret"],
  oauth_scopes: ['list of string', undefined, 'The scopes to ask for; by default those that the server names'],
  oauth_port: ['integer 1 to 65535', undefined, 'The port of `http://127.0.0.1:PORT/callback`; by default a free one'],
  description: ['string', undefined, 'What the model is told before it loads the server'],
  enabled: ['boolean', true, 'Offer this server'],
  timeout_seconds: ['number > 0, ≤ 3600', 60, 'The time for its start, and for each request'],
  class: ['a class, or a list of them', ['destroy', 'network'], 'The permission classes of its tools'],
  classes: ['table of the same', undefined, "The classes of single tools, by the server's own names for them"],
  trust_hints: ['boolean', false, 'Take a tool with `readOnlyHint` as `read`'],
  roots: ['boolean', false, 'Offer it the workspace and the `--add-dir` folders as roots'],
};
