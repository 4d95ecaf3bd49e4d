// An MCP server that wants OAuth, and its authorization server. Both are strict: PKCE, the resource, and refresh tokens that work once.
import { hash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

const random = () => randomBytes(16).toString('hex');

export async function oauthServer({ metadata = {} } = {}) {
  const [codes, access, refresh, issued, grants] = [new Map(), new Set(), new Set(), [], []];

  function token(form) {
    grants.push(form);
    const asked = codes.get(form.code);
    codes.delete(form.code);
    const isGood = asked
      ? hash('sha256', form.code_verifier, 'base64url') === asked.code_challenge &&
        form.redirect_uri === asked.redirect_uri
      : refresh.delete(form.refresh_token);
    if (!isGood || form.resource !== `${base}/mcp`) return [400, { error: 'invalid_grant' }];
    const tokens = { access_token: random(), refresh_token: random(), token_type: 'Bearer', expires_in: 3600 };
    access.add(tokens.access_token);
    refresh.add(tokens.refresh_token);
    issued.push(tokens.access_token, tokens.refresh_token);
    return [200, tokens];
  }

  function mcp({ method, headers: { authorization = '' } }, body) {
    if (!access.has(authorization.slice('Bearer '.length)))
      return [401, {}, { 'www-authenticate': `Bearer resource_metadata="${base}/resource", scope="tickets"` }];
    if (method !== 'POST') return [405, {}];
    const { id, method: name, params } = JSON.parse(body);
    const result = {
      initialize: {
        protocolVersion: params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: 't', version: '1' },
      },
      'tools/list': { tools: [{ name: 'whoami', inputSchema: { type: 'object' } }] },
      'tools/call': { content: [{ type: 'text', text: `You sent ${authorization.slice('Bearer '.length)}` }] },
    }[name];
    return id === undefined ? [202, {}] : [200, { jsonrpc: '2.0', id, result }];
  }

  const routes = {
    '/mcp': mcp,
    '/resource': () => [200, { resource: `${base}/mcp`, authorization_servers: [base] }],
    '/.well-known/oauth-authorization-server': () => [
      200,
      {
        issuer: base,
        authorization_endpoint: `${base}/authorize`,
        token_endpoint: `${base}/token`,
        registration_endpoint: `${base}/register`,
        revocation_endpoint: `${base}/revoke`,
        response_types_supported: ['code'],
        code_challenge_methods_supported: ['S256'],
        ...metadata,
      },
    ],
    '/register': (_, body) => [201, { ...JSON.parse(body), client_id: 'registered' }],
    '/authorize': ({ url }) => {
      const [asked, code] = [Object.fromEntries(new URL(url, base).searchParams), random()];
      codes.set(code, asked);
      return [302, {}, { location: `${asked.redirect_uri}?code=${code}&state=${asked.state}` }];
    },
    '/token': (_, body) => token(Object.fromEntries(new URLSearchParams(body))),
    '/revoke': (_, body) => [refresh.delete(new URLSearchParams(body).get('token')) ? 200 : 400, {}],
  };
  const server = createServer(async (request, response) => {
    const route = routes[new URL(request.url, base).pathname];
    const [status, body, headers] = route?.(request, await text(request)) ?? [404, {}];
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const base = `http://127.0.0.1:${server.address().port}`;
  return { url: `${base}/mcp`, access, refresh, issued, grants };
}
