import { basename } from 'node:path';
import { pathToFileURL } from 'node:url';
import {
  Client,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type Transport,
} from '@modelcontextprotocol/client';
import { CfWorkerJsonSchemaValidator } from '@modelcontextprotocol/client/validators/cf-worker';
import { type Context, HeddleError, Http, hostPrograms } from 'heddle/pack';
import manifest from '../../../../package.json' with { type: 'json' };
import { type Circumstances, faultOf, isRefusal, isTimeout } from './faults.ts';
import { EndpointTransport } from './http.ts';
import type { Launch } from './launch.ts';
import { ProgramTransport } from './stdio.ts';

interface Connection {
  readonly client: Client;
  readonly transport: Transport;
}

export interface Limits {
  readonly signal: AbortSignal;
  readonly timeout: number;
}

/** A server of the 2026 revisions alone refuses the handshake of the earlier ones. */
const wantsNewer = (error: unknown) =>
  (isRefusal(error) &&
    [ProtocolErrorCode.UnsupportedProtocolVersion, ProtocolErrorCode.MethodNotFound].includes(error.code)) ||
  (error instanceof SdkHttpError && error.status === 400);

/** The server has forgotten the session, as after a restart, and so has not acted on the request. Many say so with 400. */
const isForgotten = (error: unknown, { sessionId }: Transport) =>
  sessionId !== undefined && error instanceof SdkHttpError && [400, 404].includes(error.status);

const LONGEST_PING_MS = 5000;

/** Even an error is an answer. The 2026 revisions have no ping. */
function answers(client: Client, { signal, timeout }: Limits): Promise<boolean> {
  const limits = { signal, timeout: Math.min(timeout, LONGEST_PING_MS) };
  const asked = client.getProtocolEra() === 'modern' ? client.discover(limits) : client.ping(limits);
  return asked.then(
    () => true,
    (error) => signal.aborted || isRefusal(error),
  );
}

/** One session's way to one server. It connects when it is used, and again once the server has gone. */
export class Link {
  readonly #launch: Launch;
  /** Those that have not finished closing. */
  readonly #transports = new Set<Transport>();
  #current: Promise<Connection> | undefined;
  #ended = false;

  constructor(launch: Launch) {
    this.#launch = launch;
  }

  /** A request is sent again only if it is certain that the server did not act on it. */
  async use<T>(work: (client: Client, limits: Limits) => Promise<T>, about: Circumstances, ctx: Context): Promise<T> {
    const limits = { signal: ctx.signal, timeout: about.seconds * 1000 };
    for (let isRetry = false; ; isRetry = true) {
      const { client, transport } = await this.#connection(limits, about, ctx);
      try {
        return await work(client, limits);
      } catch (error) {
        ctx.signal.throwIfAborted();
        if (error instanceof HeddleError) throw error;
        if (isTimeout(error) && !(await answers(client, limits))) await this.#drop(transport);
        if (!isForgotten(error, transport) || isRetry) throw faultOf(error, transport, about);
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

  async #connection(limits: Limits, about: Circumstances, ctx: Context): Promise<Connection> {
    const known = this.#current;
    const connection = await known;
    if (connection?.client.transport) return connection;
    if (connection) void this.#drop(connection.transport);
    if (this.#current === known || !this.#current) {
      this.#current = this.#connect('legacy', limits, about, ctx);
      this.#current.catch(() => {
        this.#current = undefined;
      });
    }
    return this.#current;
  }

  /** The older handshake comes first, because some older servers end or fall silent when they are asked for their version. */
  async #connect(mode: 'legacy' | 'auto', limits: Limits, about: Circumstances, ctx: Context): Promise<Connection> {
    const { way, roots } = this.#launch;
    const transport =
      'url' in way
        ? new EndpointTransport(way, await ctx.require(Http))
        : new ProgramTransport(way, await ctx.require(hostPrograms));
    if (this.#ended) throw new HeddleError('closed', `The MCP server "${about.name}" has been closed.`);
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
    // Not every step of the handshake heeds the signal and the time limit.
    const stalled = Promise.withResolvers<never>();
    const giveUp = () => stalled.reject(new SdkError(SdkErrorCode.RequestTimeout, 'No answer'));
    const timer = setTimeout(giveUp, limits.timeout);
    ctx.signal.addEventListener('abort', giveUp);
    try {
      await Promise.race([client.connect(transport, limits), stalled.promise]);
      return { client, transport };
    } catch (error) {
      void this.#drop(transport);
      ctx.signal.throwIfAborted();
      if (mode === 'auto' || !wantsNewer(error)) throw faultOf(error, transport, about);
    } finally {
      clearTimeout(timer);
      ctx.signal.removeEventListener('abort', giveUp);
    }
    return this.#connect('auto', limits, about, ctx);
  }
}
