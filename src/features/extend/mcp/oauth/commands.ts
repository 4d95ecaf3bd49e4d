import { type Context, defineCommand, HeddleError, nothing, produced } from 'heddle/pack';
import * as z from 'zod';
import { suggest } from '../../../../lib/suggest.ts';
import { type Server, serversOf } from '../servers.ts';

const serverName = () => z.string().min(1).describe("The server's name");

async function findServer(wanted: string, ctx: Context): Promise<Server> {
  const all = await serversOf(ctx);
  const server = all.find(({ name, group }) => [name, group].includes(wanted));
  if (server) return server;
  const names = all.map(({ name }) => name);
  const advice = all.length > 0 ? suggest(wanted, names) : 'Add [mcp.servers.NAME] to heddle.toml, with a url.';
  throw new HeddleError('invalid_input', `There is no MCP server "${wanted}". ${advice}`);
}

export const mcpLogin = defineCommand({
  name: 'mcp login',
  description: 'Sign in to an MCP server with OAuth, in a browser.',
  permissions: ['write', 'network'],
  input: () =>
    z.strictObject({
      server: serverName(),
      browser: z.boolean().default(true).meta({ description: 'Open the browser', negated: 'Only print the address' }),
    }),
  async run({ server: name, browser }, ctx) {
    const server = await findServer(name, ctx);
    await (await import('./login.ts')).login(server, browser, ctx);
    return produced({ server: server.name });
  },
  render: ({ server }) => `Signed in to the MCP server "${server}".`,
  cli: { positional: ['server'] },
});

export const mcpLogout = defineCommand({
  name: 'mcp logout',
  description: "Forget an MCP server's sign-in, and ask that it be revoked.",
  permissions: ['write'],
  input: () => z.strictObject({ server: serverName() }),
  async run({ server: name }, ctx) {
    const server = await findServer(name, ctx);
    const done = await (await import('./login.ts')).logout(server, ctx);
    return done ? produced({ server: server.name, ...done }) : nothing(`You are not signed in to "${server.name}".`);
  },
  render: ({ server, revoked }) =>
    `Signed out of the MCP server "${server}".${revoked ? '' : ' The tokens are deleted here, but the service did not revoke them.'}`,
  cli: { positional: ['server'] },
});
