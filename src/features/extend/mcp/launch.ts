import { existsSync, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { type Context, type HealthCheck, HeddleError, rootsOf } from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { plural } from '../../../lib/format.ts';
import { expandHome } from '../../../lib/paths.ts';
import { expand } from './definition.ts';
import { isInUse, type Server, serversOf } from './servers.ts';

type Texts = Readonly<Record<string, string>>;

export interface Program {
  readonly argv: readonly string[];
  readonly cwd: string;
  readonly env: Texts;
}

export interface Endpoint {
  readonly url: string;
  readonly headers: Texts;
  /** How to sign in. Absent if the headers have credentials of their own. */
  readonly oauth?: {
    readonly clientId?: string;
    readonly clientSecret?: string;
    readonly scope?: string;
    readonly port?: number;
  };
}

/** How to reach a server, with every variable filled in. */
export interface Launch {
  readonly way: Program | Endpoint;
  /** The folders that it is offered, unless it is offered none. */
  readonly roots: readonly string[] | undefined;
}

const INHERITED =
  /^(PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|LANG|LC_\w+|TZ|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|REQUESTS_CA_BUNDLE|(HTTPS?|NO)_PROXY|(https?|no)_proxy)$/;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[\t\x20-\x7e\x80-\xff]*$/;

/** Throws what is wrong with a definition. No message quotes a value, since it may be a secret. */
export function launchOf({ name, definition }: Server, { env, place, cwd: here }: Context): Launch {
  const refuse = (problem: string): never => {
    throw new HeddleError('invalid_config', `The MCP server "${name}" ${problem}.`);
  };
  const base = place.workspace ?? here;
  const fill = (text: string) => {
    const filled = expand(text, { workspaceFolder: base, ...env }, (variable) =>
      refuse(
        /^\w+$/.test(variable)
          ? `needs the variable ${variable}, which is not set. Set it, or write \${${variable}:-default}`
          : `uses \${${variable}}, which Heddle cannot fill in. Use an environment variable, as \${NAME}, or write $\${ for a plain \${`,
      ),
    );
    return filled.includes('\0') ? refuse('has a NUL character in its definition. Remove it') : filled;
  };
  const fillAll = (texts: Texts = {}) => Object.entries(texts).map(([key, text]) => [key, fill(text)] as const);

  function endpoint(address: string): Endpoint {
    const url = URL.parse(fill(address));
    if (!url || !/^https?:$/.test(url.protocol)) return refuse('needs a url that starts with http:// or https://');
    if (url.username || url.password) refuse('has credentials in its url. Give them in an Authorization header');
    const headers = fillAll(definition.headers).map(([key, value]) => [key, value.trim()] as const);
    const bad = headers.find(([key, value]) => !HEADER_NAME.test(key) || !HEADER_VALUE.test(value));
    if (bad)
      refuse(`has a header ${JSON.stringify(bad[0])} that HTTP cannot carry. Look for a line end or a space in it`);
    const { oauth_client_id: id, oauth_client_secret: secret, oauth_scopes: scopes, oauth_port: port } = definition;
    const oauth = { clientId: id && fill(id), clientSecret: secret && fill(secret), scope: scopes?.join(' '), port };
    const hasOwn = headers.some(([key]) => key.toLowerCase() === 'authorization');
    return { url: url.href, headers: Object.fromEntries(headers), oauth: hasOwn ? undefined : oauth };
  }

  function program(command: string): Program {
    const cwd = resolve(base, expandHome(fill(definition.cwd ?? '.')));
    if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) refuse(`has a cwd, ${cwd}, that is not a folder`);
    const inherited = Object.entries(env).filter(([key, value]) => value && INHERITED.test(key));
    const argv = [expandHome(fill(command)), ...(definition.args ?? []).map(fill)];
    return { argv, cwd, env: Object.fromEntries([...inherited, ...fillAll(definition.env)]) as Texts };
  }

  const { type, command, url } = definition;
  if (type && !/^(stdio|(streamable[-_]?)?http)$/i.test(type)) {
    const advice =
      'Heddle speaks stdio and streamable HTTP: if the server has such an endpoint, often /mcp, use that with type "http"';
    refuse(`has the type ${JSON.stringify(type)}, which is not supported. ${advice}`);
  }
  if (command && url) refuse('has both a command and a url. Keep one; "heddle config mcp" shows where each is set');
  const way = url ? endpoint(url) : command ? program(command) : refuse('has neither a command nor a url. Give it one');
  const folders = rootsOf(place);
  return { way, roots: definition.roots && folders.length > 0 ? folders : undefined };
}

function problemsOf(server: Server, ctx: Context): string[] {
  try {
    const { way } = launchOf(server, ctx);
    if ('url' in way) return [];
    const [program = ''] = way.argv;
    const folders = program.includes('/') ? [''] : (way.env.PATH ?? '').split(delimiter);
    if (folders.some((folder) => existsSync(resolve(way.cwd, folder, program)))) return [];
    return [`The program of the MCP server "${server.name}" was not found. Install it, or correct its command.`];
  } catch (error) {
    return [messageOf(error)];
  }
}

/** It starts nothing and contacts nothing. */
export const checkServers: HealthCheck = async (ctx) => {
  const servers = (await serversOf(ctx)).filter(isInUse);
  if (servers.length === 0) return 'No server is configured.';
  const problems = servers.flatMap((server) => problemsOf(server, ctx));
  if (problems.length > 0) throw new Error(problems.join(' '));
  const names = servers.map(({ name }) => name).join(', ');
  return `${plural(servers.length, 'server')}: ${names}. "heddle mcp list" connects to each.`;
};
