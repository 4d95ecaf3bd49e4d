import { existsSync } from 'node:fs';
import { expandHome } from '../../../lib/paths.ts';
import { isSecretName } from '../../../lib/secrets/values.ts';
import { type Definition, type Env, expand, valueOfVariable, variablesIn } from './definition.ts';

// Finds the secrets in a server's definition, so that they are hidden as Heddle's own keys are.

const PATH = /^(~|\.\.?)?\/[\w.@ -]*(\/[\w.@ -]*)*$/;
/** `--name=value`, `NAME=value`, or a header's `Name: value`. */
const PAIR = /^([\w-]+)(?:=|:(?!\/\/))(.+)$/s;
/** Anything shorter is a word such as "true", which other variables have too. */
const MIN_SECRET_LENGTH = 8;

const looksRandom = (value: string) =>
  /^[\w+/=.~-]{20,}$/.test(value) &&
  !PATH.test(value) &&
  !!value.match(/[a-z\d]{20,}/gi)?.some((run) => /\d/.test(run) && /\D/.test(run));

function secretsInUrl({ username, password, searchParams }: URL): string[] {
  const inQuery = [...searchParams].flatMap(([key, part]) => secretsIn(key, part));
  return [
    password,
    process.getBuiltinModule('node:querystring').unescape(password),
    ...secretsIn('', username),
    ...inQuery.flatMap((secret) => [secret, encodeURIComponent(secret)]),
  ];
}

/** Whatever is hidden is hidden in all that the model reads, so a folder or a plain word must not be taken for a secret. */
function secretsIn(name: string, value: string): string[] {
  if (value.length < MIN_SECRET_LENGTH) return [];
  const url = value.includes('://') ? URL.parse(value) : null;
  const inside = url ? secretsInUrl(url) : [];
  // A key in base64 can start with a slash, so under a secret's name only a path that exists is one.
  const isSecret = isSecretName(name) ? !(PATH.test(value) && existsSync(expandHome(value))) : looksRandom(value);
  if (!isSecret) return inside;
  return [value, value.replace(/^(bearer|basic|token) +/i, ''), ...inside];
}

function secretsInArguments(args: readonly string[]): string[] {
  return args.flatMap((text, index) => {
    const before = args[index - 1] ?? '';
    const flag = before.startsWith('-') && !before.includes('=') && !text.startsWith('-') ? before : '';
    const pair = PAIR.exec(text);
    const whole = text.startsWith('--') ? [] : secretsIn(flag, text);
    return pair ? whole.concat(secretsIn(pair[1] ?? '', pair[2]?.trim() ?? '')) : whole;
  });
}

/** The secrets that a server is given, as it gets them. */
export function secretsOf(definition: Definition, env: Env): string[] {
  const { env: own, headers, url, args = [], oauth_client_secret: clientSecret = '' } = definition;
  const named = [...Object.entries(own ?? {}), ...Object.entries(headers ?? {}), ...(url ? [['', url] as const] : [])];
  const variables = [...named.map(([, text]) => text), ...args].flatMap(variablesIn);
  return [
    ...named.flatMap(([name, text]) => secretsIn(name, expand(text, env).trim())),
    expand(clientSecret, env).trim(),
    ...secretsInArguments(args.map((text) => expand(text, env))),
    ...variables.flatMap((name) => secretsIn(name, valueOfVariable(name, env)?.trim() ?? '')),
  ].filter((secret) => secret.length >= MIN_SECRET_LENGTH);
}
