import { type Context, defineCommand, failed, nothing, type Permission, produced } from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../../lib/clip.ts';
import { messageOf } from '../../../lib/errors.ts';
import { columns, indent, plural } from '../../../lib/format.ts';
import { suggest } from '../../../lib/suggest.ts';
import { credentialFile, LoginNeeded } from './oauth/credentials.ts';
import { isInUse, type Server, serversOf } from './servers.ts';

export interface Found {
  readonly name: string;
  readonly group: string;
  readonly status: 'ok' | 'off' | 'failed';
  /** Set on a server that is signed in to with OAuth, or that asks for that. */
  readonly login?: 'signed_in' | 'needed';
  readonly tools: readonly {
    readonly name: string;
    readonly classes: readonly Permission[];
    readonly description: string;
  }[];
  readonly notes: readonly string[];
}

const AT_ONCE = 8;

async function visit(server: Server, ctx: Context): Promise<Found> {
  const { name, group, definition } = server;
  const off = (why: string): Found => ({ name, group, status: 'off', tools: [], notes: [why] });
  if (!isInUse(server))
    return off(definition.enabled === false ? 'It is turned off.' : 'It has neither a command nor a url.');
  if (server.needsNetwork && ctx.guards.noNetwork) return off('It needs the network.');
  try {
    const { tools, notes } = await (await import('./list-tools.ts')).listTools(server, ctx);
    const shown = tools.map(({ name, classes, description }) => ({ name, classes, description }));
    const { way } = (await import('./launch.ts')).launchOf(server, ctx);
    const isSignedIn = 'url' in way && way.oauth && (await credentialFile(way.url, ctx)).read();
    return { name, group, status: 'ok', ...(isSignedIn && { login: 'signed_in' }), tools: shown, notes };
  } catch (error) {
    ctx.signal.throwIfAborted();
    const login = error instanceof LoginNeeded ? 'needed' : undefined;
    return { name, group, status: 'failed', ...(login && { login }), tools: [], notes: [messageOf(error)] };
  }
}

function show({ name, status, login, tools, notes }: Found): string {
  const rows = tools.map((tool) => [tool.name, tool.classes.join(', '), oneLine(tool.description, 60)]);
  const body = [columns(rows), ...notes].filter(Boolean).join('\n');
  const state = status === 'ok' ? plural(tools.length, 'tool') : login ? 'not signed in' : status;
  return `${oneLine(name, 80)}: ${state}${login === 'signed_in' ? ', signed in' : ''}\n${indent(body)}`.trimEnd();
}

export const mcpList = defineCommand({
  name: 'mcp list',
  description: 'Connect to the configured MCP servers, and list their tools with their classes.',
  permissions: ['read'],
  input: () => z.strictObject({ server: z.string().optional().describe('Only this server') }),
  async run({ server: wanted }, ctx) {
    const all = await serversOf(ctx);
    if (all.length === 0)
      return nothing('No MCP server is configured. Add [mcp.servers.NAME] to heddle.toml, with a command or a url.');
    const chosen = all.filter(({ name, group }) => [undefined, name, group].includes(wanted));
    const names = all.map(({ name }) => name);
    if (chosen.length === 0)
      return failed('invalid_input', `There is no MCP server "${wanted}". ${suggest(wanted ?? '', names)}`);
    const servers: Found[] = [];
    for (let at = 0; at < chosen.length; at += AT_ONCE)
      servers.push(...(await Promise.all(chosen.slice(at, at + AT_ONCE).map((server) => visit(server, ctx)))));
    return produced({ servers });
  },
  render: ({ servers }) => servers.map(show).join('\n\n'),
  cli: {
    positional: ['server'],
    exitCode: ({ servers }) => (servers.some(({ status }) => status === 'failed') ? 1 : 0),
  },
});
