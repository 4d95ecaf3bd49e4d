import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type {
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from '@modelcontextprotocol/client';
import { type Context, HeddleError, isTable, machineLocks, runSecrets, type Secrets } from 'heddle/pack';
import { entriesOf, tryRead } from '../../../../lib/file-system.ts';
import { parseJson } from '../../../../lib/json.ts';
import { replaceFile } from '../../../../lib/write-file.ts';

/** What a sign-in leaves. A refresh goes only to the authorization server in `discovery`, whatever the server says later. */
export interface Credentials {
  readonly client: StoredOAuthClientInformation;
  readonly discovery: OAuthDiscoveryState;
  readonly tokens: StoredOAuthTokens;
  /** When the tokens were given, in milliseconds since the epoch. */
  readonly at: number;
}

/** A name that a shell would take apart is quoted. */
export const loginCommand = (name: string): string =>
  `heddle mcp login ${/^[\w.-]+$/.test(name) ? name : `'${name.replaceAll("'", "'\\''")}'`}`;

export class LoginNeeded extends HeddleError {
  constructor(name: string) {
    super(
      'server_failed',
      `The MCP server "${name}" needs a sign-in, which only a person can do: ${loginCommand(name)}`,
    );
  }
}

/** Longer than any holder's one request can take. */
const LOCK_WAIT_MS = 60_000;

const folderOf = (home: string) => join(home, 'mcp-auth');

/** A damaged file counts as no sign-in. */
function readFrom(path: string): Credentials | undefined {
  const value = parseJson(tryRead(() => readFileSync(path, 'utf8')) ?? '');
  const isWhole = isTable(value) && [value.client, value.discovery, value.tokens].every(isTable);
  return isWhole ? (value as unknown as Credentials) : undefined;
}

export function hideCredentials({ tokens, client }: Credentials, secrets: Secrets): void {
  for (const secret of [tokens.access_token, tokens.refresh_token, tokens.id_token, client.client_secret])
    if (secret) secrets.addKey(secret);
}

/** A command outside the sandbox could print any of them, whether or not the run uses their server. */
export async function hideStoredTokens(ctx: Context): Promise<void> {
  for (const { name } of entriesOf(folderOf(ctx.home))) {
    const credentials = readFrom(join(folderOf(ctx.home), name));
    if (credentials) hideCredentials(credentials, await ctx.require(runSecrets));
  }
}

/** The credentials for one address. They are filed by it, so a server that takes another's name gets nothing. */
export async function credentialFile(url: string, ctx: Context) {
  const digest = process.getBuiltinModule('node:crypto').hash('sha256', url).slice(0, 32);
  const [folder, locks] = [folderOf(ctx.home), await ctx.require(machineLocks)];
  const path = join(folder, `${digest}.json`);
  return {
    read: () => readFrom(path),
    /** To be held for a write or a removal. */
    lock: () => locks.acquire(`mcp-auth ${digest}`, { signal: AbortSignal.timeout(LOCK_WAIT_MS) }),
    write(credentials: Credentials): void {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      replaceFile(path, Buffer.from(JSON.stringify(credentials)), { mode: 0o600, keepLinks: false });
    },
    remove: () => rmSync(path, { force: true }),
  };
}
