import { once } from 'node:events';
import { expect, test } from 'vitest';
import { decided, storeRuns } from '../support/journals.js';
import { call, hang, sse } from '../support/model-server.js';
import { gate, messagesOf, refusal, serve } from '../support/served.js';
import { world } from '../support/world.js';

const QUESTION = call('ask_user', { question: 'Which colour?', choices: ['red', 'blue'] });
const WRITE = call('write_file', { path: 'colour.txt', content: 'blue\n' });
const LIVE = /\.(delta|changed|discarded)$|^notice$/;

const stored = (events) => events.filter(({ type }) => !LIVE.test(type));
const types = (events) => events.map(({ type }) => type);

test('a run is started, streamed, answered, shown and reported', async () => {
  const w = await world({ script: [QUESTION, WRITE, 'It is blue.'] });
  const s = await serve(w);
  const begun = await s.post('/v1/runs', { goal: 'Pick a colour' });
  const { runId } = begun.body;
  expect(begun).toMatchObject({ status: 202, headers: { location: `/v1/runs/${runId}` } });
  const first = await s.events(runId);
  expect(first[0]).toEqual(begun.body);
  expect(first.at(-1)).toMatchObject({ stop: 'waiting', question: { choices: ['red', 'blue'] } });
  expect((await s.get('/v1/runs?limit=1')).body.runs).toMatchObject([{ id: runId, status: 'waiting' }]);
  expect(await s.post(`/v1/runs/${runId}/resume`)).toMatchObject({ status: 200, body: first.at(-1) });

  const resumed = await s.post(`/v1/runs/${runId}/resume`, { answer: '2' });
  expect(resumed).toMatchObject({ status: 202, body: { type: 'run.resumed', runId } });
  const second = await s.events(runId, `?after=${first.at(-1).seq}`);
  expect(second[0]).toEqual(resumed.body);
  expect(second.at(-1)).toMatchObject({ stop: 'answered', answer: 'It is blue.', files: ['colour.txt'] });
  expect(w.requests[1].results).toEqual(['blue']);

  expect((await s.get('/v1/runs/last')).body).toEqual((await w.cli(['runs', 'show', '--json'])).json);
  expect((await s.get(`/v1/runs/${runId.slice(0, 6)}/diff`)).body.patch).toContain('+blue');
  const report = await s.get(`/v1/runs/${runId}/report`);
  expect(report.headers['content-type']).toMatch(/^text\/html/);
  expect(report.body.trim()).toBe((await w.cli(['runs', 'report', '--out', '-'])).stdout.trim());
  expect(refusal(await s.post(`/v1/runs/${runId}/resume`, { answer: 'red' }))).toMatch(/^400 .*not waiting/);
  expect((await s.post(`/v1/runs/${runId}/cancel`)).body).toMatchObject({ kind: 'nothing' });
});

test('a run outlives the client that waited for it, and can be cancelled and resumed', async () => {
  const w = await world({ script: [hang, 'done'] });
  const s = await serve(w);
  const leaving = new AbortController();
  const headers = { authorization: `Bearer ${s.token}` };
  const waiting = fetch(`${s.url}/v1/runs?wait`, {
    method: 'POST',
    headers,
    body: '{"goal":"g"}',
    signal: leaving.signal,
  });
  await w.untilRequests(1);
  leaving.abort();
  await expect(waiting).rejects.toThrow();
  (await s.stream('last')).destroy();

  const { id, status } = (await s.get('/v1/runs/last')).body;
  expect(status).toBe('running');
  expect(refusal(await s.post(`/v1/runs/${id}/resume`))).toMatch(/^409 run_busy/);
  const events = s.events(id);
  expect((await s.post(`/v1/runs/${id}/cancel`)).body).toEqual({ cancelled: id });
  expect((await events).at(-1)).toMatchObject({
    stop: 'cancelled',
    cause: { message: expect.stringMatching(/cancel/) },
  });
  expect(await s.post(`/v1/runs/${id}/resume?wait=true`)).toMatchObject({ status: 200, body: { answer: 'done' } });
});

test('the stream is what the command line printed, wherever a client drops it', async () => {
  const w = await world({ script: [call('list_files', {}), QUESTION, WRITE, 'Blue, 😀\r\n\ndata: no'] });
  const printed = stored([...(await w.run()).events, ...(await w.resume('--answer', 'blue')).events]);
  const s = await serve(w);
  const messages = await Array.fromAsync(messagesOf(await s.stream('last')));
  expect(messages).toEqual(printed.map((event) => ({ id: String(event.seq), event })));

  const end = printed.at(-1).seq;
  for (let seq = 0; seq < end; seq++) {
    const rest = printed.filter((event) => event.seq > seq);
    // An EventSource keeps its first address, so the header must win.
    expect(await s.events('last', '?after=1', { 'last-event-id': seq })).toEqual(rest);
    expect(await s.events('last', `?after=${seq}`)).toEqual(rest);
  }
  expect((await s.stream('last', '', { 'last-event-id': end })).statusCode).toBe(204);
  expect(refusal(await s.get('/v1/runs/last/events', { 'last-event-id': 'x' }))).toMatch(/^400 .*whole number/);
  expect(refusal(await s.get('/v1/runs/ffffffffffff/events'))).toMatch(/^404 not_found/);
  expect((await s.open('HEAD', '/v1/runs/last/events')).statusCode).toBe(405);
  expect(s.output()).not.toMatch(/Error/);

  expect((await w.cli(['runs', 'events', '--json', '--after', '1'])).events).toEqual(printed.slice(1));
  expect(await w.cli(['runs', 'events'])).toMatchObject({ code: 0, stderr: expect.stringContaining('→ write_file') });
});

test.for(['', '?live'])(
  'a client that drops its stream%s after every event misses none and gets none twice, across an answer and a restart',
  async (query) => {
    const w = await world({ script: [call('list_files', {}), QUESTION, WRITE, hang, call('list_files', {}), 'done'] });
    let s = await serve(w);
    const { runId } = (await s.post('/v1/runs', { goal: 'g' })).body;
    const seen = [];
    async function readUntil(isEnough) {
      while (!seen.some(isEnough)) {
        const response = await s.stream(runId, query, { 'last-event-id': seen.at(-1)?.seq });
        expect(response.statusCode).toBe(200);
        for await (const { id, event } of messagesOf(response)) if (id && seen.push(event)) break;
      }
    }
    await readUntil(({ stop }) => stop === 'waiting');
    await s.post(`/v1/runs/${runId}/resume`, { answer: 'blue' });
    await readUntil(({ type, name }) => type === 'tool.finished' && name === 'write_file');
    await w.untilRequests(4);

    const open = await s.stream(runId, query, { 'last-event-id': seen.at(-1).seq });
    s.child.kill('SIGTERM');
    for await (const { id, event } of messagesOf(open)) if (id) seen.push(event);
    expect([(await s.done).code, seen.at(-1).stop]).toEqual([0, 'cancelled']);
    s = await serve(w);
    await s.post(`/v1/runs/${runId}/resume`);
    await readUntil(({ stop }) => stop === 'answered');

    expect(seen.flatMap(({ stop }) => stop ?? [])).toEqual(['waiting', 'cancelled', 'answered']);
    expect(seen).toEqual(await s.events(runId));
  },
);

test('live events come only on request, without ids, in the order that the command line shows', async () => {
  const held = gate({ text: 'Writing it.', ...WRITE });
  const w = await world({ script: (request) => (request.results.length === 0 ? held : 'All done.') });
  const s = await serve(w);
  const { runId } = (await s.post('/v1/runs', { goal: 'g' })).body;
  const [plain, live] = await Promise.all([s.stream(runId), s.stream(runId, '?live=true')]);
  held.open();
  const messages = await Array.fromAsync(messagesOf(live));
  const events = messages.map(({ event }) => event);
  expect(messages.filter(({ id }) => id)).toEqual(await Array.fromAsync(messagesOf(plain)));
  expect(events.flatMap(({ type, text }) => (type === 'text.delta' ? text : [])).join('')).toBe('Writing it.All done.');
  await w.cli(['runs', 'undo', runId]);
  expect(types(events)).toEqual(types((await w.run()).events));
});

test('a run that another process drives is followed, and so is its death', async () => {
  const held = gate(call('list_files', {}));
  const w = await world({ script: [held, hang], verify: false });
  const s = await serve(w);
  const other = w.spawn(['run', 'g']);
  await w.untilRequests(1);
  const stream = await s.stream('last');
  const follower = w.spawn(['runs', 'events', '--follow', '--json']);
  await expect.poll(follower.output, { timeout: 20_000 }).toContain('run.started');
  held.open();
  await w.untilRequests(2);
  other.child.kill('SIGKILL');
  const events = (await Array.fromAsync(messagesOf(stream))).map(({ event }) => event);
  expect(types(events)).toEqual(['run.started', 'step', 'tool.started', 'tool.finished']);
  expect((await follower.done).events).toEqual(events);
  expect((await s.stream('last', `?after=${events.at(-1).seq}`)).statusCode).toBe(204);
});

test('a reader that stalls loses live events, and no stored one', async () => {
  const piece = 'word '.repeat(20_000);
  const pieces = 300;
  const held = gate({
    text: 'done',
    raw(response, events) {
      const thought = { choices: [{ index: 0, delta: { reasoning_content: piece } }] };
      response.end(sse([...Array(pieces).fill(thought), ...events]));
    },
  });
  const w = await world({ script: [held] });
  const s = await serve(w);
  const { runId } = (await s.post('/v1/runs', { goal: 'g' })).body;
  const stalled = await s.stream(runId, '?live');
  held.open();
  const whole = await s.events(runId);
  const events = (await Array.fromAsync(messagesOf(stalled))).map(({ event }) => event);
  expect(stored(events)).toEqual(whole);
  expect(whole.at(-1).stop).toBe('answered');
  const deltas = events.filter(({ type }) => type === 'reasoning.delta').length;
  expect(deltas).toBeGreaterThan(0);
  expect(deltas).toBeLessThan(pieces / 2);
});

test('a journal far larger than a stream may hold unsent arrives whole', async () => {
  const w = await world();
  const steps = Array.from({ length: 40 }, (_, i) => decided('m', { type: 'text', text: `${i} `.repeat(100_000) }));
  await storeRuns(w, [steps]);
  const events = await (await serve(w)).events('last');
  expect(events.map(({ seq }) => seq)).toEqual(Array.from({ length: 41 }, (_, i) => i + 1));
});

test('an idle stream is kept alive, and a stop gives a waiting client its result', async () => {
  const w = await world({ script: [hang] });
  const s = await serve(w);
  const waiting = s.post('/v1/runs?wait', { goal: 'g' });
  await w.untilRequests(1);
  const stream = (await s.stream('last', '?after=1')).setEncoding('utf8');
  for (let text = ''; !text.endsWith('\n:\n\n'); ) text += (await once(stream, 'data'))[0];
  s.child.kill('SIGINT');
  expect(await waiting).toMatchObject({ status: 200, body: { stop: 'cancelled' } });
  expect((await s.done).code).toBe(0);
});
