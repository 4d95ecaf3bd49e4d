import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { getRequestListener } from '@hono/node-server';
import * as z from 'zod';
import { type Event, HeddleError, messageOf, systemCode } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { bare, isLoopback } from '../../lib/loopback.ts';
import { failed, type RunEvent } from '../../protocol/index.ts';
import { Queue } from '../../store/queue.ts';
import { isShared } from '../../store/settings.ts';
import { markHeddlePort } from '../../workspace/sandbox/network/heddle-ports.ts';
import { serverFlags } from '../cli/own-commands.ts';
import { Screen, wasAnnounced } from '../cli/screen.ts';
import type { Start } from '../program.ts';
import { ServedWorkspace } from '../served-workspace.ts';
import { tokenFrom } from './access.ts';
import { createApp } from './app.ts';

/** How long the last responses get to leave once the runs have stopped. */
const LINGER_MS = 200;

async function listen(server: Server, host: string, port: number): Promise<AddressInfo> {
  try {
    await once(server.listen(port, host), 'listening');
    return server.address() as AddressInfo;
  } catch (error) {
    const problems: Record<string, string> = {
      EADDRINUSE: `Port ${port} is in use. Name another with --port, or 0 for any free one.`,
      EACCES: `You may not listen on port ${port}. Name one above 1023 with --port.`,
    };
    const other = `Cannot listen on ${host} (${messageOf(error)}). Give --host an address of this machine.`;
    throw new HeddleError('invalid_input', problems[systemCode(error) ?? ''] ?? other);
  }
}

function urlOf({ address, port }: AddressInfo): string {
  const reachable = { '0.0.0.0': '127.0.0.1', '::': '::1' }[address] ?? address;
  return `http://${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`;
}

const logTo = (screen: Screen, quiet: boolean) => (raw: Event) => {
  const event = raw as RunEvent;
  if (event.type === 'notice' && event.level === 'warning' && !wasAnnounced(event.message))
    screen.say(event.message, 'yellow');
  if (quiet) return;
  if (event.type === 'run.started') screen.say(`${event.runId} started: ${oneLine(event.goal, 80)}`, 'dim');
  if (event.type === 'run.resumed') screen.say(`${event.runId} resumed`, 'dim');
  if (event.type === 'result') screen.say(`${event.runId} ${event.stop.replace('_', ' ')}`, 'dim');
};

/** Whether runs go to the workers. Throws if none could be queued. */
async function queues({ program, shared, input }: Start): Promise<boolean> {
  await using host = program.open({ workspace: shared.workspace, trust: shared.trust });
  if (!(input.queue ?? (await isShared(host)))) return false;
  await host.require(Queue);
  const refuse = (why: string) =>
    new HeddleError('invalid_input', `With a database, runs go to the workers. ${why} Or pass --no-queue.`);
  if (input.addDir) throw refuse('They cannot have --add-dir, so leave that out.');
  if (host.place.workspace !== null && !existsSync(join(host.place.workspace, '.git')))
    throw refuse('They start from a commit, so serve a git repository, or pass --no-workspace.');
  return true;
}

export async function serve({ program, shared, input }: Start, signal: AbortSignal): Promise<number> {
  const own = serverFlags();
  const { port, maxRuns, ...allowed } = z.object(own).parse(input);
  const runFlags = Object.fromEntries(Object.entries(input).filter(([name]) => !(name in own)));
  const token = tokenFrom(process.env.HEDDLE_TOKEN);
  // Before the environment is copied for runs, and so that no process inherits it.
  delete process.env.HEDDLE_TOKEN;

  const screen = new Screen();
  const server = createServer();
  {
    const queue = await queues({ program, shared, input });
    await using served = new ServedWorkspace({ program, shared, input: { ...runFlags, queue } }, 'http', {
      maxRuns,
      secrets: [token],
    });
    await served.commands();
    const app = createApp({ served, program, allowed, token, signal, log: logTo(screen, shared.quiet === true) });
    const listener = getRequestListener(app.fetch, {
      // Runs and packs share this process, and must have Node's own Request and Response.
      overrideGlobalObjects: false,
      errorHandler: (error) => Response.json(failed('invalid_input', `${messageOf(error)}.`), { status: 400 }),
    });
    const bound = await listen(server.on('request', listener), bare(allowed.host), port);
    using _marked = markHeddlePort(served.home, bound.port);

    const url = urlOf(bound);
    const link = `${url}/#token=${encodeURIComponent(token)}`;
    const { workspace } = served;
    if (!isLoopback(bound.address)) {
      const advice = 'The token travels unencrypted, so put a proxy with TLS in front.';
      screen.say(`Listening on ${bound.address}, which other machines may reach. ${advice}`, 'yellow');
    }
    if (queue && !shared.quiet) screen.say('Runs go to the queue, where "heddle worker" takes them.', 'dim');
    screen.print(
      shared.json
        ? JSON.stringify({ url, link, token, workspace })
        : `Serving ${workspace ?? 'no workspace'} at ${url}\nThe page, with the token: ${link}`,
    );

    if (!signal.aborted) await once(signal, 'abort');
    server.close();
  }
  setTimeout(() => server.closeAllConnections(), LINGER_MS).unref();
  return 0;
}
