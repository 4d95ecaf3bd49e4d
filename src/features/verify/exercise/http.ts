import { validateHeaderName, validateHeaderValue } from 'node:http';
import { HeddleError } from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { parseJson } from '../../../lib/json.ts';
import { quote, TEXT_FIELDS, unmetJson, unmetStatus, unmetText } from './expect.ts';
import type { Step } from './input.ts';
import { type Kind, Unmet } from './kind.ts';
import { MAX_BYTES, type Stage } from './stage.ts';

const PROBE_MS = 50;
/** A server's complaint may arrive just after the response that it explains. */
const LOG_MS = 150;

async function isListening({ runner }: Stage, port: number): Promise<boolean> {
  try {
    (await runner.connect(port)).destroy();
    return true;
  } catch (error) {
    if (error instanceof HeddleError && ['not_listening', 'ECONNREFUSED'].includes(error.code)) return false;
    throw error;
  }
}

export const serve: Kind = {
  actions: ['serve'],
  fields: ['port'],
  seconds: 30,
  check({ port }) {
    if (!port) throw new Error('"serve" needs the "port" that the server will listen on.');
  },
  canFail: () => false,
  describe: ({ serve, port }) => `serve ${serve} on port ${port}`,
  async perform({ serve = '', port = 0 }, stage, seconds) {
    // Serving on a port again is a restart.
    await stage.servers.get(port)?.process.kill();
    stage.servers.delete(port);
    if (await isListening(stage, port)) {
      throw new Unmet(
        `Something else already listens on port ${port}, and would answer in place of this server. Stop it, or use another port.`,
      );
    }
    const server = await stage.start(serve, { env: { PORT: String(port) } });
    stage.servers.set(port, server);
    const inTime = await stage.until(
      seconds,
      () => server.exitCode !== undefined || isListening(stage, port),
      PROBE_MS,
    );
    const seen = { "The server's output": server.output };
    if (server.exitCode !== undefined)
      throw new Unmet(`Expected it to keep running, but it ended with exit code ${server.exitCode}.`, seen);
    if (!inTime) throw new Unmet(`Expected it to listen on port ${port} within ${seconds} s.`, seen);
  },
};

const methodOf = ({ method, body }: Step) => method?.toUpperCase() || (body ? 'POST' : 'GET');

function headersOf({ headers = [], body }: Step): Record<string, string> {
  const given = headers.map((line) => {
    const [, name, value] = /^([^:]+):(.*)$/s.exec(line) ?? [];
    if (!name || value === undefined) throw new Error(`the header ${quote(line)} must read "Name: value".`);
    validateHeaderName(name);
    validateHeaderValue(name, value);
    return [name.toLowerCase(), value.trim()];
  });
  return {
    ...(body && parseJson(body) !== undefined && { 'content-type': 'application/json' }),
    ...Object.fromEntries(given),
  };
}

interface Response {
  readonly status: number;
  readonly body: string;
}

async function exchange(step: Step, port: number, stage: Stage, seconds: number): Promise<Response> {
  const socket = await stage.runner.connect(port);
  const { signal: cancelled } = stage.limits(seconds);
  const late = AbortSignal.timeout(Math.ceil(seconds * 1000));
  try {
    const path = step.request?.toWellFormed().replace(/[^!-~]+/g, encodeURIComponent) ?? '/';
    const response = await stage.http.fetchOver(socket, path, {
      method: methodOf(step),
      headers: { host: `localhost:${port}`, ...headersOf(step) },
      body: step.body,
      mostBytes: MAX_BYTES,
      signal: AbortSignal.any([cancelled, late]),
    });
    return { status: response.status, body: await response.text() };
  } catch (error) {
    throw late.aborted ? new Error(`it did not come within ${seconds} s`) : error;
  } finally {
    socket.destroy();
  }
}

function unmetResponse(step: Step, { status, body }: Response): string | undefined {
  const unmet = unmetStatus(step, status) ?? unmetText(step, 'the body', body);
  if (unmet || step.json === undefined) return unmet;
  const actual = parseJson(body);
  return actual === undefined ? 'Expected the body to be JSON.' : unmetJson(parseJson(step.json), actual);
}

export const request: Kind = {
  actions: ['request'],
  fields: ['port', 'method', 'headers', 'body', 'status', 'json', ...TEXT_FIELDS],
  seconds: 10,
  check(step, earlier) {
    if (!earlier.some(({ serve, port }) => serve && port === (step.port ?? port)))
      throw new Error(`a request needs an earlier "serve" step${step.port ? ` on port ${step.port}` : ''}.`);
    if (!step.request?.startsWith('/'))
      throw new Error('"request" must be a path, such as "/items?page=2". The method goes in "method".');
    if (!/^[A-Z-]+$/.test(methodOf(step))) throw new Error('"method" must be one word, such as POST.');
    headersOf(step);
    if (step.json !== undefined && [undefined, '{}'].includes(JSON.stringify(parseJson(step.json))))
      throw new Error('"json" must be JSON with something in it, such as {"count": 2}.');
  },
  canFail: () => true,
  describe: (step) => `${methodOf(step)} ${step.request}`,
  async perform(step, stage, seconds) {
    const port = step.port ?? [...stage.servers.keys()].at(-1) ?? 0;
    const server = stage.servers.get(port);
    const fail = async (message: string, seen?: Unmet['seen']) => {
      await stage.pause(LOG_MS);
      const ended = server?.exitCode === undefined ? '' : ` The server ended with exit code ${server.exitCode}.`;
      return new Unmet(message + ended, { ...seen, "The server's output": server?.output ?? '' });
    };
    // Whatever has its port now is not the server under test.
    if (server?.exitCode !== undefined) throw await fail('Expected a response.');
    const response = await exchange(step, port, stage, seconds).catch(async (error) => {
      throw await fail(`Expected a whole response: ${messageOf(error).replace(/\.$/, '')}.`);
    });
    const unmet = unmetResponse(step, response);
    if (unmet) throw await fail(unmet, { 'The body': response.body });
  },
};
