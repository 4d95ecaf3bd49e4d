import { GoogleAuth, type JWTInput } from 'google-auth-library';
import type { Http } from '../../../kernel/index.ts';
import { TOKEN_TIMEOUT_MS, tokenError } from './token-error.ts';

/** Has Google's library ask for tokens through Heddle's own client, and so through its proxy. */
function fetchOver(http: Http): typeof fetch {
  return async (input, init) => {
    const request = new Request(input, init);
    const reply = await http.fetch(request.url, {
      method: request.method,
      headers: Object.fromEntries(request.headers),
      body: (await request.text()) || undefined,
      signal: AbortSignal.timeout(TOKEN_TIMEOUT_MS),
    });
    return new Response(await reply.text(), { status: reply.status, headers: [...reply.headers] });
  };
}

/** Gives the headers that authorise a request. The library keeps a token until it is about to expire. */
export function googleHeaders({ file, json }: { file: string; json: JWTInput }, http: Http, advice: string) {
  // Heddle's client chooses the proxy, so the library is to make no agent for one.
  const transporterOptions = { fetchImplementation: fetchOver(http), noProxy: [/./] };
  // The library calls this again, without options, for the account behind an impersonated one.
  class Auth extends GoogleAuth {
    override fromJSON(given: JWTInput) {
      return super.fromJSON(given, { transporterOptions });
    }
  }
  const auth = new Auth({ scopes: 'https://www.googleapis.com/auth/cloud-platform' });
  // A service account then signs its own tokens, as it does in Google's own clients.
  auth.useJWTAccessWithScope = true;
  let client: ReturnType<GoogleAuth['fromJSON']> | undefined;
  return async (): Promise<Record<string, string>> => {
    try {
      client ??= auth.fromJSON(json);
      return Object.fromEntries(await client.getRequestHeaders());
    } catch (error) {
      throw tokenError(file, error, advice);
    }
  };
}
