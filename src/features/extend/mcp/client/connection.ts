import { basename } from 'node:path';
import { pathToFileURL } from 'node:url';
import {
  Client,
  InsufficientScopeError,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type Transport,
} from '@modelcontextprotocol/client';
import { CfWorkerJsonSchemaValidator } from '@modelcontextprotocol/client/validators/cf-worker';
import { type Context, HeddleError, Http, hostPrograms, type Secrets } from 'heddle/pack';
import manifest from '../../../../../package.json' with { type: 'json' };
import { isInTime } from '../../../../lib/async.ts';
import { oneLine, tail } from '../../../../lib/clip.ts';
import { messageOf, systemCode } from '../../../../lib/errors.ts';
import type { Endpoint, Launch } from '../launch.ts';
import { withBearer } from '../oauth/bearer.ts';
import { LoginNeeded, loginCommand } from '../oauth/credentials.ts';
import { EndpointTransport, fetchBy, HUNG_UP } from './http.ts';
import { ProgramTransport } from './stdio.ts';

const MAX_QUOTE_LENGTH = 600;

/** One piece of work for a server. */
interface Request {
  /** The server's. */
  readonly name: string;
  /** Whether a sign-in is what it would be sent, and not a header of the user's own. */
  readonly usesOAuth: boolean;
  readonly seconds: number;
  readonly secrets: Secrets;
  readonly ctx: Context;
}

const isTimeout = (error: unknown): boolean => error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;

/** Whether the server itself answered with this error, and so is still there. */
export const isRefusal = (error: unknown): error is ProtocolError =>
  error instanceof ProtocolError && error.code !== HUNG_UP;

const isClosed = (error: unknown) =>
  error instanceof ProtocolError || (error instanceof SdkError && error.code === SdkErrorCode.ConnectionClosed);

function adviceOn(status: number): string {
  if (status === 401 || status === 403) return '. Check the token in its headers, or what your account may do';
  return status === 404 || status === 405 ? '. Check that its url is a streamable HTTP endpoint, often /mcp' : '';
}

/** An error that names the server, with the last that it said. */
function explainError(error: unknown, transport: Transport, request: Request): HeddleError {
  const { name, seconds, secrets, usesOAuth } = request;
  if (error instanceof LoginNeeded) return error;
  const said = (text: string) => JSON.stringify(oneLine(secrets.hide(text), MAX_QUOTE_LENGTH));
  const ending = (label: string, text = '') =>
    text.trim() ? ` ${label}: ${JSON.stringify(tail(secrets.hide(text).trim(), MAX_QUOTE_LENGTH))}` : '';
  const program = transport instanceof ProgramTransport ? transport : undefined;

  function problem(): string {
    if (isRefusal(error)) return `answered with an error: ${said(error.message)}`;
    if (program?.failure) return program.failure;
    if (isTimeout(error)) return `did not answer in ${seconds} s. If it needs longer, raise its timeout_seconds`;
    if (isClosed(error)) return 'closed the connection before it answered';
    if (usesOAuth && error instanceof InsufficientScopeError)
      return `wants the scope ${said(error.requiredScope ?? '')}. A person can add it to its oauth_scopes, and run: ${loginCommand(name)}`;
    if (error instanceof SdkHttpError) {
      const body = error.message.replace(/^Error POSTing to endpoint: /, '');
      return `answered with HTTP ${error.status}${body ? ` (${said(body)})` : ''}${adviceOn(error.status)}`;
    }
    const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
    const code = systemCode(cause);
    return code && /^E[A-Z_]+$/.test(code) && !program
      ? `could not be reached (${code}). Check that it is running, and its url`
      : `failed: ${said(messageOf(cause))}`;
  }

  const last =
    ending('Its stderr ends', program?.stderr) + ending('It printed text that is not MCP', program?.strayOutput);
  return new HeddleError(
    isTimeout(error) ? 'timeout' : 'server_failed',
    `The MCP server "${name}" ${problem()}.${last}`,
  );
}

interface Connected {
  readonly client: Client;
  readonly transport: Transport;
}

export interface Limits {
  readonly signal: AbortSignal;
  readonly timeout: number;
}

const limitsOf = ({ ctx, seconds }: Request): Limits => ({ signal: ctx.signal, timeout: seconds * 1000 });

/** A server of the 2026 revisions alone refuses the handshake of the earlier ones. */
const wantsNewer = (error: unknown) =>
  (isRefusal(error) &&
    [ProtocolErrorCode.UnsupportedProtocolVersion, ProtocolErrorCode.MethodNotFound].includes(error.code)) ||
  (error instanceof SdkHttpError && error.status === 400);

/** The server has forgotten the session, as after a restart, and so has not acted on the request. Many say so with 400. */
const isForgotten = (error: unknown, { sessionId }: Transport) =>
  sessionId !== undefined && error instanceof SdkHttpError && [400, 404].includes(error.status);

const MAX_PING_MS = 5000;

/** Even an error is an answer. The 2026 revisions have no ping. */
function answers(client: Client, { signal, timeout }: Limits): Promise<boolean> {
  const limits = { signal, timeout: Math.min(timeout, MAX_PING_MS) };
  const asked = client.getProtocolEra() === 'modern' ? client.discover(limits) : client.ping(limits);
  return asked.then(
    () => true,
    (error) => signal.aborted || isRefusal(error),
  );
}

/** One session's way to one server. It connects when it is used, and again once the server has gone. */
export class Connection {
  readonly #launch: Launch;
  /** Those that have not finished closing. */
  readonly #transports = new Set<Transport>();
  #current: Promise<Connected> | undefined;
  /** Those of the latest request's run, which must learn each token that is sent. */
  #secrets: Secrets | undefined;
  #ended = false;

  constructor(launch: Launch) {
    this.#launch = launch;
  }

  /** A request is sent again only if it is certain that the server did not act on it. */
  async use<T>(work: (client: Client, limits: Limits) => Promise<T>, request: Request): Promise<T> {
    const limits = limitsOf(request);
    this.#secrets = request.secrets;
    for (let isRetry = false; ; isRetry = true) {
      const { client, transport } = await this.#connection(request);
      try {
        return await work(client, limits);
      } catch (error) {
        limits.signal.throwIfAborted();
        if (error instanceof HeddleError) throw error;
        if (isTimeout(error) && !(await answers(client, limits))) await this.#drop(transport);
        if (!isForgotten(error, transport) || isRetry) throw explainError(error, transport, request);
        await this.#drop(transport);
      }
    }
  }

  async close(): Promise<void> {
    this.#ended = true;
    await Promise.all([...this.#transports].map((transport) => this.#drop(transport)));
  }

  async #drop(transport: Transport): Promise<void> {
    await transport.close();
    this.#transports.delete(transport);
  }

  async #connection(request: Request): Promise<Connected> {
    const known = this.#current;
    const connection = await known;
    if (connection?.client.transport) return connection;
    if (connection) void this.#drop(connection.transport);
    if (this.#current === known || !this.#current) {
      this.#current = this.#connect('legacy', request);
      this.#current.catch(() => {
        this.#current = undefined;
      });
    }
    return this.#current;
  }

  async #endpointTransport(way: Endpoint, { name, secrets, ctx }: Request): Promise<Transport> {
    const plain = fetchBy(await ctx.require(Http));
    const fetch = way.oauth ? await withBearer(plain, { ...way, name }, () => this.#secrets ?? secrets, ctx) : plain;
    return new EndpointTransport(way, fetch);
  }

  /** The older handshake comes first, because some older servers end or fall silent when they are asked for their version. */
  async #connect(mode: 'legacy' | 'auto', request: Request): Promise<Connected> {
    const { ctx } = request;
    const limits = limitsOf(request);
    const { way, roots } = this.#launch;
    const transport =
      'url' in way
        ? await this.#endpointTransport(way, request)
        : new ProgramTransport(way, await ctx.require(hostPrograms));
    if (this.#ended) throw new HeddleError('closed', `The MCP server "${request.name}" has been closed.`);
    this.#transports.add(transport);
    const client = new Client(
      { name: 'heddle', version: manifest.version },
      {
        capabilities: roots ? { roots: {} } : {},
        versionNegotiation: { mode },
        jsonSchemaValidator: new CfWorkerJsonSchemaValidator(),
        logger: {},
      },
    );
    if (roots) {
      client.setRequestHandler('roots/list', () => ({
        roots: roots.map((folder) => ({ uri: pathToFileURL(folder).href, name: basename(folder) })),
      }));
    }
    try {
      // Not every step of the handshake heeds the signal and the time limit.
      if (!(await isInTime(client.connect(transport, limits), limits.timeout, ctx.signal)))
        throw new SdkError(SdkErrorCode.RequestTimeout, 'No answer');
      return { client, transport };
    } catch (error) {
      void this.#drop(transport);
      ctx.signal.throwIfAborted();
      if (mode === 'auto' || !wantsNewer(error)) throw explainError(error, transport, request);
    }
    return this.#connect('auto', request);
  }
}
