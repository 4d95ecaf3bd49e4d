import { existsSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import type { Context, HealthCheck } from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { plural } from '../../../lib/format.ts';
import { launchOf } from './launch.ts';
import { isInUse, type Server, serversOf } from './servers.ts';

function problemsOf(server: Server, ctx: Context): string[] {
  try {
    const { way } = launchOf(server, ctx);
    if ('url' in way) return [];
    const [program = ''] = way.argv;
    const folders = program.includes('/') ? [''] : (way.env.PATH ?? '').split(delimiter);
    if (folders.some((folder) => existsSync(resolve(way.cwd, folder, program)))) return [];
    return [`The program of the MCP server "${server.name}" was not found. Install it, or mend its command.`];
  } catch (error) {
    return [messageOf(error)];
  }
}

/** It starts nothing and contacts nothing. */
export const checkServers: HealthCheck = async (ctx) => {
  const servers = (await serversOf(ctx)).filter(isInUse);
  if (servers.length === 0) return 'No server is configured.';
  const problems = servers.flatMap((server) => problemsOf(server, ctx));
  if (problems.length > 0) throw new Error(problems.join(' '));
  const names = servers.map(({ name }) => name).join(', ');
  return `${plural(servers.length, 'server')}: ${names}. "heddle mcp list" connects to each.`;
};
