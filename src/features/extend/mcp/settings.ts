import { defineSettings, isTable, type Table } from 'heddle/pack';
import * as z from 'zod';
import { readDefinitions } from './definition.ts';
import { scriptsOfServers } from './scripts.ts';
import { secretsOf } from './secrets.ts';

/** What tells one server from another. */
const IDENTITY = ['command', 'args', 'cwd', 'url'];
const FOR_ONE_SERVER = [...IDENTITY, 'type', 'env', 'headers', 'oauth_client_id', 'oauth_client_secret'];

const reaches = ({ command, url }: Table) => !!(command || url);
const spelled = (value: unknown) => JSON.stringify([value ?? []].flat().map(String));

function pathsLost(own: Table, weaker: Table): string[][] {
  if (!reaches(weaker)) return reaches(own) ? FOR_ONE_SERVER.map((key) => [key]) : [];
  const compared = reaches(own) ? IDENTITY : IDENTITY.filter((key) => own[key] !== undefined);
  return compared.some((key) => spelled(own[key]) !== spelled(weaker[key])) ? [[]] : [];
}

/** A token or a class that was given to one server must not pass to another that takes its name. */
function supersededServers({ servers: own }: Table, { servers: weaker }: Table): string[][] {
  if (!isTable(own) || !isTable(weaker)) return [];
  return Object.entries(own).flatMap(([name, entry]) => {
    const earlier = weaker[name];
    return isTable(entry) && isTable(earlier)
      ? pathsLost(entry, earlier).map((path) => ['servers', name, ...path])
      : [];
  });
}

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
  env: { HEDDLE_MCP_JSON: 'json' },
  sharedFile: {
    name: '.mcp.json',
    enabledBy: 'json',
    parse: async (text) => (await import('./mcp-json.ts')).parseMcpJson(text),
  },
  effects: async (values) => (await import('./mcp-json.ts')).effectsOf(values),
  scripts: scriptsOfServers,
  supersedes: supersededServers,
  needsTrust: (key, value, usersOwn) => key !== 'json' || (value !== false && usersOwn === false),
  isSecret: (key) => /^servers\..+\.((env|headers)\.|oauth_client_secret$)/s.test(key),
  secretsIn: ({ servers = {} }, env) => Object.values(servers).flatMap((server) => secretsOf(server, env)),
});
