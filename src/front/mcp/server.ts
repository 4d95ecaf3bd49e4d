import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { toFailure, toolName } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { suggest } from '../../lib/suggest.ts';
import { failed } from '../../protocol/index.ts';
import type { Served } from '../served.ts';
import { Progress } from './progress.ts';
import { toResult } from './result.ts';
import { toTool } from './tools.ts';

/** The low-level server, since the registry holds the schemas and `invoke` does the validating. */
export function createServer(served: Served, version: string): Server {
  const instructions = served.workspace
    ? `Heddle is an agent that works in ${served.workspace}. Paths are relative to that folder.`
    : 'Heddle is an agent. This one has no workspace, and so no files.';
  const server = new Server(
    { name: 'heddle', title: 'Heddle', version },
    { capabilities: { tools: {} }, instructions },
  );

  async function call(name: string, input: object, { mcpReq }: ServerContext): Promise<CallToolResult> {
    const commands = await served.commands();
    const command = commands.find((offered) => toolName(offered.name) === name);
    if (!command) {
      const names = commands.map((offered) => toolName(offered.name));
      const problem = `There is no tool "${oneLine(name, 80)}". ${suggest(name, names)}`;
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, problem);
    }
    using progress = new Progress(mcpReq);
    const outcome = await served
      .invoke(command.name, input, { signal: mcpReq.signal, onEvent: (event) => progress.see(event) })
      .catch(() => failed('cancelled', 'The call was stopped.'));
    return toResult(outcome, { command, input, warnings: progress.warnings });
  }

  server.setRequestHandler('tools/list', async () => {
    await using scope = served.scope();
    return { tools: (await served.commands()).map((command) => toTool(command, scope.guards)) };
  });

  server.setRequestHandler('tools/call', async ({ params }, ctx) => {
    const result = await call(params.name, params.arguments ?? {}, ctx).catch((error) => {
      if (error instanceof ProtocolError) throw error;
      return toResult(toFailure(error));
    });
    return server.projectCallToolResult(result, undefined);
  });

  return server;
}
