import { once } from 'node:events';
import { createServer } from 'node:http';
import { offeredIn } from './offered.js';
import { CHARS_PER_TOKEN, first } from './protocols/shared.js';
import { PROTOCOLS } from './wire.js';

export const sse = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');

/** Most tests care for what a read says, and not for its line numbers. `numberedResults` has the results as they were sent. */
const unnumbered = (result) => (/^\d+\t/.test(result) ? result.replace(/^\d+\t/gm, '') : result);

export async function listen(handle) {
  const server = createServer(handle).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  return { server, close, url: `http://127.0.0.1:${server.address().port}` };
}

/** These hold for every protocol. Some vendors refuse less, but a conversation may move to any of them. */
const COMMON_RULES = [
  {
    name: 'call ids are distinct',
    check: ({ callIds }) => new Set(callIds).size !== callIds.length && 'two calls have one id',
  },
  {
    name: 'each call has one result, in order',
    check: ({ callIds, resultIds }) =>
      JSON.stringify(resultIds) !== JSON.stringify(callIds) && 'each call needs exactly one result',
  },
  {
    name: 'strings are well formed',
    check: ({ raw }) => /(?<!\\)\\ud[89a-f]/i.test(raw) && 'a string has a lone surrogate',
  },
];

function readRequest(protocol, { url, headers }, raw) {
  const sent = JSON.parse(raw);
  const { body = sent, model = body.model } = protocol.unwrap?.({ url, headers, body: sent }) ?? {};
  const seen = protocol.read(body);
  return {
    ...seen,
    declared: seen.tools,
    tools: offeredIn(seen),
    model,
    body,
    raw,
    url,
    headers,
    provider: protocol.provider,
    at: Date.now(),
    get units() {
      return protocol.units(body).map((unit) => JSON.stringify(unit));
    },
  };
}

const refusalOf = (protocol, request, memory) =>
  first([...protocol.rules, ...COMMON_RULES], ({ name, check }) => {
    const found = check(request, memory);
    return found && { rule: name, status: 400, ...(typeof found === 'string' ? { message: found } : found) };
  });

/** Ends a reply at the request's limit on output. Reasoning counts towards it, and comes first. */
function cutOff(reply, maxTokens) {
  let room = maxTokens * CHARS_PER_TOKEN;
  const take = (whole) => {
    const kept = whole?.slice(0, Math.max(0, room));
    room -= whole?.length ?? 0;
    return kept;
  };
  const reasoning = take(reply.reasoning);
  const text = take(reply.text);
  const calls = reply.calls.flatMap((call) => (room > 0 ? { ...call, args: take(call.args), isCut: room < 0 } : []));
  if (room >= 0 && calls.length === reply.calls.length) return reply;
  return { ...reply, reasoning, text, calls, finish: 'length', usage: { ...reply.usage, output: maxTokens } };
}

/** A scripted reply as the vendor would give it. A script that counts the input itself gets no simulated cache. */
function complete(protocol, scripted, request, index, memory) {
  const calls = (scripted.calls ?? []).map(({ id, name, args = {} }, i) => ({
    id: id ?? `call_${index}_${i}`,
    name,
    args: typeof args === 'string' ? args : JSON.stringify(args),
  }));
  const counted = { input: Math.ceil(request.raw.length / CHARS_PER_TOKEN), output: 10, ...scripted.usage };
  const whole = { ...scripted, reasoning: scripted.reasoning || undefined, calls, usage: counted };
  const reply = cutOff(whole, request.maxTokens ?? Number.POSITIVE_INFINITY);
  const { cached, ...added } = protocol.answer?.(reply, request, memory) ?? {};
  const usage = { ...(scripted.usage?.input === undefined && cached), ...reply.usage };
  return { ...reply, ...added, usage: { cost: protocol.cost?.(usage), ...usage } };
}

/**
 * A scripted model that speaks every protocol of `wire.js`, and refuses what its vendor would. The script is a list
 * of replies, whose last one repeats, or a function of the request. A reply is one of:
 *   { text, reasoning, signature, calls: [{ id, name, args }], finish: 'length' | 'filtered', usage }
 *   a string                     short for `{ text }`
 *   { status, headers, error }   an HTTP error, or with `body` in place of `error`, one of any shape
 *   { raw(response, events) }    does the answering itself
 *
 * `unscripted` sees each request first, with the last reply under the same system prompt, and may answer it.
 *
 * `requests` has those that reached the script, `others` those that `unscripted` answered, and `refused` the rest, each with its `rule`, `status` and `message`.
 * `allRequests` has all three: use it to show that something was never sent.
 * Of a request, `declared` are the tools that its protocol defines, `tools` those that the model can call now, and `units`
 * its parts in order, as JSON and without cache markers. Once it is answered it has the reply's `usage`, and the thinking blocks that were `dropped`.
 */
export async function startModel(script, { format = 'chat', unscripted } = {}) {
  const requests = [];
  const others = [];
  const allRequests = [];
  const lastReplies = new Map();
  const refused = [];
  const heads = [];
  const memory = { cache: new Map(), aliases: new Map() };
  const { url, close } = await listen(async (incoming, response) => {
    if (incoming.method === 'HEAD') return heads.push(incoming.headers) && response.end();
    const raw = Buffer.concat(await Array.fromAsync(incoming)).toString();
    const fail = (status, body, headers) =>
      response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
    const [path] = incoming.url.split('?');
    const protocol = [PROTOCOLS[format], ...Object.values(PROTOCOLS)].find(({ matches }) => matches(path));
    if (!protocol) return fail(404, { type: 'error', error: { message: `no route ${incoming.url}` } });

    const aside = protocol.aside?.(path, JSON.parse(raw || '{}'), memory);
    if (aside) return fail(...aside);

    const request = readRequest(protocol, incoming, raw);
    request.numberedResults = request.results;
    request.results &&= request.results.map(unnumbered);
    allRequests.push(request);
    const refusal = refusalOf(protocol, request, memory);
    if (refusal) {
      refused.push(Object.assign(request, refusal));
      return fail(refusal.status, protocol.errorBody(refusal, request));
    }
    const standard = unscripted?.(request, lastReplies.get(request.system));
    const index = standard ? `other${others.push(request)}` : requests.push(request) - 1;

    const step =
      standard ?? (await (Array.isArray(script) ? (script[index] ?? script.at(-1)) : script(request, index)));
    const scripted = typeof step === 'string' ? { text: step } : step;
    lastReplies.set(request.system, scripted);
    if (scripted.status) {
      const error = { type: 'error', code: scripted.status, status: 'ERROR', message: 'scripted', ...scripted.error };
      return fail(scripted.status, scripted.body ?? { type: 'error', error }, scripted.headers);
    }
    const reply = complete(protocol, scripted, request, index, memory);
    Object.assign(request, { usage: reply.usage, dropped: reply.dropped ?? [] });
    const events = protocol.events(reply);
    if (protocol.send && !reply.raw) return protocol.send(response, events);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    return reply.raw ? reply.raw(response, events) : response.end(sse(events));
  });
  return { url, close, requests, others, allRequests, refused, heads };
}

export const call = (name, args) => ({ calls: [{ name, args }] });

/** A reply that never comes. */
export const hang = { raw: (response) => response.flushHeaders() };
