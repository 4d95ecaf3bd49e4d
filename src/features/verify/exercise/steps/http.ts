import { validateHeaderName, validateHeaderValue } from 'node:http';
import { HeddleError } from 'heddle/pack';
import { messageOf } from '../../../../lib/errors.ts';
import { parseJson } from '../../../../lib/json.ts';
import { quote, StepFailure, TEXT_FIELDS, unmetJson, unmetStatus, unmetText } from '../expectations.ts';
import { type Harness, MAX_BYTES } from '../harness.ts';
import type { Step } from '../input.ts';
import type { StepKind } from './step-kind.ts';

const PROBE_MS = 50;
/** A server's complaint may arrive just after the response that it explains. */
const LOG_MS = 150;

async function isListening({ runner }: Harness, port: number): Promise<boolean> {
  try {
    (await runner.connect(port)).destroy();
    return true;
  } catch (error) {
    if (error instanceof HeddleError && ['not_listening', 'ECONNREFUSED'].includes(error.code)) return false;
    throw error;
  }
}

export const serve: StepKind = {
  actions: ['serve'],
  fields: ['port'],
  seconds: 30,
  check({ port }) {
    if (!port) throw new Error('"serve" needs the "port" that the server will listen on.');
  },
  canFail: () => false,
  describe: ({ serve, port }) => `serve ${serve} on port ${port}`,
  async perform({ serve = '', port = 0 }, harness, seconds) {
    // Serving on a port again is a restart.
    await harness.servers.get(port)?.process.kill();
    harness.servers.delete(port);
    if (await isListening(harness, port)) {
      throw new StepFailure(
        `Something else already listens on port ${port}, and would answer in place of this server. Use another port, or to use that server, leave out "serve" and give the next step its "port".`,
      );
    }
    const server = await harness.start(serve, { env: { PORT: String(port) } });
    harness.servers.set(port, server);
    const inTime = await harness.until(
      seconds,
      () => server.exitCode !== undefined || isListening(harness, port),
      PROBE_MS,
    );
    const seen = { "The server's output": server.output };
    if (server.exitCode !== undefined)
      throw new StepFailure(`Expected it to keep running, but it ended with exit code ${server.exitCode}.`, seen);
    if (!inTime) throw new StepFailure(`Expected it to listen on port ${port} within ${seconds} s.`, seen);
  },
};

export const NO_SERVER = 'needs an earlier "serve" step, or the "port" of a running server.';

export const isServed = (step: Step, earlier: readonly Step[]): boolean => [...earlier, step].some(({ port }) => port);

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

async function exchange(step: Step, port: number, harness: Harness, seconds: number): Promise<Response> {
  const socket = await harness.connect(port);
  const { signal: cancelled } = harness.limits(seconds);
  const late = AbortSignal.timeout(Math.ceil(seconds * 1000));
  try {
    const path = step.request?.toWellFormed().replace(/[^!-~]+/g, encodeURIComponent) ?? '/';
    const response = await harness.http.fetchOver(socket, path, {
      method: methodOf(step),
      headers: { host: `localhost:${port}`, ...headersOf(step) },
      body: step.body,
      maxBytes: MAX_BYTES,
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

export const request: StepKind = {
  actions: ['request'],
  fields: ['port', 'method', 'headers', 'body', 'status', 'json', ...TEXT_FIELDS],
  seconds: 10,
  check(step, earlier) {
    if (!isServed(step, earlier)) throw new Error(`a request ${NO_SERVER}`);
    if (!step.request?.startsWith('/'))
      throw new Error('"request" must be a path, such as "/items?page=2". The method goes in "method".');
    if (!/^[A-Z-]+$/.test(methodOf(step))) throw new Error('"method" must be one word, such as POST.');
    headersOf(step);
    if (step.json !== undefined && [undefined, '{}'].includes(JSON.stringify(parseJson(step.json))))
      throw new Error('"json" must be JSON with something in it, such as {"count": 2}.');
  },
  canFail: () => true,
  describe: (step) => `${methodOf(step)} ${step.request}`,
  async perform(step, harness, seconds) {
    const port = step.port ?? harness.port;
    const server = harness.servers.get(port);
    const fail = async (message: string, seen?: StepFailure['seen']) => {
      await harness.pause(LOG_MS);
      const ended = server?.exitCode === undefined ? '' : ` The server ended with exit code ${server.exitCode}.`;
      return new StepFailure(message + ended, { ...seen, "The server's output": server?.output ?? '' });
    };
    // Whatever has its port now is not the server under test.
    if (server?.exitCode !== undefined) throw await fail('Expected a response.');
    const response = await exchange(step, port, harness, seconds).catch(async (error) => {
      throw await fail(`Expected a whole response: ${messageOf(error).replace(/\.$/, '')}.`);
    });
    const unmet = unmetResponse(step, response);
    if (unmet) throw await fail(unmet, { 'The body': response.body });
  },
};
