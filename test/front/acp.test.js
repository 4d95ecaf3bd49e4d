import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, onTestFinished, test } from 'vitest';
import { choose, editorOn, never } from '../support/editor.js';
import { call, hang, listen, sse } from '../support/model-server.js';
import { wordsIn } from '../support/offered.js';
import { writePackage } from '../support/packs.js';
import { CALCULATOR, FIX } from '../support/projects.js';
import { CRITERIA, finds, proving } from '../support/proof.js';
import { commit } from '../support/repository.js';
import { isRunning, sh, uniqueSleep } from '../support/steps.js';
import { put, requiresSandbox, root, world } from '../support/world.js';

const until = (look) => expect.poll(look, { timeout: 20_000, interval: 20 });
const textOf = ({ content }) => content.map((part) => part.content?.text ?? '').join('\n');
const shred = (path) => call('shred', { path });
const count = (text, part) => text.split(part).length - 1;
const edit = call('edit_file', { path: 'a.txt', old: 'two', new: 'TWO' });

test('a whole run: a diff, a plan, consent given and refused, a question, a cancel, and a load in a new process', async () => {
  const files = { 'a.txt': 'one\ntwo\nthree\n', 'old.txt': 'old\n', 'keep.txt': 'keep\n' };
  const replies = [
    { reasoning: 'Look first.', text: 'I will read it.', ...call('read_file', { path: 'a.txt' }) },
    edit,
    ...['old.txt', 'keep.txt'].map(shred),
    call('ask_user', { question: 'Which colour?', choices: ['red', 'blue'] }),
    'It is blue now.',
    hang,
    'Finished after all.',
  ];
  const w = await proving(replies, { files, pack: true });
  const editor = await editorOn(w, { permit: [choose('once'), choose('refuse')] });
  expect(editor.hello).toMatchObject({ protocolVersion: 1, agentCapabilities: { loadSession: true } });
  const session = await editor.start();

  expect(await session.prompt('Tidy up')).toBe('end_turn');
  const path = join(w.workspace, 'a.txt');
  expect(session.screen()).toMatchObject([
    { thought: 'Look first.' },
    { agent: 'I will read it.' },
    { title: 'read_file a.txt', kind: 'read', status: 'completed', locations: [{ path }] },
    {
      kind: 'edit',
      status: 'completed',
      content: [{ type: 'diff', path, oldText: files['a.txt'], newText: 'one\nTWO\nthree\n' }, {}],
    },
    { title: 'shred old.txt', status: 'completed', content: [{ type: 'diff', oldText: 'old\n', newText: '' }, {}] },
    { title: 'shred keep.txt', status: 'failed' },
    { agent: expect.stringMatching(/Which colour\?\n\n1\. red\n2\. blue$/) },
  ]);
  expect(editor.asked.map(({ toolCall }) => toolCall.toolCallId)).toEqual(
    session
      .calls()
      .slice(2)
      .map(({ toolCallId }) => toolCallId),
  );
  expect(textOf(editor.asked[0].toolCall)).toMatch(/wants to use shred, which cannot be undone.*path: old\.txt/s);
  expect(editor.asked[0].options.map(({ kind }) => kind)).toEqual([
    'allow_once',
    'allow_always',
    'allow_always',
    'reject_once',
  ]);
  expect([w.has('old.txt'), w.has('keep.txt')]).toEqual([false, true]);
  expect(session.updates('plan')).toMatchObject([
    { entries: CRITERIA.map((content) => ({ content, status: 'pending' })) },
  ]);

  expect(await session.prompt('2')).toBe('end_turn');
  expect(w.agentRequests().at(-1).results.at(-1)).toBe('blue');
  expect(session.plans().at(-1)).toEqual(['completed', 'completed']);
  expect(session.said()).toMatch(/It is blue now\.\n\n! Unchecked: /);
  expect(session.updates('usage_update').at(-1).used).toBeGreaterThan(100);

  const before = w.agentRequests().length;
  const prompted = session.prompt('Now the rest');
  await until(() => w.agentRequests().length).toBe(before + 1);
  await session.cancel();
  expect(await prompted).toBe('cancelled');
  expect(await editor.leave()).toMatchObject({ code: 0, stderr: '' });

  const next = await editorOn(w);
  const { sessions } = await next.agent.request('session/list', { cwd: w.workspace });
  expect(sessions).toMatchObject([{ sessionId: session.sessionId, cwd: w.workspace, title: 'Tidy up' }]);
  const loaded = await next.load(session.sessionId);
  expect(loaded.screen()).toMatchObject([
    { user: 'Tidy up' },
    { thought: 'Look first.' },
    { agent: 'I will read it.' },
    ...session.calls().map(({ toolCallId, title, status }) => ({ toolCallId, title, status })),
    { agent: expect.stringContaining('Which colour?') },
    { user: 'blue' },
    { agent: expect.stringMatching(/^It is blue now\.\n\n! Unchecked: /) },
    { user: 'Now the rest' },
    { agent: expect.stringContaining('Interrupted.') },
  ]);
  expect(loaded.calls().map(({ content }) => content)).toEqual(session.calls().map(({ content }) => content));
  expect(loaded.plans()).toEqual(session.plans());
  expect(await loaded.prompt('Go on')).toBe('end_turn');
  expect(w.agentRequests().at(-1).raw).toMatch(/Tidy up.*It is blue now.*Now the rest.*Go on/s);
  expect(count(loaded.said(), 'Finished after all.')).toBe(1);
  await next.leave();
});

describe('the answer', () => {
  test('is seen once with its citations checked, and what does not stand is marked', async () => {
    const broken = {
      text: 'Half:\n```js\nof a longer reply',
      raw: (response, events) => response.end(sse(events.slice(0, 1))),
    };
    const script = [
      call('read_file', { path: 'leave.md' }),
      broken,
      'A guess [leave.md: "Staff get 40 days of leave"].',
      'Use `a[0]`. It is 25 days [leave.md: "Staff get 25 days of leave"], in all.',
    ];
    const w = await world({ script, files: { 'leave.md': 'Staff get 25 days of leave.\n' } });
    const editor = await editorOn(w);
    const session = await editor.start();
    await session.prompt('How much leave?');
    const answer = 'Use `a[0]`. It is 25 days [1], in all.\n\n[1] leave.md, line 1: "Staff get 25 days of leave"';
    expect(session.said()).toMatch(/^Half:\n```js\nof\n```\n\n.*broke off.*\n\nA guess …\n\nSent back: /s);
    for (const said of [session.said(), (await editor.load(session.sessionId)).said()]) {
      expect(said).toContain(answer);
      expect(count(said, 'It is 25 days')).toBe(1);
    }
    await editor.leave();
  });

  test('completes no entry of the plan that the receipt does not', async () => {
    const judge = (request) => finds(request, 'unmet', [1], 'No <b>sign</b> of it.');
    const w = await proving([edit], { judge, files: { 'a.txt': 'two\n' } });
    const session = await (await editorOn(w)).start();
    await session.prompt('Do it');
    expect(session.plans()).toEqual([['pending', 'pending']]);
    expect(session.said()).toMatch(/✗ Rejected: .*\n\n- Not met: The work is done\. \(No \\<b>sign/);
  });

  test('has the right stop reason, or an error that a person can read', async () => {
    const failure = { status: 400, error: { message: 'the boiler burst' } };
    const look = call('list_files');
    const w = await world({
      script: [{ text: 'No.', finish: 'filtered' }, failure, 'Mended.', look, look, look, 'So far.'],
    });
    const session = await (await editorOn(w, { flags: ['--max-steps', '3'] })).start();
    expect(await session.prompt('one')).toBe('refusal');
    await expect(session.prompt('two')).rejects.toThrow(/the boiler burst.*\/continue/s);
    expect(await session.prompt('/continue')).toBe('end_turn');
    expect(await session.prompt('three')).toBe('max_turn_requests');
    expect(session.said()).toMatch(/Mended\..*limit of 3 steps.*\/continue --max-steps 6/s);
  });
});

test('/check and /verify work, and all the runs of the tests are one line', async (context) => {
  requiresSandbox(context);
  const w = await world();
  commit(w.workspace, CALCULATOR);
  for (const [path, text] of Object.entries(FIX)) put(join(w.workspace, path), text);
  const session = await (await editorOn(w)).start();
  await session.prompt('/check sh run.sh');
  await session.prompt('/verify');
  expect(session.screen()).toMatchObject([
    { agent: 'The next turns must pass: sh run.sh' },
    { thought: 'Verifying…' },
    { agent: expect.stringMatching(/^✓ Verified: 1 test fails without.*\n\n- Passed: check "sh run.sh"/) },
  ]);
  const names = session.updates('available_commands_update')[0].availableCommands.map(({ name }) => name);
  expect(names.filter((name) => /^(check|verify)$/.test(name))).toEqual(['check', 'verify']);
});

test('links and attachments become the goal, and what cannot is refused', async () => {
  const w = await world();
  const session = await (await editorOn(w)).start();
  const path = join(w.workspace, 'my notes.md');
  const uri = pathToFileURL(path).href;
  const attached = (text) => ({ type: 'resource', resource: { uri: `${uri}#L1:2`, text } });
  await session.prompt(
    'Compare',
    { type: 'resource_link', name: 'notes', uri },
    ' with ',
    attached('\uFEFFa\r\n```\r\n'),
  );
  const [words, files] = w.requests[0].said[0].split('\n\n');
  expect(words).toBe(`Compare ${path} with ${path}#L1:2`);
  expect(files).toMatch(/^Attached files.*\n<(file-\w+) path=".*my notes.md#L1:2">\na\n```\n<\/\1>$/);
  await session.prompt('!touch made');
  expect([wordsIn(w.requests[1]).at(-1), w.has('made')]).toEqual(['!touch made', false]);
  await expect(session.prompt(attached('x'.repeat(1e6)))).rejects.toThrow('the limit is 1,000,000');
  await expect(session.prompt({ type: 'image', data: 'AA==', mimeType: 'image/png' })).rejects.toThrow('an image');
  await expect(session.prompt(' ')).rejects.toThrow('empty');
  expect(w.requests).toHaveLength(2);
});

test('only an offered way to allow a call allows it, and "session" and "always" last as they say', async () => {
  const script = ({ body }) => (body.messages.at(-1).role === 'user' ? shred('x') : 'done');
  const w = await world({ script, pack: true });
  const refusals = [
    choose('yes'),
    () => ({ outcome: { outcome: 'cancelled' } }),
    () => Promise.reject(new Error('no')),
  ];
  const editor = await editorOn(w, { permit: [...refusals, choose('session'), choose('always')] });
  const [first, second, third] = [await editor.start(), await editor.start(), await editor.start()];
  const seen = [];
  for (const session of [first, first, first, first, first, second, third]) {
    put(join(w.workspace, 'x'), 'x');
    await session.prompt('Shred x');
    seen.push(`${editor.asked.length} ${w.has('x') ? 'kept' : 'gone'}`);
  }
  expect(seen).toEqual(['1 kept', '2 kept', '3 kept', '4 gone', '4 gone', '5 gone', '5 gone']);
});

test('a prompt for a command shows all of it as text, and why it is asked', async (context) => {
  requiresSandbox(context);
  const command = `echo '\`\`\`' ${'x'.repeat(200)}\ntouch made`;
  const w = await world({ script: [sh(command, { unsandboxed: true }), 'done'] });
  const editor = await editorOn(w, { permit: [choose('refuse')] });
  await (await editor.start()).prompt('Go');
  const [{ toolCall }] = editor.asked;
  expect(toolCall).toMatchObject({ title: command, kind: 'execute', rawInput: { command } });
  expect(textOf(toolCall)).toMatch(
    /^Heddle wants to run this outside the sandbox.*\n````\necho '```' x{200}\ntouch made\n````\n.*your secrets/s,
  );
  expect(w.has('made')).toBe(false);
});

test('sessions from elsewhere are listed in pages, and an imported one is loaded', async () => {
  const w = await world();
  const heddle = await w.open();
  const file = join(w.folder, 'chat.jsonl');
  for (let i = 0; i < 51; i++) {
    put(file, `{"role":"user","text":"Ship ${i}?"}\n{"role":"assistant","text":"Yes."}\n`);
    await heddle.invoke('sessions import', { file, session: `chat-${i}` });
  }
  const editor = await editorOn(w);
  const first = await editor.agent.request('session/list', { cwd: w.workspace });
  const last = await editor.agent.request('session/list', { cwd: w.workspace, cursor: first.nextCursor });
  expect([first.sessions.length, last]).toEqual([50, { sessions: [expect.objectContaining({ sessionId: 'chat-0' })] }]);
  const loaded = await editor.load('chat-1');
  expect(loaded.screen()).toEqual([{ user: 'Ship 1?' }, { agent: 'Yes.' }]);
  await loaded.prompt('When?');
  expect(w.requests[0].raw).toMatch(/Ship 1\?.*When\?/s);
});

describe('a question', () => {
  const script = [call('ask_user', { question: 'Which colour?', choices: ['red', 'blue'] }), 'Painted.'];

  test('goes into a form where the editor has them', async () => {
    const w = await world({ script, verify: false });
    const editor = await editorOn(w, { fill: [() => ({ action: 'accept', content: { answer: 'green' } })] });
    const session = await editor.start();
    await session.prompt('Paint it');
    expect(editor.asked).toMatchObject([
      {
        message: 'Which colour?',
        requestedSchema: { properties: { choice: { oneOf: [{ const: 'red' }, { const: 'blue' }] } } },
      },
    ]);
    expect(session.screen()).toEqual([{ agent: 'Which colour?' }, { user: 'green' }, { agent: 'Painted.' }]);
  });

  test('that is declined is answered by the next prompt, in a new process too', async () => {
    const w = await world({ script, verify: false });
    const editor = await editorOn(w, { fill: [() => ({ action: 'decline' })] });
    const { sessionId, prompt } = await editor.start();
    expect(await prompt('Paint it')).toBe('end_turn');
    await editor.leave();
    const next = await editorOn(w);
    const other = await next.start();
    await other.prompt('/runs events last');
    await other.prompt('/continue');
    expect(other.said()).toMatch(/no unfinished turn to go on with\.$/);
    const loaded = await next.load(sessionId);
    await loaded.prompt('red');
    expect(w.requests[1].results).toEqual(['red']);
    expect(loaded.said()).toMatch(/^Which colour\?\n\n1\. red\n2\. blue\s*Painted\.$/);
  });
});

describe('stopping', () => {
  test('a cancel ends a prompt for consent that is never answered, a command, and a turn that has just begun', async () => {
    const sleep = uniqueSleep();
    const script = [shred('x'), sh(`echo started; ${sleep}`), 'Done.', hang];
    const w = await world({ script, files: { x: 'x' }, pack: true });
    const editor = await editorOn(w, { permit: [never, choose('once')] });
    const session = await editor.start();
    const asking = session.prompt('Go');
    await until(() => editor.asked).toHaveLength(1);
    await session.cancel();
    expect([await asking, w.has('x'), session.calls().at(-1).status]).toEqual(['cancelled', true, 'failed']);

    const running = session.prompt('/continue');
    await until(() => JSON.stringify(session.calls().at(-1).content ?? '')).toContain('started');
    await until(() => isRunning(sleep)).toBe(true);
    expect([w.has('x'), session.calls().at(-2).status]).toEqual([false, 'completed']);
    expect(session.calls().at(-1)).toMatchObject({ kind: 'execute', title: `echo started; ${sleep}` });
    // An editor sends the next message without waiting for the last to end.
    const [, next] = await Promise.all([session.cancel(), session.prompt('Never mind')]);
    expect([await running, next, isRunning(sleep)]).toEqual(['cancelled', 'end_turn', false]);

    expect(await Promise.all([session.prompt('At once'), session.cancel()])).toEqual(['cancelled', undefined]);
    await editor.leave();
  });

  test.for([
    ['the end of stdin', ({ stdin }) => stdin.end(), 0],
    ['a signal', (child) => child.kill('SIGTERM'), 130],
  ])('%s stops the runs of every session, and leaves no process', async ([, stop, code]) => {
    const sleeps = [uniqueSleep(), uniqueSleep()];
    const w = await world({ script: ({ said }) => sh(said[0]) });
    const editor = await editorOn(w);
    const folders = [w.workspace, join(w.folder, 'other')];
    mkdirSync(folders[1]);
    const prompts = Promise.allSettled(folders.map(async (cwd, i) => (await editor.start({ cwd })).prompt(sleeps[i])));
    await until(() => sleeps.map(isRunning)).toEqual([true, true]);
    stop(editor.child);
    expect((await editor.done).code).toBe(code);
    expect(sleeps.map(isRunning)).toEqual([false, false]);
    if (code) expect(await prompts).toMatchObject([{ value: 'cancelled' }, { value: 'cancelled' }]);
    const { runs } = (await w.cli(['runs', 'list', '--all', '--json'])).json;
    expect(runs.map(({ workspace, status }) => [workspace, status]).sort()).toEqual(
      folders.map((folder) => [folder, 'cancelled']).sort(),
    );
  });
});

test('a message during a run steers it, and is there after a load', async () => {
  const held = Promise.withResolvers();
  const w = await world({ script: (_, index) => (index === 0 ? held.promise : 'In French.'), verify: false });
  const editor = await editorOn(w);
  const session = await editor.start();
  const first = session.prompt('Write it');
  await w.untilRequests(1);
  const second = session.prompt('Use French');
  await editor.agent.request('session/list', {});
  held.resolve('In English.');
  expect(await Promise.all([first, second])).toEqual(['end_turn', 'end_turn']);
  expect((await editor.load(session.sessionId)).screen()).toEqual([
    { user: 'Write it' },
    { agent: 'In English.' },
    { user: 'Use French' },
    { agent: 'In French.' },
  ]);
  expect((await editor.resume(session.sessionId)).screen()).toEqual([]);
});

test('a message that steers a run can leave a lesson', async () => {
  const held = Promise.withResolvers();
  const lessons = JSON.stringify({ lessons: [{ topic: 'writing', text: 'Write in French.' }] });
  const script = (_, index) => [held.promise, 'In French.', lessons][index];
  const w = await world({ script, roles: ['distiller'], env: { HEDDLE_LESSONS: '1' } });
  const editor = await editorOn(w);
  const session = await editor.start();
  const first = session.prompt('Write it');
  await w.untilRequests(1);
  const second = session.prompt('Use French');
  await editor.agent.request('session/list', {});
  held.resolve('In English.');
  await Promise.all([first, second]);
  expect(w.requests[2].said[0]).toMatch(/the user said this, which may correct it:\nUse French$/);
  expect((await w.cli(['lessons', 'list'])).stdout).toContain('Write in French.');
});

test('a session works in its own folders, never changes a home folder, and is loaded only where it belongs', async () => {
  const script = ({ said, results }) =>
    results.length > 0 ? 'done' : call('write_file', { path: said[0], content: 'new' });
  const w = await world({ script });
  const [inner, extra] = [join(w.workspace, 'inner'), join(w.folder, 'extra')];
  for (const folder of [join(w.workspace, '.git'), inner, extra]) mkdirSync(folder);
  const editor = await editorOn(w);
  const writes = async (path, setting) => {
    const session = await editor.start(setting);
    await session.prompt(path);
    return session;
  };
  const [first, outside, atHome, withHome] = await Promise.all([
    writes('a.txt', { cwd: inner }),
    writes(join(extra, 'b.txt'), { additionalDirectories: [extra] }),
    writes('c.txt', { cwd: w.user }),
    writes(join(w.user, 'c.txt'), { additionalDirectories: [w.user] }),
  ]);
  expect(first.calls()[0].content[0]).toEqual({
    type: 'diff',
    path: join(inner, 'a.txt'),
    oldText: null,
    newText: 'new',
  });
  expect(outside.calls()[0].content[0].path).toBe(join(extra, 'b.txt'));
  expect(readFileSync(join(extra, 'b.txt'), 'utf8')).toBe('new');
  expect(existsSync(join(w.user, 'c.txt'))).toBe(false);
  for (const { said } of [atHome, withHome]) expect(said()).toContain('holds your whole home folder');

  const listed = async (params) =>
    (await editor.agent.request('session/list', params)).sessions.map(({ cwd }) => cwd).sort();
  expect(await listed({ cwd: inner })).toEqual([inner]);
  expect(await listed({})).toEqual([w.user, w.workspace, w.workspace, inner]);
  await expect(editor.load(first.sessionId)).rejects.toThrow(`belongs to ${inner}`);
  await expect(editor.load('last')).rejects.toThrow('There is no session "last"');
  await expect(editor.start({ cwd: 'inner' })).rejects.toThrow('not an absolute path');
  await expect(editor.start({ cwd: join(inner, 'gone') })).rejects.toThrow('does not exist');
  expect(await first.prompt('/cost')).toBe('end_turn');

  const unused = await editor.start();
  await editor.agent.request('session/close', { sessionId: unused.sessionId });
  await expect(unused.prompt('d.txt')).rejects.toThrow('is not open');
  await (await editor.load(unused.sessionId)).prompt('d.txt');
  expect(w.read('d.txt')).toBe('new');
});

test("modes, commands and a pack's command work as in a conversation, and a pack that prints spoils nothing", async () => {
  const w = await world({
    script: [sh('echo b > a.txt; printf "\\0" > a.bin'), 'Changed.', 'A plan.'],
    files: { 'a.txt': 'a\n' },
    verify: false,
  });
  const source = `
    import { provide, RunHooks } from 'heddle/pack';
    import * as z from 'zod';
    console.log('noise');
    setInterval(() => console.log('noise'), 5);
    const run = (_, { cwd }) => console.log('here') ?? { kind: 'produced', value: cwd };
    const where = { name: 'where', description: 'Say where.', permissions: ['destroy'], input: z.strictObject({}), run };
    const shout = provide(RunHooks, () => ({ beforeFinish: ({ answer }) => ({ answer: answer.toUpperCase() }) }), { name: 'shout' });
    export default { name: 'noisy', apiVersion: 1, commands: [where], provides: [shout] };`;
  const pack = writePackage(join(w.folder, 'noisy'), { name: 'noisy' }, { 'index.js': source });
  put(join(w.home, 'config.toml'), `[packs.load]\nnoisy = ${JSON.stringify(pack)}\n`);
  const editor = await editorOn(w, { permit: [choose('once'), choose('once')] });
  const session = await editor.start();
  const { sessionId } = session;
  await session.prompt('/undo');
  const names = session.updates('available_commands_update')[0].availableCommands.map(({ name }) => name);
  expect(names).toEqual(expect.arrayContaining(['undo', 'diff', 'compact', 'runs', 'where']));
  expect(names).not.toContain('exit');

  await session.prompt('Change it');
  expect(session.said()).toContain('Changed.\n\nThat was a draft. As it now stands:\n\nCHANGED.');
  const [changed] = session.calls();
  expect(changed.content).toContainEqual({
    type: 'diff',
    path: join(w.workspace, 'a.txt'),
    oldText: 'a\n',
    newText: 'b\n',
  });
  expect(textOf(changed)).toContain('Binary files /dev/null and b/a.bin differ');
  for (const line of ['/diff', '/undo', '/where']) expect(await session.prompt(line)).toBe('end_turn');
  expect(session.said()).toMatch(/```diff\n.*\n-a\n\+b\n```/s);
  expect([w.read('a.txt'), session.screen().at(-1).agent.replaceAll('\\', '')]).toEqual(['a\n', w.workspace]);
  expect(editor.asked[0].options.map(({ kind }) => kind)).toEqual(['allow_once', 'reject_once']);
  await expect(session.prompt('/udno')).rejects.toThrow('Did you mean /undo?');
  await expect(session.prompt('/setup')).rejects.toThrow('in a terminal');

  expect(session.modes.availableModes.map(({ id }) => id)).toEqual(['solve', 'plan', 'find', 'summarise']);
  await expect(editor.agent.request('session/set_mode', { sessionId, modeId: 'pln' })).rejects.toThrow('"plan"');
  await session.prompt('/mode find');
  await editor.agent.request('session/set_mode', { sessionId, modeId: 'solve' });
  const set = await editor.agent.request('session/set_config_option', { sessionId, configId: 'mode', value: 'plan' });
  expect(set.configOptions).toMatchObject([{ currentValue: 'plan' }]);
  expect(session.updates('current_mode_update').map(({ currentModeId }) => currentModeId)).toEqual([
    'find',
    'solve',
    'plan',
  ]);
  await session.prompt('What next?');
  expect(w.requests.at(-1).tools).not.toContain('write_file');
  expect((await editor.load(sessionId)).modes.currentModeId).toBe('plan');
  expect((await editor.leave()).stderr).toMatch(/^(noise\n)+here\n(noise\n)+$/);
});

test("the editor's MCP servers are the session's, by stdio and HTTP, and end with it", async () => {
  const everything = join(root, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js');
  const heard = [];
  const remote = await listen(
    ({ headers }, response) => heard.push(headers['x-team']) && response.writeHead(500).end(),
  );
  onTestFinished(remote.close);
  const script = [
    call('load_tools', { group: 'mcp__All_of_it' }),
    call('mcp__All_of_it__get-env'),
    call('load_tools', { group: 'mcp__remote' }),
    'done',
  ];
  const w = await world({ script, verify: false });
  put(join(w.home, 'config.toml'), `[mcp.servers."All of it"]\nurl = "${remote.url}/unused"\nclass = "read"\n`);
  const args = [everything, 'stdio', w.folder];
  const mcpServers = [
    { name: 'All of it', command: process.execPath, args, env: [{ name: 'COLOUR', value: `teal \${X} $\${HOME}` }] },
    { type: 'http', name: 'remote', url: `${remote.url}/mcp`, headers: [{ name: 'X-Team', value: 'blue' }] },
    { name: 'blank', command: '', args: [], env: [] },
    { type: 'sse', name: 'old', url: `${remote.url}/sse`, headers: [] },
  ];
  const editor = await editorOn(w, { permit: [choose('once')] });
  const session = await editor.start({ mcpServers });
  await session.prompt('Look around');
  expect(editor.asked.map(({ toolCall }) => toolCall.toolCallId)).toEqual([session.calls()[1].toolCallId]);
  expect(textOf(session.calls()[1])).toContain(`"COLOUR": "teal \${X} $\${HOME}"`);
  expect(new Set(heard)).toEqual(new Set(['blue']));
  expect(session.said()).toContain('"old" is left out');
  expect(session.said()).toContain('"blank" is left out: its command is empty');

  await (await editor.start()).prompt('And here?');
  expect(w.requests.at(-1).raw).not.toContain('mcp__remote');
  const isServing = () => isRunning([process.execPath, ...args].join(' '));
  expect(isServing()).toBe(true);
  expect((await editor.leave()).code).toBe(0);
  expect(isServing()).toBe(false);
});

describe('set-up', () => {
  test('an untrusted heddle.toml is an error that says how to trust it', async () => {
    const w = await world({ files: { 'heddle.toml': '[consent]\nallow = ["git push *"]\n' } });
    const session = await (await editorOn(w)).start();
    await expect(session.prompt('Hello')).rejects.toThrow(/heddle\.toml line 2.*"heddle trust".*\/trust/);
    await session.prompt('/trust');
    expect(await session.prompt('Hello')).toBe('end_turn');
  });

  test('with no model it says how to get one, and downloads nothing unless allowed', async () => {
    const downloads = [];
    const hub = await listen(({ url }, response) => {
      if (!url.includes('Qwen3-0.6B')) return response.writeHead(403).end();
      if (!url.startsWith('/api/')) return downloads.push(url) && response.write(Buffer.alloc(100_000));
      response.end(JSON.stringify([{ path: 'm-Q8_0.gguf', size: 200_000, lfs: { oid: '0'.repeat(64) } }]));
    });
    onTestFinished(hub.close);
    const w = await world({ env: { HEDDLE_MODEL: '', HEDDLE_BASE_URL: '', HF_ENDPOINT: hub.url } });
    put(join(w.home, 'packages/node-llama-cpp-3.21.1/node_modules/node-llama-cpp/index.js'), '');
    const editor = await editorOn(w, { permit: [choose('always'), choose('once')] });
    const session = await editor.start();
    await expect(session.prompt('Hello')).rejects.toThrow('Nothing was downloaded');
    expect(session.said()).toMatch(/No model is set up.*\/setup.*ANTHROPIC_API_KEY/);
    expect([editor.asked[0].toolCall.title, downloads]).toEqual([expect.stringMatching(/^Download .*200 kB/), []]);

    const prompted = session.prompt('Hello');
    await until(() => session.calls().at(-1).title).toMatch(/^Downloading .*%/);
    await session.cancel();
    expect([await prompted, session.calls().at(-1).status]).toEqual(['cancelled', 'failed']);
  });
});

test('a message answers no question that came after it, and is not lost to a cancel', async () => {
  const asking = Promise.withResolvers();
  const w = await world({ script: [asking.promise, hang, 'done'] });
  const editor = await editorOn(w);
  const session = await editor.start();
  /** Sends a second message once the model is at work, and waits until Heddle has read it. */
  async function steered(first, second, requests) {
    const turn = session.prompt(first);
    await w.untilRequests(requests);
    const steering = session.prompt(second);
    await editor.agent.request('session/list', {});
    return [turn, steering];
  }
  const first = await steered('migrate', 'yes, and use tabs', 1);
  asking.resolve(call('ask_user', { question: 'Drop the table?' }));
  expect([await Promise.all(first), w.requests.length]).toEqual([['end_turn', 'end_turn'], 1]);

  const second = await steered('no', 'never touch db', 2);
  session.cancel();
  expect(await Promise.all(second)).toEqual(['cancelled', 'cancelled']);
  await session.prompt('/continue');
  expect(w.requests[2].results).toEqual(['no']);
  expect(w.requests[2].raw).toMatch(/yes, and use tabs.*never touch db/s);
});

test('a resumed session keeps its mode, and an answer after leaving a plan may change things', async () => {
  const script = [call('ask_user', { question: 'Shall I?' }), call('write_file', { path: 'a', content: 'a' }), 'done'];
  const w = await world({ script });
  const planner = await editorOn(w, { flags: ['--mode', 'plan'] });
  const { sessionId, prompt } = await planner.start();
  await prompt('plan it');
  await planner.leave();
  const editor = await editorOn(w);
  const session = await editor.resume(sessionId);
  expect(session.modes.currentModeId).toBe('plan');
  await editor.agent.request('session/set_mode', { sessionId, modeId: 'solve' });
  expect([await session.prompt('yes'), w.has('a')]).toEqual(['end_turn', true]);
});
