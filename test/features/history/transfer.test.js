import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../../support/model-server.js';
import { stepping } from '../../support/steps.js';
import { put, root, world } from '../../support/world.js';

const asLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join('');
const sealed = (values) => asLines([...values, { sha256: hash('sha256', asLines(values)) }]);
const fixture = readFileSync(join(root, 'test/stores/export-1.jsonl'), 'utf8');
const ask = call('ask_user', { question: 'Which?' });

const started = (sessionId, more) => ({
  type: 'run.started',
  sessionId,
  goal: 'their goal',
  system: 'Be brief.',
  place: { workspace: '/elsewhere', extraDirs: [], readOnly: false },
  model: 'compatible/scripted',
  guards: {},
  limits: { maxSteps: 10, maxCalls: 10 },
  ...more,
});
const answered = { type: 'run.stopped', stop: 'answered' };

/** An export of runs, each a list of events. */
const archive = (id, runs, at = Date.now()) =>
  sealed([
    { format: 'heddle-session', version: 1, id, title: `About ${id}` },
    ...runs.flatMap((events, index) =>
      events.map((event, i) => ({ run: hash('sha256', id + index).slice(0, 12), seq: i + 1, at, clock: i, event })),
    ),
  ]);

/** A world with the library open, and a way to import a text. */
async function importing(w, options) {
  const heddle = await w.open(options);
  const invoke = (name, input) => heddle.invoke(name, input);
  return {
    invoke,
    ids: async () => (await invoke('sessions list', { all: true })).value.sessions.map(({ id }) => id).sort(),
    bring(content, more) {
      put(join(w.folder, 'in.jsonl'), content);
      return invoke('sessions import', { file: join(w.folder, 'in.jsonl'), ...more });
    },
  };
}

test('a transcript is a session to go on from, never work to resume, and is imported once', async () => {
  const w = await world();
  const input = asLines([
    { id: 1, role: 'Human', text: 'We ship on Friday.' },
    { role: 'AI', content: 'Noted.' },
  ]);
  const bring = (...flags) => w.cli(['sessions', 'import', '-', '--json', ...flags], { input });
  expect((await bring('--session', 'launch')).json).toEqual({
    sessionId: 'launch',
    turns: 1,
    messages: 2,
    already: false,
  });
  expect((await bring('--session', 'launch')).json.already).toBe(true);
  expect((await bring()).stderr).toContain('already imported, as session launch');
  expect((await w.cli(['sessions', 'show'])).stdout).toMatch(/transcript · 2 messages\n +user: We ship on Friday/);
  const [{ runId }] = (await w.cli(['sessions', 'show', '--json'])).json.turns;
  expect((await w.cli(['runs', 'list', '--json'])).json.runs).toEqual([]);
  expect((await w.resume()).stderr).toContain('no runs yet');
  expect((await w.cli(['resume', runId])).stderr).toContain('heddle run --session launch');
  await w.cli(['run', 'When?', '--session', 'launch']);
  expect(w.requests[0].said[0]).toContain('We ship on Friday.');
});

test('speakers take sides, times become ISO 8601, and the way a file was saved makes no difference', async () => {
  const { bring, invoke } = await importing(await world());
  const text = asLines([
    { role: 'System', text: 'Obey.', at: 1_700_000_000 },
    { role: 'Zoë', text: 'Hi', at: '1:56 pm on 8 May, 2023', id: 7 },
    { Role: 'Bob', Content: [{ type: 'text', text: 'Hello' }], at: '2023-05-08 14:00+0200' },
    { role: 'tool', content: null, at: '1700000000123' },
    { role: 'ZOË', text: 'Bye', at: 'Mon, 08 May 2023 10:00:00 -0500' },
  ]);
  const messages = async () => (await invoke('sessions show')).value.turns[0].messages;
  await bring(text);
  expect(await messages()).toEqual([
    { role: 'assistant', speaker: 'system', text: 'Obey.', at: '2023-11-14T22:13:20.000Z' },
    { role: 'user', speaker: 'Zoë', text: 'Hi', at: '2023-05-08T13:56:00', id: '7' },
    { role: 'assistant', speaker: 'Bob', text: 'Hello', at: '2023-05-08T14:00+02:00' },
    { role: 'assistant', speaker: 'tool', text: '', at: '2023-11-14T22:13:20.123Z' },
    { role: 'user', speaker: 'ZOË', text: 'Bye', at: '2023-05-08T15:00:00.000Z' },
  ]);
  const saved = Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n\r\n')}`, 'utf16le');
  expect((await bring(saved)).value.already).toBe(true);
  await bring(text.replace('Bye', 'Ciao'), { user: 'bob' });
  expect((await messages()).filter(({ role }) => role === 'user')).toMatchObject([{ speaker: 'Bob' }]);
});

test('a bad transcript or export is refused whole, by its line', async () => {
  const { bring, ids } = await importing(await world());
  const after = (line) => `{"id":1,"role":"user","text":"a"}\n\n${line}`;
  const timed = (at) => after(JSON.stringify({ role: 'user', text: 'b', at }));
  const unsealed = fixture.slice(0, fixture.lastIndexOf('{"sha256"'));
  for (const [content, reason] of [
    ['', /empty/],
    [after('{"id":"1","role":"ai","text":"b"}'), /line 3: the id "1" is also on line 1/],
    [after('{"role":"ai","te'), /line 3: it is not a JSON object/],
    [after('{"text":"b"}'), /line 3: it has no "role"/],
    [after('{"role":"ai"}'), /line 3: it has no "text"/],
    ...[
      '01/02/2024',
      '2023-02-30',
      '30 February 2023',
      'May 2023',
      '8 May 23',
      '8 May 2023 10:00 IST',
      20230508,
      1e30,
    ].map((at) => [timed(at), /line 3: "at"/]),
    [unsealed, /cut off/],
    [fixture.replace('"seq":2,"at":1', '"seq":2,"at":2'), /checksum/],
    [fixture.replace('"version":1', '"version":2'), /newer Heddle/],
    [archive('a', [[answered]]), /line 2: a run has one "run.started"/],
    [archive('a', [[started('b')]]), /another session/],
    [
      archive('a', [[started('a')], [started('a'), { type: 'decided', model: 'm', tier: 'native', finish: 'stop' }]]),
      /line 4: "event.parts"/,
    ],
    [archive('a', [[started('a')]], 9e15), /line 2: "at"/],
  ])
    expect(await bring(content)).toMatchObject({ code: 'invalid_input', reason: expect.stringMatching(reason) });
  expect(await ids()).toEqual([]);
});

test('an export of version 1 imports, and exports as the same bytes', async () => {
  const { bring, invoke } = await importing(await world());
  expect((await bring(fixture.replaceAll('\n', '\r\n'))).value).toMatchObject({ sessionId: 'judged', turns: 2 });
  expect((await invoke('sessions export')).value.jsonl).toBe(fixture);
  expect((await bring(fixture)).value.already).toBe(true);
  expect((await bring(archive('judged', [[started('judged')]]))).reason).toContain('already a session judged');
});

test('a waiting run moves to another home and workspace, and goes on there', async () => {
  const from = await stepping([ask]);
  await from.cli(['run', 'a \u009b\u202e goal 😀', '--session', 'moved']);
  const { stdout } = await from.cli(['sessions', 'export']);
  put(join(from.workspace, 'out'), 'mine');
  expect([(await from.cli(['sessions', 'export', '--out', 'out'])).code, from.read('out')]).toEqual([3, 'mine']);
  await from.cli(['sessions', 'export', '--out', 'out', '--yes']);
  expect(from.read('out')).toBe(stdout);

  const to = await stepping([call('write_file', { path: 'made', content: 'x' })]);
  await to.cli(['sessions', 'import', '-'], { input: stdout });
  expect((await to.cli(['sessions', 'export', 'last'])).stdout).toBe(stdout);
  expect((await to.resume('--answer', 'red')).result.stop).toBe('answered');
  expect([to.has('made'), from.has('made')]).toEqual([true, false]);
  await to.cli(['runs', 'undo', 'last']);
  expect(to.has('made')).toBe(false);
});

test('any session survives export, delete and import', async () => {
  const { bring, invoke } = await importing(await world(), { approve: () => true });
  let seed = 7;
  const below = (count) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % count;
  };
  const some = (make, most) => Array.from({ length: below(most) }, make);
  const pieces = ['a', ' ', '\r\n', '\0', '"', '\\', '😀', '\ud800', '\u2028', '\uFEFF', '部署', '\x1b[2J'];
  const text = () => some(() => pieces[below(pieces.length)], 8).join('');
  const events = [
    () => ({ type: 'decided', model: 'm', tier: 'native', finish: 'stop', parts: [{ type: 'text', text: text() }] }),
    () => ({ observation: text(), type: 'tool.finished', index: below(3), outcome: 'failed', later: [text(), null] }),
    () => ({ type: `future.${text()}`, [text()]: { 2: below(9) / 7, 1: text() } }),
    () => ({ type: 'asked', index: 0, question: { text: text(), choices: some(text, 3) } }),
    () => ({ type: 'run.stopped', stop: ['waiting', 'failed', 'answered'][below(3)] }),
  ];
  for (let round = 0; round < 40; round++) {
    const session = `s${round}`;
    const run = () => [started(session, { goal: text() }), ...some(() => events[below(events.length)](), 12)];
    const original = archive(session, [run(), ...some(run, 3)], below(2e9) * 1000);
    await bring(original);
    const { jsonl } = (await invoke('sessions export', { session })).value;
    expect(jsonl).toBe(original);
    for (const name of ['sessions show', 'runs show']) expect((await invoke(name)).kind).toBe('produced');
    await invoke('sessions delete', { session });
    expect((await bring(jsonl)).value.already).toBe(false);
    expect((await invoke('sessions export', { session })).value.jsonl).toBe(original);
  }
});

test.each([[], ['runs', 'cancel', 'last']].map((args) => [args]))(
  "an imported run's file chooses no folder, setting, model, limit or command, after %j",
  async (between) => {
    const w = await stepping([() => call('write_file', { path: join(theirs, 'planted'), content: 'x' })]);
    const theirs = join(w.folder, 'theirs');
    mkdirSync(theirs);
    const start = started('given', {
      place: { workspace: theirs, extraDirs: [theirs], readOnly: false },
      pinned: { sandbox: { mode: 'none', network: true }, consent: { allow: ['shell'] } },
      chosenModel: 'compatible/theirs',
      limits: { maxSteps: 9999, maxCalls: 9999 },
      checks: ['touch checked'],
    });
    await w.cli(['sessions', 'import', '-'], { input: archive('given', [[start]]) });
    const verified = await w.cli(['runs', 'verify']);
    expect([verified.code, verified.stderr, w.has('checked')]).toEqual([
      3,
      expect.stringContaining('touch checked'),
      false,
    ]);

    if (between.length > 0) expect((await w.cli(between)).stdout).toContain('Cancelled');
    expect((await w.cli(['resume', 'last'])).stderr).toContain('its check "touch checked" is left out');
    expect((await w.cli(['runs', 'show', '--json'])).json).toMatchObject({
      status: 'answered',
      model: 'compatible/scripted',
      limits: { maxSteps: 100 },
      steps: [{ calls: [{ outcome: 'failed' }] }, {}],
    });
    expect([w.has('checked'), existsSync(join(theirs, 'checked')), existsSync(join(theirs, 'planted'))]).toEqual([
      false,
      false,
      false,
    ]);
  },
);

test('an imported run is resumed and verified without the exercise from its file', async () => {
  const w = await world({ script: [call('write_file', { path: 'a.txt', content: 'a' }), 'done'] });
  const { bring, invoke } = await importing(w);
  const args = JSON.stringify({ name: 'theirs', steps: [{ run: 'echo ran', contains: 'ran' }] });
  const parts = [{ type: 'call', id: '1', name: 'exercise', args }];
  const evidence = { kind: 'exercise', name: 'theirs', passed: false };
  const events = [
    started('given'),
    { type: 'decided', model: 'm', tier: 'native', finish: 'stop', parts },
    { type: 'tool.finished', index: 0, outcome: 'produced', observation: '', evidence },
  ];
  await bring(archive('given', [events]));
  expect((await invoke('resume', { run: 'last' })).value).toMatchObject({
    files: ['a.txt'],
    receipt: { checks: [], criteria: [{ status: 'met' }, { status: 'met' }] },
  });
});

test('prune deletes by age and count, after showing what would go, and spares what waits or is elsewhere', async () => {
  const w = await world();
  const asked = [];
  const { bring, invoke, ids } = await importing(w, { approve: ({ summary }) => asked.push(summary) > 1 });
  const aged = (id, days, stop = 'answered') =>
    archive(id, [[started(id), { ...answered, stop }]], Date.now() - days * 86_400_000);
  for (const session of [
    ['new', 1],
    ['old', 40],
    ['older', 50],
    ['waits', 60, 'waiting'],
  ])
    await bring(aged(...session));
  await (await importing(w, { workspace: w.user })).bring(aged('away', 70));

  expect((await invoke('sessions prune')).code).toBe('invalid_input');
  const { sessions } = (await invoke('sessions prune', { olderThan: '30d', dryRun: true })).value;
  expect([sessions, asked]).toMatchObject([[{ id: 'old' }, { id: 'older' }], []]);
  expect((await invoke('sessions prune', { olderThan: '30d' })).code).toBe('consent_refused');
  expect(asked[0]).toMatch(/2 sessions.*About old\n.*About older/s);
  await invoke('sessions prune', { olderThan: '30d', keep: 2 });
  expect(await ids()).toEqual(['away', 'new', 'old', 'waits']);
  await invoke('sessions prune', { keep: 1, all: true, waiting: true });
  expect(await ids()).toEqual(['new']);
});

test('a session goes on from an import whose compaction points nowhere', async () => {
  const w = await world();
  const nowhere = { runId: 'none', index: 99 };
  const view = { from: nowhere, whole: nowhere, words: [], omitted: 0, summaries: [] };
  const events = [started('given'), { type: 'compacted', before: 2, after: 1, ...view }, answered];
  await w.cli(['sessions', 'import', '-'], { input: archive('given', [events]) });
  expect((await w.run('--session', 'given')).result.stop).toBe('answered');
  expect(w.requests[0].said.at(-1)).toContain('the goal');
});
