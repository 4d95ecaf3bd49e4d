import { once } from 'node:events';
import { request } from 'node:http';
import { join } from 'node:path';
import { expect } from 'vitest';
import { built } from './build.js';
import { start } from './world.js';

const withPack = join(built('bundle'), 'test/support/cli-with-http-pack.js');

/** The messages of an event stream, each as `{ id, event }`. */
export async function* messagesOf(response) {
  let rest = '';
  for await (const text of response.setEncoding('utf8')) {
    const blocks = (rest + text).split('\n\n');
    rest = blocks.pop();
    for (const block of blocks) {
      const fields = Object.fromEntries(block.split('\n').map((line) => line.split(/: ?(.*)/s)));
      if (fields.data) yield { id: fields.id, event: JSON.parse(fields.data) };
    }
  }
}

/** `heddle serve` in a world, on a free port, with ways to call it. */
export async function serve(w, flags = [], { env, pack } = {}) {
  const args = ['serve', '--json', '--port', '0', ...flags];
  const server = pack
    ? start(process.execPath, [withPack, ...args], { cwd: w.workspace, env: { ...w.env, ...env } })
    : w.spawn(args, { env });
  await expect.poll(server.output, { timeout: 30_000, interval: 20 }).toMatch(/^\{.*\}\n/m);
  const printed = JSON.parse(/^\{.*\}$/m.exec(server.output())[0]);

  /** Gives the response as soon as it begins. A header that is undefined is left out. */
  async function open(method, path, { body, headers } = {}) {
    const all = Object.entries({ authorization: `Bearer ${printed.token}`, ...headers });
    const outgoing = request(printed.url + path, {
      method,
      agent: false,
      headers: Object.fromEntries(all.filter(([, value]) => value !== undefined)),
    });
    outgoing.end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
    return (await once(outgoing, 'response'))[0];
  }

  async function send(...given) {
    const response = await open(...given);
    const text = Buffer.concat(await Array.fromAsync(response)).toString();
    const isJson = response.headers['content-type']?.includes('json');
    return { status: response.statusCode, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  }

  const stream = (runId, query = '', headers = {}) => open('GET', `/v1/runs/${runId}/events${query}`, { headers });
  return {
    ...server,
    ...printed,
    open,
    send,
    stream,
    get: (path, headers) => send('GET', path, { headers }),
    post: (path, body, headers) => send('POST', path, { body, headers }),
    events: async (...given) => (await Array.fromAsync(messagesOf(await stream(...given)))).map(({ event }) => event),
  };
}

/** A failure as its status and code, and its reason. */
export const refusal = ({ status, body }) => `${status} ${body.code}: ${body.reason}`;

/** A reply that the test lets go. */
export function gate(reply) {
  const { promise, resolve } = Promise.withResolvers();
  return Object.assign(promise, { open: () => resolve(reply) });
}
