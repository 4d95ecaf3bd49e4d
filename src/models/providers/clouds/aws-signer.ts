import { fromIni } from '@aws-sdk/credential-provider-ini';
import { buildQueryString, HttpResponse, type IHttpRequest } from '@smithy/core/protocols';
import { AwsV4Signer } from 'aws4fetch';
import type { Http } from '../../../kernel/index.ts';
import type { Address } from '../address.ts';
import { TOKEN_TIMEOUT_MS, tokenError } from './token-error.ts';

interface Keys {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
}

interface Profile {
  readonly profile: string;
  readonly filepath: string;
  readonly configFilepath: string;
}

export type AwsSource = Keys | Profile;
export type Signer = NonNullable<Address['finish']>;

/** Has the AWS library ask for a role or a single sign-on through Heddle's own client, and so through its proxy. */
const handlerOver = (http: Http) => ({
  async handle({ protocol, hostname, port, path, query = {}, method, headers, body }: IHttpRequest) {
    const url = new URL(`${protocol}//${hostname}${port ? `:${port}` : ''}${path}`);
    url.search = buildQueryString(query);
    const reply = await http.fetch(url.href, { method, headers, body, signal: AbortSignal.timeout(TOKEN_TIMEOUT_MS) });
    const parts = { headers: Object.fromEntries(reply.headers), body: Buffer.from(await reply.text()) };
    return { response: new HttpResponse({ statusCode: reply.status, ...parts }) };
  },
});

function fromProfile(source: Profile, region: string, http: Http): () => Promise<Keys> {
  const provider = fromIni({ ...source, clientConfig: { requestHandler: handlerOver(http) } });
  const callerClientConfig = { region: async () => region };
  return () =>
    provider({ callerClientConfig }).catch((error) => {
      const advice = 'Check it with "aws sts get-caller-identity".';
      throw tokenError(`The AWS profile "${source.profile}"`, error, advice);
    });
}

/** Signs requests with Signature Version 4. */
export function awsSigner(source: AwsSource, scope: { region: string; service: string }, http: Http): Signer {
  const keysNow = 'profile' in source ? fromProfile(source, scope.region, http) : async () => source;
  return async (request, secrets) => {
    const { accessKeyId, secretAccessKey, sessionToken } = await keysNow();
    secrets.addKey(secretAccessKey);
    // AWS quotes the token in its complaint about a signature.
    if (sessionToken) secrets.addKey(sessionToken);
    const signer = new AwsV4Signer({ ...request, ...scope, accessKeyId, secretAccessKey, sessionToken });
    return { ...request, headers: Object.fromEntries((await signer.sign()).headers) };
  };
}
