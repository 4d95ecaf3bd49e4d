import { defineSettings } from 'heddle/pack';
import * as z from 'zod';
import { readDefinitions } from './definition.ts';
import { secretsOf } from './secrets.ts';
import { supersededServers } from './superseded.ts';

export const JSON_SWITCH = { path: ['mcp', 'json'], variable: 'HEDDLE_MCP_JSON' };

export const mcpSettings = defineSettings({
  section: 'mcp',
  schema: z.strictObject({
    json: z.boolean().default(true).describe("Read the workspace's .mcp.json"),
    servers: z
      .transform((value, { issues }) =>
        readDefinitions(value, [], (path, message) => {
          issues.push({ code: 'custom', input: value, path: [...path], message });
          return z.NEVER;
        }),
      )
      .optional()
      .describe('MCP servers, each a table [mcp.servers.NAME] with a command or a url'),
  }),
  env: { [JSON_SWITCH.variable]: 'json' },
  supersedes: supersededServers,
  needsTrust: (key, value, usersOwn) => key !== 'json' || (value !== false && usersOwn === false),
  isSecret: (key) => /^servers\..+\.(env|headers)\./s.test(key),
  secretsIn: ({ servers = {} }, env) => Object.values(servers).flatMap((server) => secretsOf(server, env)),
});
