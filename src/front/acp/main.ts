import { once } from 'node:events';
import { Readable, Writable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  type AgentApp,
  type AgentHandlerContext,
  agent,
  type ClientCapabilities,
  type InitializeResponse,
  MessageTooLargeError,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
} from '@agentclientprotocol/sdk';
import { HeddleError, toFailure } from '../../kernel/index.ts';
import { formatBytes } from '../../lib/format.ts';
import { EXIT_CODES } from '../cli/explain.ts';
import type { Start } from '../program.ts';
import { takeStdout } from '../stdio.ts';
import { Editor } from './editor.ts';
import { Session } from './session.ts';
import { folderAt, type SessionRequest, workspaceFor } from './session-request.ts';
import { listSessions, newSessionId } from './stored-sessions.ts';

const CODES: Readonly<Record<string, number>> = { invalid_input: -32602, not_found: -32002 };
const INTERNAL_ERROR = -32603;

/** An editor shows an error's message, and the library would make that "Internal error". */
const readably =
  <Given, Value>(handle: (given: Given) => Value | Promise<Value>) =>
  async (given: Given): Promise<Value> => {
    try {
      return await handle(given);
    } catch (error) {
      const { code, reason } = toFailure(error);
      const advice = code === 'untrusted_config' ? ' In this session, /trust does the same.' : '';
      throw new RequestError(CODES[code] ?? INTERNAL_ERROR, reason + advice);
    }
  };

const introduce = (version: string): InitializeResponse => ({
  protocolVersion: PROTOCOL_VERSION,
  agentInfo: { name: 'heddle', title: 'Heddle', version },
  authMethods: [],
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { embeddedContext: true, image: true, audio: false },
    mcpCapabilities: { http: true, sse: false },
    sessionCapabilities: { list: {}, resume: {}, close: {}, additionalDirectories: {} },
  },
});

/** The protocol's methods, over the sessions that are open. */
function agentFor(start: Start, sessions: Map<string, Session>): AgentApp {
  let capabilities: ClientCapabilities | undefined;

  function sessionOf({ sessionId }: { sessionId: string }): Session {
    const session = sessions.get(sessionId);
    if (session) return session;
    throw new HeddleError('not_found', `The session "${sessionId}" is not open. Load it, or start a new one.`);
  }

  async function close(id: string, session: Session | undefined): Promise<void> {
    await session?.[Symbol.asyncDispose]();
    if (sessions.get(id) === session) sessions.delete(id);
  }

  async function open(
    how: 'new' | 'load' | 'resume',
    id: string,
    { params, client, signal }: AgentHandlerContext<SessionRequest>,
  ) {
    const session = new Session(new Editor(client, capabilities, id), params, start);
    try {
      // A request that is refused leaves the session as it was, if it is open.
      await session.open({ isStored: how !== 'new' });
      signal.throwIfAborted();
      const earlier = sessions.get(id);
      sessions.set(id, session);
      await close(id, earlier);
      if (how === 'load') await session.replay();
    } catch (error) {
      await close(id, session);
      throw error;
    }
    // After the response, before which the editor may not know the session.
    setImmediate(() => session.offerCommands());
    return session.state;
  }

  return agent({ name: 'heddle' })
    .onRequest('initialize', ({ params }) => {
      capabilities = params.clientCapabilities;
      return introduce(start.program.version);
    })
    .onRequest(
      'session/new',
      readably(async (request) => {
        const sessionId = newSessionId();
        return { sessionId, ...(await open('new', sessionId, request)) };
      }),
    )
    .onRequest(
      'session/load',
      readably((request) => open('load', request.params.sessionId, request)),
    )
    .onRequest(
      'session/resume',
      readably((request) => open('resume', request.params.sessionId, request)),
    )
    .onRequest(
      'session/close',
      readably(({ params }) => close(params.sessionId, sessionOf(params))),
    )
    .onRequest(
      'session/list',
      readably(async ({ params }) => {
        const cwd = params.cwd ? folderAt(params.cwd) : undefined;
        await using host = start.program.open({
          cwd,
          workspace: cwd ? workspaceFor(cwd, start) : false,
          trust: start.shared.trust,
        });
        return await listSessions(params, host);
      }),
    )
    .onRequest(
      'session/set_mode',
      readably(({ params }) => sessionOf(params).setMode(params.modeId)),
    )
    .onRequest(
      'session/set_config_option',
      readably(({ params }) => {
        if (params.configId !== 'mode')
          throw new HeddleError('invalid_input', `There is no option "${params.configId}". The only one is "mode".`);
        const session = sessionOf(params);
        session.setMode(String(params.value));
        return { configOptions: session.state.configOptions };
      }),
    )
    .onRequest(
      'session/prompt',
      readably(async ({ params, signal }) => {
        const session = sessionOf(params);
        const cancel = () => session.cancel();
        signal.addEventListener('abort', cancel);
        try {
          return { stopReason: await session.prompt(params.prompt) };
        } finally {
          signal.removeEventListener('abort', cancel);
        }
      }),
    )
    .onNotification('session/cancel', ({ params }) => sessions.get(params.sessionId)?.cancel());
}

const MAX_BYTES = 32_000_000;

/** Serves an editor on stdio until it leaves or a signal comes, and then stops every run, resumably. */
export async function serve(start: Start, signal: AbortSignal): Promise<number> {
  const input = Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>;
  const stream = ndJsonStream(Writable.toWeb(takeStdout()), input, { maxMessageBytes: MAX_BYTES });
  if (process.stdin.isTTY)
    process.stderr.write('This is for an editor to start. It waits for messages on stdin; Ctrl-C ends it.\n');
  const sessions = new Map<string, Session>();
  const connection = agentFor(start, sessions).connect(stream);
  if (!signal.aborted) await Promise.race([connection.closed, once(signal, 'abort')]);

  await Promise.allSettled([...sessions.values()].map((session) => session[Symbol.asyncDispose]()));
  // The prompts that were stopped still have their answers to send.
  await nextTurn();
  connection.close();
  if (connection.signal.reason instanceof MessageTooLargeError)
    throw new HeddleError('invalid_input', `The editor sent a message of over ${formatBytes(MAX_BYTES)}. Attach less.`);
  return signal.aborted ? (EXIT_CODES.cancelled ?? 1) : 0;
}
