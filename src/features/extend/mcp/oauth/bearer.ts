import { type FetchLike, OAuthError, refreshAuthorization } from '@modelcontextprotocol/client';
import { type Context, Http, type Secrets } from 'heddle/pack';
import { messageOf } from '../../../../lib/errors.ts';
import type { Endpoint } from '../launch.ts';
import { type Credentials, credentialFile, hideCredentials, LoginNeeded } from './credentials.ts';
import { oauthFetch } from './requests.ts';

/** The answers that say that a grant is gone for good. Any other failure may pass, so the tokens are kept. */
const REVOKED = ['invalid_grant', 'invalid_client', 'unauthorized_client'];

const isExpiring = ({ tokens: { expires_in: seconds }, at }: Credentials) =>
  !!seconds && Date.now() > at + 1000 * (seconds - Math.min(30, seconds / 2));

/**
 * Adds the stored token to a server's requests, and refreshes it. It never starts a sign-in: a 401 that a refresh cannot
 * mend throws `LoginNeeded`. The file is read for each request, so a login or a logout elsewhere takes effect at once.
 */
export async function withBearer(
  fetch: FetchLike,
  { name, url: serverUrl, headers: own }: Endpoint & { readonly name: string },
  secrets: () => Secrets,
  ctx: Context,
): Promise<FetchLike> {
  const file = await credentialFile(serverUrl, ctx);
  // No caller's signal reaches it: a refresh that was cut short would lose the only token that still works.
  const fetchFn = oauthFetch(serverUrl, await ctx.require(Http));

  /** A refresh token may work only once, so one process uses it, and those that waited take its result. */
  async function refresh(stale: Credentials): Promise<Credentials | undefined> {
    using _lock = await file.lock();
    const now = file.read();
    if (now?.tokens.access_token !== stale.tokens.access_token) return now;
    const { client, discovery, tokens } = now;
    if (!tokens.refresh_token) return undefined;
    try {
      const fresh = await refreshAuthorization(discovery.authorizationServerUrl, {
        metadata: discovery.authorizationServerMetadata,
        clientInformation: client,
        refreshToken: tokens.refresh_token,
        resource: discovery.resourceMetadata?.resource,
        fetchFn,
      });
      file.write({ ...now, tokens: fresh, at: Date.now() });
    } catch (error) {
      if (!(error instanceof OAuthError && REVOKED.includes(error.code)))
        throw new Error(`its sign-in could not be renewed just now (${messageOf(error)})`);
      file.remove();
    }
    return file.read();
  }

  return async (url, init) => {
    function send(credentials: Credentials | undefined) {
      if (!credentials || new URL(url).origin !== new URL(serverUrl).origin) return fetch(url, init);
      hideCredentials(credentials, secrets());
      const headers = new Headers(init?.headers);
      headers.set('authorization', `Bearer ${credentials.tokens.access_token}`);
      return fetch(url, { ...init, headers });
    }
    const stored = file.read();
    if (stored) hideCredentials(stored, secrets());
    const used = stored?.tokens.refresh_token && isExpiring(stored) ? await refresh(stored) : stored;
    let response = await send(used);
    const renewed = response.status === 401 && used && (await refresh(used));
    if (renewed) {
      await response.body?.cancel();
      response = await send(renewed);
    }
    // A server that is given a header and asks for no bearer token has most likely refused a key.
    const wantsToken = stored || /\bbearer\b/i.test(response.headers.get('www-authenticate') ?? '');
    if (response.status !== 401 || (!wantsToken && Object.keys(own).length > 0)) return response;
    await response.body?.cancel();
    throw new LoginNeeded(name);
  };
}
