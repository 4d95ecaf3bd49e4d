import type { Client } from '@modelcontextprotocol/client';
import { type Context, CurrentRun, Secrets } from 'heddle/pack';
import { launchOf } from './launch.ts';
import { type Limits, Link } from './link.ts';
import { Links } from './pool.ts';
import type { Server } from './servers.ts';

const DEFAULT_SECONDS = 60;

/** Does some work with a server, on the link of this session and this workspace. */
export async function ask<T>(
  server: Server,
  ctx: Context,
  work: (client: Client, limits: Limits) => Promise<T>,
): Promise<T> {
  const { name, definition } = server;
  const launch = launchOf(server, ctx);
  const key = JSON.stringify([name, launch, ctx.place.workspace, ctx.bound(CurrentRun)?.sessionId]);
  const link = (await ctx.require(Links)).get(key, () => new Link(launch));
  const secrets = await ctx.require(Secrets);
  return link.use(work, { name, secrets, seconds: definition.timeout_seconds ?? DEFAULT_SECONDS }, ctx);
}
