import { randomBytes } from 'node:crypto';
import {
  auth,
  extractWWWAuthenticateParams,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens,
} from '@modelcontextprotocol/client';
import { type Context, HeddleError, Http, notice, runSecrets } from 'heddle/pack';
import { oneLine } from '../../../../lib/clip.ts';
import { messageOf } from '../../../../lib/errors.ts';
import { type Endpoint, launchOf } from '../launch.ts';
import type { Server } from '../servers.ts';
import { type Credentials, credentialFile, hideCredentials } from './credentials.ts';
import { listenForRedirect, openBrowser } from './redirect.ts';
import { checkAddress, oauthFetch } from './requests.ts';

function endpointOf(server: Server, ctx: Context): Endpoint {
  const { way } = launchOf(server, ctx);
  if ('url' in way) return way;
  const problem = `The MCP server "${server.name}" is a program, and only one with a url has a sign-in`;
  throw new HeddleError('invalid_input', `${problem}. Give it its keys in "env".`);
}

/** A server's 401 says where its metadata is, and which scopes it wants. */
async function challengeOf({ url, headers }: Endpoint, ctx: Context) {
  const response = await (await ctx.require(Http)).fetch(checkAddress(url, url).href, {
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'ping' }),
    signal: AbortSignal.any([ctx.signal, AbortSignal.timeout(30_000)]),
    redirect: 'manual',
  });
  await response.body.cancel();
  return extractWWWAuthenticateParams(new Response(null, { headers: [...response.headers] }));
}

/** It starts from nothing, so the sign-in that is stored stays good until this one has worked. */
async function authorize(endpoint: Endpoint, useBrowser: boolean, ctx: Context): Promise<Credentials> {
  const { url: serverUrl, oauth: { clientId, clientSecret, scope: ownScope, port = 0 } = {} } = endpoint;
  const { resourceMetadataUrl, scope } = await challengeOf(endpoint, ctx);
  const state = randomBytes(24).toString('base64url');
  using redirect = await listenForRedirect(state, port, ctx);
  const held: {
    client?: StoredOAuthClientInformation;
    discovery?: OAuthDiscoveryState;
    tokens?: StoredOAuthTokens;
    verifier?: string;
  } = { client: clientId ? { client_id: clientId, client_secret: clientSecret } : undefined };
  const provider: OAuthClientProvider = {
    redirectUrl: redirect.url,
    clientMetadata: {
      client_name: 'Heddle',
      redirect_uris: [redirect.url],
      grant_types: ['authorization_code', 'refresh_token'],
      response_types: ['code'],
      token_endpoint_auth_method: 'none',
    },
    sdkLogger: {},
    state: () => state,
    clientInformation: () => held.client,
    saveClientInformation: (client) => void Object.assign(held, { client }),
    discoveryState: () => held.discovery,
    saveDiscoveryState: (discovery) => void Object.assign(held, { discovery }),
    tokens: () => undefined,
    saveTokens: (tokens) => void Object.assign(held, { tokens }),
    codeVerifier: () => held.verifier ?? '',
    saveCodeVerifier: (verifier) => void Object.assign(held, { verifier }),
    redirectToAuthorization(address) {
      const url = checkAddress(address, serverUrl);
      const isOpening = useBrowser && openBrowser(url, ctx);
      ctx.emit(notice(`${isOpening ? 'Sign in with the browser. If none opens' : 'To sign in'}, open:\n${url.href}`));
    },
  };
  const fetchFn = oauthFetch(serverUrl, await ctx.require(Http), ctx.signal);
  const options = { serverUrl, resourceMetadataUrl, scope: ownScope ?? scope, fetchFn };
  await auth(provider, options).catch((error) => {
    if (held.client || !held.discovery || !/regist/i.test(messageOf(error))) throw error;
    throw new Error(`${messageOf(error)}. Register Heddle with that service, and set oauth_client_id and oauth_port`);
  });

  const answer = await redirect.wait();
  const code = answer.get('code');
  if (!code)
    throw new Error(
      `it was refused (${[answer.get('error'), answer.get('error_description') ?? []].flat().join(': ')})`,
    );
  await auth(provider, { ...options, authorizationCode: code, iss: answer.get('iss') ?? undefined });
  const { client, discovery, tokens } = held;
  if (!client || !discovery || !tokens) throw new Error('no token was given');
  return { client, discovery, tokens, at: Date.now() };
}

export async function login(server: Server, useBrowser: boolean, ctx: Context): Promise<void> {
  const endpoint = endpointOf(server, ctx);
  if (!endpoint.oauth) {
    const problem = `The MCP server "${server.name}" has an Authorization header, which is sent in place of a sign-in`;
    throw new HeddleError('invalid_config', `${problem}. Remove it first.`);
  }
  const secrets = await ctx.require(runSecrets);
  const credentials = await authorize(endpoint, useBrowser, ctx).catch((error) => {
    ctx.signal.throwIfAborted();
    const cause = oneLine(secrets.hide(messageOf(error)), 600).replace(/\.$/, '');
    throw new HeddleError('server_failed', `The sign-in to the MCP server "${server.name}" failed: ${cause}.`);
  });
  hideCredentials(credentials, secrets);
  const file = await credentialFile(endpoint.url, ctx);
  using _lock = await file.lock();
  file.write(credentials);
}

/** Says whether the authorization server took the grant back, as RFC 7009 lets a client ask. */
async function revoke({ client, discovery, tokens }: Credentials, serverUrl: string, ctx: Context): Promise<boolean> {
  const { revocation_endpoint: address } = { revocation_endpoint: undefined, ...discovery.authorizationServerMetadata };
  if (typeof address !== 'string' || ctx.guards.noNetwork) return false;
  const body = new URLSearchParams({ token: tokens.refresh_token ?? tokens.access_token, client_id: client.client_id });
  if (client.client_secret) body.set('client_secret', client.client_secret);
  const request = { method: 'POST', headers: { 'content-type': 'application/x-www-form-urlencoded' }, body };
  const fetch = oauthFetch(serverUrl, await ctx.require(Http), ctx.signal);
  return (await fetch(address, request).catch(() => undefined))?.ok === true;
}

/** Undefined if there was no sign-in. */
export async function logout(server: Server, ctx: Context): Promise<{ revoked: boolean } | undefined> {
  const { url } = endpointOf(server, ctx);
  const file = await credentialFile(url, ctx);
  using _lock = await file.lock();
  const credentials = file.read();
  file.remove();
  return credentials && { revoked: await revoke(credentials, url, ctx) };
}
