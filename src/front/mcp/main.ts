import { INVALID_REQUEST } from '@modelcontextprotocol/server';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { oneLine } from '../../lib/clip.ts';
import { formatBytes } from '../../lib/format.ts';
import { Screen } from '../cli/screen.ts';
import type { Start } from '../program.ts';
import { ServedWorkspace } from '../served-workspace.ts';
import { takeStdout } from '../stdio.ts';
import { boundedLines } from './line-limit.ts';
import { createServer } from './server.ts';

const MAX_RUNS = 4;
const MAX_MESSAGE_BYTES = 8_000_000;
/** How long the last replies get to leave, if a pack's timer or socket would keep the process for ever. */
const LINGER_MS = 500;

/** `serveStdio` takes `onclose` for itself. */
class Transport extends StdioServerTransport {
  readonly closed = Promise.withResolvers<void>();

  override async close(): Promise<void> {
    await super.close();
    this.closed.resolve();
  }
}

export async function serve(start: Start, signal: AbortSignal): Promise<number> {
  const lines = boundedLines(MAX_MESSAGE_BYTES, (id) => {
    const message = `The message is over the limit of ${formatBytes(MAX_MESSAGE_BYTES)}, and was not read.`;
    screen.say(`MCP: ${message}`);
    if (id !== null) void transport.send({ jsonrpc: '2.0', id, error: { code: INVALID_REQUEST, message } });
  });
  const transport = new Transport(process.stdin.pipe(lines), takeStdout());
  const screen = new Screen({ plain: true });
  {
    await using served = new ServedWorkspace(start, 'mcp', { maxRuns: MAX_RUNS });
    // Bad settings end it here, before a client takes it for a working server.
    await served.commands();
    if (process.stdin.isTTY) screen.say('Waiting for an MCP client on stdin. Ctrl+C stops.');
    serveStdio(() => createServer(served, start.program.version), {
      transport,
      onerror: (error) => screen.say(`MCP: ${oneLine(error.message, 300)}`),
    });
    signal.addEventListener('abort', () => transport.closed.resolve());
    if (!signal.aborted) await transport.closed.promise;
  }
  // The calls that were stopped are answered first.
  await new Promise(setImmediate);
  await transport.close();
  setTimeout(() => process.exit(), LINGER_MS).unref();
  return 0;
}
