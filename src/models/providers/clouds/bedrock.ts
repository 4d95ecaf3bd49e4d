import { homedir } from 'node:os';
import { join } from 'node:path';
import { parseKnownFiles } from '@smithy/core/config';
import { type Context, Http } from '../../../kernel/index.ts';
import { type Address, addressNamedBy, checkedName, notReady, pathOf, urlOf } from '../address.ts';
import type { ProviderRow } from '../settings.ts';
import type { AwsSource, Signer } from './aws-signer.ts';

/** A profile with none of these holds only settings, such as a region. */
const CREDENTIAL_KEYS = /^(aws_access_key_id|role_arn|credential_process|sso_session|sso_start_url|login_session)$/;

function keysIn(env: Context['env']): AwsSource | undefined {
  const [accessKeyId, secretAccessKey, sessionToken] = ['ACCESS_KEY_ID', 'SECRET_ACCESS_KEY', 'SESSION_TOKEN'].map(
    (name) => env[`AWS_${name}`]?.trim() || undefined,
  );
  return accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey, sessionToken } : undefined;
}

/** Claude takes Anthropic's own protocol, and other models chat completions. */
export async function bedrockAddress(row: ProviderRow, model: string, ctx: Context): Promise<Address> {
  const { env } = ctx;
  const { given } = row;
  const folder = join(env.HOME || homedir(), '.aws');
  const files = {
    profile: given.profile ?? (env.AWS_PROFILE || 'default'),
    filepath: env.AWS_SHARED_CREDENTIALS_FILE || join(folder, 'credentials'),
    configFilepath: env.AWS_CONFIG_FILE || join(folder, 'config'),
    // Credentials are renewed by other programs while a conversation lasts.
    ignoreCache: true,
  };
  const profile = (await parseKnownFiles(files))[files.profile] ?? {};
  const named = given.region ?? (env.AWS_REGION || env.AWS_DEFAULT_REGION || profile.region || 'us-east-1');
  const region = checkedName(row, 'region', named);
  const url = urlOf(row, `https://bedrock-runtime.${region}.amazonaws.com`);
  const root = url.origin + pathOf(url).replace(/\/openai\/v1$/, '');
  const address: Address =
    addressNamedBy(url) ??
    (/claude/i.test(model)
      ? { protocol: 'anthropic', baseUrl: `${root}/anthropic/v1` }
      : { protocol: 'chat', baseUrl: `${root}/openai/v1` });
  if (given.api_key || given.api_key_env || given.auth_token) return address;

  // As in the AWS command line, the variables win over AWS_PROFILE, but not over a profile that was asked for.
  const keys = given.profile ? undefined : keysIn(env);
  if (!keys && !Object.keys(profile).some((key) => CREDENTIAL_KEYS.test(key))) {
    // A gateway may take a header of its own.
    if (given.base_url && given.headers) return address;
    const ways = 'Set AWS_BEARER_TOKEN_BEDROCK, AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.';
    const lacking = files.profile === 'default' ? '' : ` The AWS profile "${files.profile}" has none.`;
    throw notReady(row, `needs credentials.${lacking} ${ways}`);
  }
  const service = url.hostname.includes('bedrock-mantle') ? 'bedrock-mantle' : 'bedrock';
  let sign: Signer | undefined;
  return {
    ...address,
    credentials: `${keys ? 'AWS_ACCESS_KEY_ID' : `the AWS profile "${files.profile}"`}, and its access to this model in ${region}`,
    async finish(request, secrets) {
      sign ??= (await import('./aws-signer.ts')).awsSigner(keys ?? files, { region, service }, await ctx.require(Http));
      return sign(request, secrets);
    },
  };
}
