import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { type Context, Http, systemCode } from '../../../kernel/index.ts';
import { parseJson } from '../../../lib/json.ts';
import { type Address, checkedName, notReady, type Outgoing, pathOf, urlOf } from '../address.ts';
import type { ProviderRow } from '../settings.ts';

const LOG_IN = 'Run "gcloud auth application-default login", or set GOOGLE_APPLICATION_CREDENTIALS.';

const credentialsFile = z.looseObject({
  type: z.string(),
  project_id: z.string().optional(),
  quota_project_id: z.string().optional(),
});

/** Google's application default credentials. Only files are looked for: its library would also probe the network. */
function findCredentials(row: ProviderRow, { env }: Context) {
  const folder = env.CLOUDSDK_CONFIG || join(env.HOME || homedir(), '.config/gcloud');
  const file = env.GOOGLE_APPLICATION_CREDENTIALS || join(folder, 'application_default_credentials.json');
  if (!env.GOOGLE_APPLICATION_CREDENTIALS && !existsSync(file)) throw notReady(row, `needs credentials. ${LOG_IN}`);
  try {
    return { file, json: credentialsFile.parse(parseJson(readFileSync(file, 'utf8').trim())) };
  } catch (error) {
    // A parser's message would quote the file.
    throw notReady(row, `cannot use ${file}: ${systemCode(error) ?? 'it holds no Google credentials'}. ${LOG_IN}`);
  }
}

function hostFor(region: string): string {
  if (region === 'global') return 'aiplatform.googleapis.com';
  return ['us', 'eu'].includes(region)
    ? `aiplatform.${region}.rep.googleapis.com`
    : `${region}-aiplatform.googleapis.com`;
}

/** Vertex takes Claude's name in the path, and the protocol's version in the body. */
function forClaude({ url, headers, body = '{}' }: Outgoing): Outgoing {
  const { model, ...rest } = JSON.parse(body);
  const { 'anthropic-version': _, ...others } = headers;
  const name = encodeURIComponent(model).replace('%40', '@');
  return {
    url: url.replace(/\/messages(?=\?|$)/, `/models/${name}:streamRawPredict`),
    headers: others,
    body: JSON.stringify({ anthropic_version: 'vertex-2023-10-16', ...rest }),
  };
}

export function vertexAddress(row: ProviderRow, model: string, ctx: Context): Address {
  const { env } = ctx;
  const { given } = row;
  const isClaude = /claude/i.test(model);
  const named = given.region ?? (env.GOOGLE_CLOUD_LOCATION || env.CLOUD_ML_REGION || 'global');
  const region = checkedName(row, 'region', named);
  const url = urlOf(row, `https://${hostFor(region)}`);
  const root = `${url.origin}${pathOf(url).replace(/\/v1(beta1)?$/, '')}/${isClaude ? 'v1' : 'v1beta1'}`;
  // A key belongs to a project, and opens only Google's own models.
  if ((given.api_key || given.api_key_env) && !isClaude)
    return { protocol: 'google', baseUrl: `${root}/publishers/google` };

  if (given.api_key_env && !given.api_key) throw notReady(row, `needs a key. Set ${given.api_key_env}.`);
  const token = given.api_key_env ? given.api_key : (given.auth_token ?? env.CLOUDSDK_AUTH_ACCESS_TOKEN?.trim());
  const found = token ? undefined : findCredentials(row, ctx);
  const project =
    given.project ??
    (env.GOOGLE_CLOUD_PROJECT ||
      env.ANTHROPIC_VERTEX_PROJECT_ID ||
      found?.json.project_id ||
      found?.json.quota_project_id);
  if (!project) throw notReady(row, `needs a project. Set GOOGLE_CLOUD_PROJECT, or providers.${row.name}.project.`);
  const place = `projects/${checkedName(row, 'project', project, /^\w[\w.:-]*$/)}/locations/${region}`;
  let fromFile: (() => Promise<Record<string, string>>) | undefined;
  return {
    protocol: isClaude ? 'anthropic' : 'google',
    baseUrl: `${root}/${place}/publishers/${isClaude ? 'anthropic' : 'google'}`,
    credentials: `${found?.file ?? given.api_key_env ?? 'the access token'}, and its access to this model in the project ${project}`,
    async finish(request, secrets) {
      if (found) fromFile ??= (await import('./google-token.ts')).googleHeaders(found, await ctx.require(Http), LOG_IN);
      const signed = (await fromFile?.()) ?? { authorization: `Bearer ${token}` };
      secrets.addKey(String(signed.authorization).replace('Bearer ', ''));
      const { 'x-api-key': _, ...headers } = { ...request.headers, ...signed } as Record<string, string>;
      return isClaude ? forClaude({ ...request, headers }) : { ...request, headers };
    },
  };
}
