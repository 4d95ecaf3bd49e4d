import * as z from 'zod';
import { type Context, defineSettings } from '../../kernel/index.ts';
import { closest } from '../../lib/suggest.ts';
import { BUILT_IN_PROVIDERS, builtInProvider, CLOUDS, PROTOCOLS, type ProviderSpec } from './built-in-providers.ts';

const text = () => z.string().trim().min(1);

const given = z.strictObject({
  protocol: z
    .enum([...PROTOCOLS, ...CLOUDS])
    .optional()
    .describe('How it is spoken to: "openai" is the Responses API, and "chat" is chat completions'),
  base_url: text().optional().describe("The address of the provider's API"),
  api_key: text().optional().describe("The provider's key"),
  api_key_env: text()
    .regex(/^[A-Z_][A-Z\d_]*$/, "expected a variable's name in capitals, such as MY_API_KEY, and not the key itself")
    .optional()
    .describe('The variable that holds its key, in place of every other credential'),
  auth_token: text().optional().describe('A token that is sent as "Authorization: Bearer"'),
  headers: z
    .record(z.string().regex(/^[\w-]+$/), text(), {
      error: ({ code }) =>
        code === 'invalid_key' ? "a header's name has only letters, digits and hyphens" : undefined,
    })
    .optional()
    // biome-ignore lint/suspicious/noTemplateCurlyInString: It is the syntax that is described.
    .describe('Sent with every request; "${NAME}" is a variable. Secret if the name speaks of a key or a token'),
  catalog: text().optional().describe('The provider on models.dev whose prices and limits its models have'),
  region: text().optional().describe("Bedrock's region, or Vertex's location"),
  profile: text().optional().describe("The AWS profile that signs Bedrock's requests"),
  project: text().optional().describe("Vertex's Google Cloud project"),
});

type Given = z.output<typeof given>;

function mistakeInName(name: string, keys: readonly string[]): string | undefined {
  if (builtInProvider(name)) return undefined;
  if (!keys.includes('protocol')) {
    const meant = closest(name.toLowerCase(), Object.keys(BUILT_IN_PROVIDERS));
    const advice = `To add a provider, first give it a protocol: ${[...PROTOCOLS, ...CLOUDS].join(', ')}.`;
    return `unknown key "${name}" in [providers]. ${meant ? `Did you mean "${meant}"? ` : ''}${advice}`;
  }
  if (!/^[a-z][a-z\d_-]*$/.test(name)) return 'a provider\'s name has only lower-case letters, digits, "_" and "-".';
  return name === 'local' ? 'the name "local" is taken by the model that runs in Heddle itself.' : undefined;
}

/** `${NAME}` in a header's value. */
export const VARIABLE = /\$\{(\w+)\}/g;

const SECRET_NAME = /key|token|secret|auth|passw|cookie|credential|^(sig|signature|code)$/i;

/** The secrets that a row holds apart from its key: in variables that it names, in headers, and in its address. */
function secretsOf({ api_key_env, headers = {}, base_url = '' }: Given, env: Context['env']): (string | undefined)[] {
  const inHeaders = Object.entries(headers).flatMap(([name, value]) => {
    const isSecret = SECRET_NAME.test(name);
    const variables = Array.from(value.matchAll(VARIABLE), ([, variable = '']) => variable);
    if (variables.length === 0) return isSecret ? [value.replace(/^(bearer|basic|token) +/i, '')] : [];
    return variables.flatMap((variable) => (isSecret || SECRET_NAME.test(variable) ? [env[variable]] : []));
  });
  const inQuery = [...(URL.parse(base_url)?.searchParams ?? [])].filter(([name]) => SECRET_NAME.test(name));
  return [api_key_env && env[api_key_env], ...inHeaders, ...inQuery.flatMap(([, v]) => [v, encodeURIComponent(v)])];
}

export const providerSettings = defineSettings({
  section: 'providers',
  schema: z.object({}).catchall(given),
  mistakeInName,
  env: Object.fromEntries(
    Object.entries(BUILT_IN_PROVIDERS).flatMap(([name, { urlVariable, keyVariables = [], tokenVariable }]) => [
      ...(urlVariable ? [[urlVariable, `${name}.base_url`]] : []),
      ...keyVariables.map((variable) => [variable, `${name}.api_key`]),
      ...(tokenVariable ? [[tokenVariable, `${name}.auth_token`]] : []),
    ]),
  ),
  needsTrust: () => true,
  isSecret(key) {
    const [, field, header = ''] = key.split('.');
    return field === 'api_key' || field === 'auth_token' || (field === 'headers' && SECRET_NAME.test(header));
  },
  secretsIn: (rows, env, marked) =>
    [...marked, ...Object.values(rows).flatMap((row) => secretsOf(row, env))].flatMap((secret) => secret?.trim() || []),
});

/** A provider as a row of data: the built-in one of its name, if there is one, with what the user has set. */
export interface ProviderRow {
  readonly name: string;
  readonly spec: ProviderSpec;
  readonly given: Given;
}

function specOf(name: string, { protocol, api_key_env, catalog }: Given): ProviderSpec | undefined {
  const added = protocol && {
    protocol,
    keyOptional: true,
    // A gateway to a vendor has that vendor's models.
    catalog: [name, ...(BUILT_IN_PROVIDERS[protocol] ? (BUILT_IN_PROVIDERS[protocol].catalog ?? [protocol]) : [])],
    embeddingBatch: ['anthropic', 'bedrock', 'vertex'].includes(protocol) ? undefined : 32,
  };
  const spec = builtInProvider(name) ?? added;
  return (
    spec && {
      ...spec,
      ...(protocol && { protocol }),
      ...(catalog && { catalog: [catalog] }),
      ...(api_key_env && { keyVariables: [api_key_env], keyOptional: false }),
    }
  );
}

/** The built-in rows, and then those that the user has added. */
export async function providerRows(ctx: Context): Promise<ReadonlyMap<string, ProviderRow>> {
  const settings = new Map(Object.entries(await ctx.settings(providerSettings)));
  const rows = [...new Set([...Object.keys(BUILT_IN_PROVIDERS), ...settings.keys()])].flatMap((name) => {
    const set = settings.get(name) ?? {};
    const spec = specOf(name, set);
    // The usual variables may hold a person's own credentials, which are not for the server that this key is for.
    const only = set.api_key_env && { api_key: ctx.env[set.api_key_env]?.trim() || undefined, auth_token: undefined };
    return spec ? [[name, { name, spec, given: { ...set, ...only } }] as const] : [];
  });
  return new Map(rows);
}
