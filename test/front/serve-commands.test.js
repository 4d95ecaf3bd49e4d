import { expect, test } from 'vitest';
import * as z from 'zod';
import { call } from '../support/model-server.js';
import { refusal, serve } from '../support/served.js';
import { world } from '../support/world.js';

const TREE = { name: 'a', children: [{ name: 'b', children: [{ name: 'c' }] }] };

test("a pack's commands are routes that give their outcomes, unless they need consent", async () => {
  const w = await world({ script: [call('shred', {}), 'done'] });
  const s = await serve(w, ['--yes'], { pack: true });
  const invoke = (name, input) => s.post(`/v1/commands/${name}`, input);
  expect(await invoke('tree_count', { tree: TREE })).toMatchObject({
    status: 200,
    body: { kind: 'produced', value: 3 },
  });
  expect(await invoke('find_none')).toMatchObject({ status: 200, body: { kind: 'nothing', reason: 'There is none.' } });
  expect(await invoke('sulk')).toMatchObject({
    status: 422,
    body: { kind: 'failed', code: 'sulking', reason: 'Not today.' },
  });
  expect(refusal(await invoke('explode'))).toBe('500 error: the boiler burst');
  expect(refusal(await invoke('tree_count', { tree: {} }))).toMatch(/^400 .*tree.name/);
  expect(refusal(await invoke('stmp'))).toMatch(/^404 unknown_command: .*"stamp"/);
  for (const name of ['trust', 'shell', 'runs_undo', 'sessions_export'])
    expect(refusal(await invoke(name))).toMatch(/^403 .*not offered/);
  expect(refusal(await invoke('relay', { name: 'runs report', input: { out: 'x.html' } }))).toMatch(/^403 .*"out"/);

  expect(refusal(await invoke('shred'))).toMatch(/^403 consent_required/);
  await s.post('/v1/runs?wait', { goal: 'g' });
  expect(w.requests[1].results[0]).toMatch(/consent/);
  expect(refusal(await s.post('/v1/runs', { goal: 'g', check: ['git push'] }))).toMatch(/^403 vetoed: .*no pushing/);
  await invoke('stamp');
  expect([w.has('stamped'), w.has('shredded')]).toEqual([true, false]);
});

test('the built-in commands for documents, memory and code have routes', async () => {
  const w = await world({
    script: [
      'done',
      JSON.stringify({ statements: [{ passage: 'P1', quote: 'serviced in May', statement: 'Each May.' }] }),
    ],
    env: { HEDDLE_EMBEDDER: 'none' },
    files: { 'notes.md': 'The boiler is serviced in May.', 'a.js': 'function heat() {}' },
  });
  expect((await w.cli(['index', 'notes.md'])).code).toBe(0);
  const s = await serve(w);
  const value = async (name, input) => JSON.stringify((await s.post(`/v1/commands/${name}`, input)).body.value);
  await s.post('/v1/runs?wait', { goal: 'Remember the radiator' });
  expect(await value('search', { query: 'boiler' })).toContain('in May');
  expect(await value('recall', { query: 'radiator' })).toContain('Remember the radiator');
  expect(await value('code_map', { find: 'outline', path: 'a.js' })).toContain('heat');
  expect(await value('ask', { question: 'When is the boiler serviced?' })).toContain('Each May');
});

test('the OpenAPI document has every route, and its schemas resolve and fit what is sent', async () => {
  const w = await world({ script: [call('ask_user', { question: 'Which?' })] });
  const s = await serve(w, [], { pack: true });
  const { body: document } = await s.get('/v1/openapi.json');
  const { paths, components } = document;
  expect(document.openapi).toBe('3.1.0');
  expect(
    Object.keys(paths)
      .filter((path) => !path.includes('/commands/'))
      .sort(),
  ).toEqual([
    '/v1/openapi.json',
    '/v1/runs',
    ...['', '/cancel', '/diff', '/events', '/report', '/resume'].map((end) => `/v1/runs/{run}${end}`),
  ]);
  expect(Object.keys(paths).filter((path) => /tree|shred|shell/.test(path))).toEqual(['/v1/commands/tree_count']);
  const ids = Object.values(paths).flatMap((methods) => Object.values(methods).map(({ operationId }) => operationId));
  expect(new Set(ids).size).toBe(ids.length);

  const follow = (ref) =>
    ref
      .split('/')
      .slice(1)
      .reduce((node, key) => node?.[key], document);
  const refs = Array.from(JSON.stringify(document).matchAll(/"\$ref":"(.*?)"/g), ([, ref]) => ref);
  expect(refs.filter((ref) => !follow(ref))).toEqual([]);
  const tree = follow(components.schemas['tree_count.input'].properties.tree.$ref);
  expect(follow(tree.properties.children.items.$ref)).toBe(tree);

  const names = Object.keys(components.schemas['run.input'].properties);
  expect(names.filter((name) => /^(goal|workspace|addDir|sandbox.*|allow|trust)$/.test(name))).toEqual(['goal']);
  const parameters = (path) => paths[path].get.parameters.map(({ name }) => name);
  expect(parameters('/v1/runs/{run}/events')).toEqual(['run', 'after', 'live', 'Last-Event-ID']);
  expect(parameters('/v1/runs/{run}/report')).toEqual(['run']);

  for (const [shape, query, body] of [
    ['Begun', '', { goal: 'g' }],
    ['Result', '?wait', { goal: 'g' }],
    ['Failed', '', {}],
  ]) {
    const schema = components.schemas[shape];
    const sent = (await s.post(`/v1/runs${query}`, body)).body;
    expect(z.fromJSONSchema(schema).safeParse(sent).error).toBeUndefined();
    expect(Object.keys(schema.properties)).toEqual(expect.arrayContaining(Object.keys(sent)));
  }
});
