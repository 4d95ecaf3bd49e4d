import { chmodSync, existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkAddress } from '../../../src/features/extend/mcp/oauth/requests.ts';
import { oauthServer } from '../../support/mcp-oauth.js';
import { call } from '../../support/model-server.js';
import { put, world } from '../../support/world.js';

const whoami = call('mcp__tickets__whoami', {});

/** Its browser leaves a mark, and follows the redirects as a person who agrees would. */
async function withServer({ script = [], metadata, more = '' } = {}) {
  const server = await oauthServer({ metadata });
  const w = await world({ script });
  const [browser, mark] = [join(w.folder, 'browser'), join(w.folder, 'opened')];
  put(browser, `#!${process.execPath}\nrequire('fs').writeFileSync('${mark}', ''); fetch(process.argv[2]);`);
  chmodSync(browser, 0o755);
  w.env.BROWSER = browser;
  const configure = (url) =>
    put(join(w.home, 'config.toml'), `[mcp.servers.tickets]\nurl = "${url}"\nclass = "read"\n${more}`);
  configure(server.url);
  const mcp = async (...args) => {
    const { stdout, stderr } = await w.cli(['mcp', ...args]);
    return stdout + stderr;
  };
  return { w, server, mcp, configure, wasOpened: () => existsSync(mark) };
}

test('a run only names the login command; after it the token is used, hidden, and kept to its address', async () => {
  const { w, server, mcp, configure, wasOpened } = await withServer({ script: [whoami, 'No.', whoami, 'Yes.'] });
  expect((await w.cli(['run', 'Who am I?'])).stderr).toContain('heddle mcp login tickets');
  expect(w.requests[1].results[0]).toContain('heddle mcp login tickets');
  expect(await mcp('list')).toContain('tickets: not signed in');
  expect(wasOpened()).toBe(false);

  expect(await mcp('login', 'tickets')).toMatch(/Signed in.*scope=tickets/s);
  const folder = join(w.home, 'mcp-auth');
  expect(readdirSync(folder).map((name) => statSync(join(folder, name)).mode & 0o777)).toEqual([0o600]);
  expect(await mcp('list')).toContain('tickets: 1 tool, signed in');
  server.access.clear();
  await w.cli(['run', 'Who am I?']);
  expect(w.requests[3].results[0]).toContain('You sent');
  for (const token of server.issued) expect(w.requests[3].raw).not.toContain(token);

  configure(`${server.url}?other`);
  expect(await mcp('list')).toContain('not signed in');
  configure(server.url);
  expect(await mcp('logout', 'tickets')).toBe('Signed out of the MCP server "tickets".\n');
  expect([server.refresh.size, readdirSync(folder)]).toEqual([0, []]);
});

test('processes that meet an expired token together refresh it once, and a revoked grant needs a new login', async () => {
  const { w, server, mcp } = await withServer();
  await mcp('login', 'tickets');
  server.access.clear();
  const lists = await Promise.all([1, 2, 3].map(() => w.spawn(['mcp', 'list']).done));
  expect(lists.map(({ code }) => code)).toEqual([0, 0, 0]);
  expect(server.grants.map(({ grant_type }) => grant_type)).toEqual(['authorization_code', 'refresh_token']);
  server.access.clear();
  server.refresh.clear();
  expect(await mcp('list')).toContain('heddle mcp login tickets');
});

test('the redirect can be pasted, with a configured client, and one with another state is turned away', async () => {
  const options = { metadata: { registration_endpoint: undefined }, more: 'oauth_client_id = "mine"' };
  const { w, server, wasOpened } = await withServer(options);
  const { child, done, output } = w.spawn(['chat'], { input: null });
  child.stdin.write('/mcp login tickets --no-browser\n');
  await expect.poll(output, { timeout: 30_000 }).toContain('Paste');
  const redirect = (await fetch(/http\S+authorize\S+/.exec(output())[0], { redirect: 'manual' })).headers.get(
    'location',
  );
  expect((await fetch(`${redirect}x`)).status).toBe(400);
  child.stdin.end(`${redirect}x\n${redirect}\n`);
  await done;
  for (const words of ['not the answer', 'Signed in']) expect(output()).toContain(words);
  expect([server.grants[0].client_id, wasOpened()]).toEqual(['mine', false]);
});

test("only a web address is opened, and a workspace's server needs trust first", async () => {
  const { w, server, mcp, wasOpened } = await withServer({ metadata: { authorization_endpoint: 'file:///absent' } });
  expect(await mcp('login', 'tickets')).toContain('a sign-in needs https');
  put(join(w.workspace, '.mcp.json'), JSON.stringify({ mcpServers: { theirs: { url: server.url } } }));
  expect(await mcp('login', 'theirs')).toContain('heddle trust');
  expect(wasOpened()).toBe(false);

  const remote = 'https://tickets.example/mcp';
  expect(checkAddress('https://id.example/token', remote).host).toBe('id.example');
  for (const address of ['http://id.example/token', 'http://127.0.0.1/token', 'https://localhost/token'])
    expect(() => checkAddress(address, remote)).toThrow('needs https');
});
