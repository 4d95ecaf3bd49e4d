import { once } from 'node:events';
import { createServer } from 'node:http';
import { FORMATS } from './wire.js';

export const sse = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');

export async function listen(handle) {
  const server = createServer(handle).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  return { server, close, url: `http://127.0.0.1:${server.address().port}` };
}

/** What a vendor would refuse about a request, if anything. */
function complaintAbout({ callIds, results }, raw) {
  if (new Set(callIds).size !== callIds.length) return 'two calls have one id';
  if (JSON.stringify(results.map(({ id }) => id)) !== JSON.stringify(callIds))
    return 'each call needs exactly one result';
  return /(?<!\\)\\ud[89a-f]/i.test(raw) ? 'a string has a lone surrogate' : undefined;
}

/**
 * A scripted model that speaks every provider's protocol. The script is a list of replies, whose last one
 * repeats, or a function of the request. Beside the replies of `wire.js` (a string is short for `{ text }`):
 *   { status, headers, error }   an HTTP error
 *   { raw(response, events) }    does the answering itself
 */
export async function startModel(script) {
  const requests = [];
  const heads = [];
  const { url, close } = await listen(async (incoming, response) => {
    if (incoming.method === 'HEAD') return heads.push(incoming.headers) && response.end();
    const raw = Buffer.concat(await Array.fromAsync(incoming)).toString();
    const format = Object.values(FORMATS).find(({ matches }) => matches(incoming.url));
    const refuse = (status, error, headers) =>
      response
        .writeHead(status, { 'content-type': 'application/json', ...headers })
        .end(JSON.stringify({ type: 'error', error }));
    if (!format) return refuse(404, { message: `no route ${incoming.url}` });

    const body = JSON.parse(raw);
    const seen = format.read(body);
    const complaint = complaintAbout(seen, raw);
    if (complaint)
      return refuse(400, { type: 'invalid_request_error', code: 400, status: 'INVALID', message: complaint });
    const results = seen.results.map(({ text }) => text);
    const request = {
      ...seen,
      results,
      body,
      raw,
      url: incoming.url,
      headers: incoming.headers,
      provider: format.provider,
      at: Date.now(),
    };
    const index = requests.push(request) - 1;

    const scripted = await (Array.isArray(script) ? (script[index] ?? script.at(-1)) : script(request, index));
    const reply = typeof scripted === 'string' ? { text: scripted } : scripted;
    if (reply.status)
      return refuse(
        reply.status,
        { type: 'error', code: reply.status, status: 'ERROR', message: 'scripted', ...reply.error },
        reply.headers,
      );
    const calls = (reply.calls ?? []).map(({ id, name, args = {} }, i) => ({
      id: id ?? `call_${index}_${i}`,
      name,
      args: typeof args === 'string' ? args : JSON.stringify(args),
    }));
    const events = format.events({
      ...reply,
      calls,
      usage: { input: Math.ceil(raw.length / 4), output: 10, ...reply.usage },
    });
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    return reply.raw ? reply.raw(response, events) : response.end(sse(events));
  });
  return { url, close, requests, heads };
}

export const call = (name, args) => ({ calls: [{ name, args }] });

/** A reply that never comes. */
export const hang = { raw: (response) => response.flushHeaders() };
