import { isAbsolute } from 'node:path';
import type { McpServer } from '@agentclientprotocol/sdk';
import { HeddleError, type Layer } from '../../kernel/index.ts';
import { holdsHome, realFolder } from '../../lib/paths.ts';
import type { Start } from '../program.ts';

/** Where an editor wants a session, and with what. */
export interface SessionRequest {
  readonly cwd: string;
  readonly additionalDirectories?: readonly string[];
  readonly mcpServers?: readonly McpServer[];
}

export function folderAt(path: string): string {
  if (isAbsolute(path)) return realFolder(path);
  throw new HeddleError('invalid_input', `"${path}" is not an absolute path. Give the folder's whole path.`);
}

/** The editor's folder is the workspace. Opening a home folder is not naming it, so that one stays read-only. */
export const workspaceFor = (folder: string, { shared }: Start): string | false | undefined =>
  shared.workspace ?? (holdsHome(folder) ? undefined : folder);

/** The editor has filled in its own variables, so what is left must not be taken for one of the settings'. */
const literal = (text: string) => text.split('${').join('$${');

const tableOf = (pairs: readonly { name: string; value: string }[]) =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, literal(value)]));

/** A server as settings, or why it cannot be used. */
function definitionOf(server: McpServer): object | string {
  if ('command' in server) {
    const { command, args, env } = server;
    return command.trim()
      ? { command: literal(command), args: args.map(literal), env: tableOf(env) }
      : 'its command is empty';
  }
  if (server.type !== 'http') return 'Heddle speaks stdio and streamable HTTP, and not SSE';
  return server.url.trim() ? { url: literal(server.url), headers: tableOf(server.headers) } : 'its url is empty';
}

function serversOf(servers: readonly McpServer[], warnings: string[]): Layer[] {
  const entries = servers.flatMap((server): [string, object][] => {
    const definition = definitionOf(server);
    if (typeof definition !== 'string') return [[server.name, definition]];
    warnings.push(`The MCP server "${server.name}" is left out: ${definition}.`);
    return [];
  });
  const values = { mcp: { servers: Object.fromEntries(entries) } };
  return entries.length > 0 ? [{ values, origin: () => "The editor's MCP servers" }] : [];
}

/** What a conversation that an editor asks for starts from, and what the person should be told of it. */
export function startIn({ cwd, additionalDirectories = [], mcpServers = [] }: SessionRequest, start: Start) {
  const folder = folderAt(cwd);
  const more = additionalDirectories.map(folderAt);
  const home = more.find(holdsHome);
  const warnings = home ? [`${home} holds your whole home folder, so this session is read-only.`] : [];
  const addDir = [...((start.input.addDir as string[] | undefined) ?? []), ...more];
  return {
    start: {
      ...start,
      shared: { ...start.shared, workspace: workspaceFor(folder, start) },
      input: { ...start.input, addDir, ...(home && { readOnly: true }) },
    },
    cwd: folder,
    settings: serversOf(mcpServers, warnings),
    warnings,
  };
}
