import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { built, launcher } from '../support/build.js';
import { isSummariser } from '../support/long-session.js';
import { oauthServer } from '../support/mcp-oauth.js';
import { call, hang, sse } from '../support/model-server.js';
import { wordsIn } from '../support/offered.js';
import { CALCULATOR, FIX, NEGATE_TEST } from '../support/projects.js';
import { CRITERIA, planned, proving } from '../support/proof.js';
import { commit } from '../support/repository.js';
import { sh } from '../support/steps.js';
import { ctrl, KEYS, openTerminal, paste } from '../support/terminal.js';
import { hasProgram, put, requires, requiresSandbox, world } from '../support/world.js';

const { enter, escape: esc, up, down, tab } = KEYS;

function start(w, args = [], { env, program = [process.execPath, launcher()], ...size } = {}) {
  const terminal = openTerminal([...program, ...args], { cwd: w.workspace, env: { ...w.env, ...env }, ...size });
  onTestFinished(terminal.kill);
  return terminal;
}

/** A world, with the interface open and ready in it. */
async function talking(options, args, terminalOptions) {
  const w = options.workspace ? options : await world(options);
  const t = start(w, args, terminalOptions);
  await t.idle();
  return Object.assign(t, { w, said: () => w.requests.at(-1).said });
}

const delta = (content) => sse([{ id: 'c', choices: [{ index: 0, delta: { content } }] }]);

/** A reply that comes in these pieces, each once `gate` has settled for it. */
const streamed = (pieces, gate = () => sleep(2)) => ({
  async raw(response, events) {
    for (const [at, piece] of pieces.entries()) {
      await gate(at);
      response.write(delta(piece));
    }
    response.end(sse(events));
  },
});

/** A reply that waits until it is let go. */
function held(reply) {
  const { promise, resolve } = Promise.withResolvers();
  return Object.assign(() => promise.then(() => reply), { release: resolve });
}

const scripted = (...replies) => ({
  script(request) {
    const reply = replies.shift() ?? 'All done.';
    return typeof reply === 'function' ? reply(request) : reply;
  },
});

const count = (text, piece) => text.split(piece).length - 1;

describe('first start', () => {
  const bare = { HEDDLE_MODEL: '', HEDDLE_BASE_URL: '' };

  test('takes a masked key, checks it, saves it privately, and is not asked again', async () => {
    const key = 'sk-typed-by-a-person';
    const w = await world({
      script: ({ headers }) => (headers['x-api-key'] === key ? 'Hello there.' : { status: 401 }),
      format: 'anthropic',
    });
    const env = { ...bare, ANTHROPIC_API_KEY: '' };
    put(join(w.home, 'config.toml'), '# Mine.\n[agent]\nmax_steps = 7\n');
    const t = start(w, [], { env });
    for (const [attempt, typed] of ['sk-a-wrong-one', key].entries()) {
      await t.sees((screen) => screen.includes('❯ anthropic'));
      t.type(enter);
      await t.sees((screen) => /Your anthropic key\n›\n/.test(screen));
      t.type(paste(typed));
      await t.sees('•'.repeat(typed.length));
      t.type(enter);
      await t.sees((screen) => screen.includes('❯ claude-'));
      t.type(enter);
      await t.sees(attempt ? 'answered in' : 'Nothing was saved');
      if (!attempt) expect(readFileSync(join(w.home, 'config.toml'), 'utf8')).not.toContain('sk-');
    }
    await t.idle();
    expect(t.raw()).not.toContain('sk-');
    expect(statSync(join(w.home, 'config.toml')).mode & 0o777).toBe(0o600);
    expect(readFileSync(join(w.home, 'config.toml'), 'utf8')).toMatch(
      /^# Mine\.\n\[agent\]\nmax_steps = 7\n.*sk-typed/s,
    );
    await t.send('Hi');
    await t.sees('Hello there.');

    const again = await talking(w, [], { env });
    expect(again.text()).not.toContain('Which model');
    await again.sees('claude-');
  });

  test("does not send an earlier server's key to a new one", async () => {
    const w = await world();
    put(join(w.home, 'config.toml'), '[providers.compatible]\napi_key = "the-old-servers-key"\n');
    const t = start(w, [], { env: bare });
    await t.sees('❯ compatible');
    t.type(`${paste('sk-too-early')}${enter}`);
    for (const [asked, typed] of [
      ["server's address", `${w.model.url}/v1`],
      ['Its key', ''],
      ["model's name", 'm'],
    ]) {
      await t.sees(asked);
      t.type(typed + enter);
    }
    await t.sees('Saved in');
    await t.send('Hi');
    await w.untilRequests(2);
    expect(JSON.stringify(w.allRequests.map(({ headers }) => headers))).not.toContain('old-servers');
    expect(t.raw()).not.toContain('sk-too');
  });

  test('saves nothing for a local model that cannot be had, and can be skipped', async () => {
    const w = await world();
    const t = start(w, [], { env: { ...bare, HEDDLE_OFFLINE: '1' } });
    await t.sees('Which model');
    t.type(KEYS.down.repeat(7));
    await t.sees('❯ local');
    t.type(enter);
    await t.sees('Nothing was saved');
    await t.sees((screen) => screen.includes('❯ local'));
    t.type(esc);
    await t.sees('/setup opens this again');
    expect(existsSync(join(w.home, 'config.toml'))).toBe(false);
  });
});

describe('a run', () => {
  const files = { 'a.txt': 'one\ntwo\nthree\n' };
  const edit = call('edit_file', { path: 'a.txt', old: 'two', new: 'deux' });

  test('shows its calls and a coloured diff, which /diff shows again and /undo takes back', async () => {
    const t = await talking({
      files,
      ...scripted(call('read_file', { path: 'a.txt' }), edit, 'It is **French** now.'),
    });
    await t.send('Translate it');
    await t.sees('/undo takes it back');
    expect(t.text()).toContain(
      [
        '› Translate it',
        '',
        '✓ read_file a.txt · 3 lines',
        '✓ edit_file a.txt',
        '  1   one',
        '  2 - two',
        '  2 + deux',
        '  3   three',
        '',
        'It is French now.',
      ].join('\n'),
    );
    expect(t.raw()).toContain('\x1b[32mdeux');
    await t.idle();
    expect(t.screen()).toMatch(/compatible\/scripted · solve · 1% of context · cost unknown · (no )?sandbox$/);

    t.type(ctrl('o') + ctrl('o'));
    await t.sees(/│ 1 +one\n {2}│ 2 +two/);
    await t.send('Thanks');
    await t.sees('All done.');
    await t.idle();
    await t.send('/diff');
    await t.sees('a.txt\n1   one\n2 - two');
    await t.idle();
    await t.send('/undo');
    await t.sees('Took back 1 file: a.txt');
    expect(t.w.read('a.txt')).toBe(files['a.txt']);
    await t.idle();
    await t.send('And now?');
    await t.w.untilRequests(5);
    expect(t.said().at(-1)).toContain('The user has undone');
  });

  test('shows its criteria once it has changed a file and again when steered, and ends with only the receipt', async (context) => {
    requiresSandbox(context);
    const [first, second] = [held(call('list_files')), held('Done.')];
    const plan = ({ raw }) => planned(raw.includes('in French') && { criteria: ['It is in French.'] });
    const w = await proving([edit, sh('grep deux a.txt'), first, sh('grep deux a.txt'), second], { files, plan });
    const t = await talking(w, ['--check', 'grep -rq deux .']);
    await t.send('Translate it');
    await t.sees(`○ ${CRITERIA[0]}\n○ ${CRITERIA[1]}\nRan: ✓ grep deux a.txt`);
    await t.send('in French');
    await t.sees('Queued: in French');
    first.release();
    await t.sees('Done when\n○ It is in French.\nRan:');
    second.release();
    await t.sees('Changed a.txt');
    await t.idle();
    expect(t.text()).toMatch(/\nDone\.\n\n✓ Verified {3}The check .*\n {13}\S.*\n {2}Passed {5}check "grep/);
    expect(t.text()).not.toMatch(/Done when|Running|Checking|Judging/);
  });

  test('/verify says what it is running, is interrupted by Esc, and gives the receipt', async (context) => {
    requiresSandbox(context);
    const w = await world();
    commit(w.workspace, CALCULATOR);
    for (const [path, text] of Object.entries(FIX)) put(join(w.workspace, path), text);
    const t = await talking(w);
    await t.send('/verify --check "sleep 600"');
    await t.sees(/Running "sleep 600" with the change · \d+ s · Esc/);
    t.type(esc);
    await t.sees('Interrupted.');
    await t.idle();
    await t.send('/verify --require-verified');
    await t.sees(/✓ Verified {3}1 test fails without this change.*\n {13}\S/);
    await t.idle();
    expect(t.text()).not.toContain('Running');
  });

  test('shows a command’s output while it runs', async (context) => {
    requiresSandbox(context);
    const t = await talking(scripted(sh('echo so far; until [ -e go ]; do sleep 0.05; done; seq 9; exit 3')));
    await t.send('Run it');
    await t.sees('\n  so far\n');
    put(join(t.w.workspace, 'go'), '');
    await t.sees('All done.');
    expect(t.text()).toMatch(
      /✗ shell echo so far.* · exit 3\n {2}6\n {2}7\n {2}8\n {2}9\n {2}… 6 more lines \(Ctrl-O\)\n/,
    );
  });

  test('puts each approval with its exact command: one is given, one refused with a reason', async (context) => {
    requiresSandbox(context);
    const outside = (command) => sh(command, { unsandboxed: true });
    const t = await talking(scripted(outside('touch yes.txt\necho "$HOME" >/dev/null'), outside('touch no.txt')));
    await t.send('Do both');
    await t.sees('❯ Yes');
    expect(t.text()).toContain('be undone:\n  │ touch yes.txt\n  │ echo "$HOME" >/dev/null');
    expect(t.text()).toContain('outside the sandbox');
    t.type(enter);
    await t.sees((screen) => screen.includes('\n  touch no.txt') && screen.includes('❯ Yes'));
    t.type(up + enter);
    await t.sees('What should the model know?');
    t.type(`It is not ours${enter}`);
    await t.sees('All done.');
    expect([t.w.has('yes.txt'), t.w.has('no.txt')]).toEqual([true, false]);
    expect(t.w.requests.at(-1).results.at(-1)).toContain('It is not ours');
  });

  test('does not take the Enter of a message that is being typed for consent', async (context) => {
    requiresSandbox(context);
    const reply = held(sh('touch no.txt', { unsandboxed: true }));
    const t = await talking(scripted(reply));
    await t.send('Go');
    await t.w.untilRequests(1);
    t.type('and be caref');
    await t.sees('› and be caref');
    reply.release();
    await t.sees('Finish your message below');
    t.type(`ul${enter}`);
    await t.sees('❯ No\n');
    t.type(`do not run that${enter}`);
    await t.sees('All done.');
    expect(t.w.has('no.txt')).toBe(false);
    expect(t.w.requests.at(-1).results[0]).toContain('do not run that');
    expect(t.said().at(-1)).toBe('and be careful');
  });

  test('asks its questions in place: picked, typed, or left for later', async () => {
    const ask = (question) => call('ask_user', { question, choices: ['Red', 'Green'] });
    const t = await talking(scripted(ask('First?'), ask('Second?'), ask('Third?')));
    await t.send('Paint it');
    await t.sees('? First?\n❯ Red');
    t.type(down + enter);
    await t.sees('? Second?\n❯ Red');
    t.type(`${paste('Teal\r\tor so')}${ctrl('d')}${enter}`);
    await t.sees('? Third?\n❯ Red');
    t.type(esc);
    await t.sees('The question is left open');
    await t.idle();
    await t.send('/continue');
    await t.sees((screen) => screen.includes('❯ Red'));
    t.type(enter);
    await t.sees('All done.');
    expect(t.w.requests.at(-1).results).toEqual(['Green', 'Teal\n\tor so', 'Red']);
  });

  test('is interrupted by Esc, keeps its work, and hands back what was not sent', async () => {
    const t = await talking({
      files,
      ...scripted(
        edit,
        streamed(['Half a thought', ''], (at) => at && new Promise(() => {})),
      ),
    });
    await t.send('Translate it');
    await t.sees('Half a thought');
    await t.send('one more thing');
    await t.sees('Queued: one more thing');
    t.type(esc);
    await t.sees('Interrupted. The work so far is kept');
    await t.sees((screen) => screen.includes('› one more thing'));
    expect(t.text()).toContain('Half a thought');
    expect(t.w.read('a.txt')).toContain('deux');
    t.type(enter);
    await t.sees('All done.');
    expect(t.w.requests.at(-1).results).toHaveLength(1);
  });

  test('is steered at its next step, even past an answer', async () => {
    const [reading, answer] = [held(call('read_file', { path: 'a.txt' })), held('In French, then.')];
    const t = await talking({ files, ...scripted(reading, answer) });
    await t.send('Translate it');
    for (const [at, [words, reply]] of [
      ['into French', reading],
      ['no, German', answer],
    ].entries()) {
      await t.w.untilRequests(at + 1);
      await t.send(words);
      await t.sees(`Queued: ${words}`);
      reply.release();
    }
    await t.sees('All done.');
    expect(t.w.requests.map(({ said }) => said.at(-1))).toEqual(['Translate it', 'into French', 'no, German']);
    expect((await t.w.cli(['runs', 'list', '--json'])).json.runs).toHaveLength(1);
    expect((await t.w.cli(['recall', 'German'])).stdout).toContain('no, German');
  });
});

describe('sessions', () => {
  test('--resume lists the waiting and the interrupted, is searched, and spends nothing until told to', async () => {
    const w = await world(scripted('Pears.', call('ask_user', { question: 'Which?' }), hang));
    await w.cli(['run', 'Name a fruit']);
    await w.cli(['run', 'Paint the shed']);
    const killed = w.spawn(['run', 'Mend the fence']);
    await w.untilRequests(3);
    killed.child.kill('SIGKILL');
    await killed.done;

    const t = start(w, ['--resume']);
    await t.sees(/❯ Mend the fence +interrupted.*\n +Paint the shed +waiting for your answer.*\n +Name a fruit/);
    t.type(`fruit${enter}`);
    await t.sees('› Name a fruit\n\nPears.');
    await t.idle();
    await t.send('/resume last');
    await t.sees('The last turn is unfinished: interrupted.');
    await t.idle();
    expect(w.requests).toHaveLength(3);
    await t.send('/continue');
    await t.sees('All done.');
    expect(w.requests.at(-1).said).toEqual(['Mend the fence']);
  });

  test('go on after leaving, and /new, /model, /mode, /cost and /compact do what they say', async () => {
    const long = 'Many words. '.repeat(300);
    const first = await talking({ script: (request) => (isSummariser(request) ? 'A summary.' : long) });
    const { w } = first;
    for (const [at, goal] of ['One', 'Two', 'Three'].entries()) {
      await first.send(goal);
      await w.untilRequests(at + 1);
      await first.idle();
    }
    first.type(ctrl('d'));
    expect(await first.exited).toBe(0);

    const t = await talking(w, ['--resume', /heddle --resume (\w+)/.exec(first.text())[1]]);
    for (const [typed, shown] of [
      ['/cost', /compatible\/scripted +agent +3 /],
      ['/compact', /Compacted from about [\d,]+ tokens to/],
      ['/model openai/any', 'needs a key'],
      ['/model compatible/other', 'The next turns use compatible/other'],
      ['/mode plan', 'compatible/other · plan'],
      ['/mdoe', 'Did you mean /mode?'],
    ]) {
      await t.idle();
      await t.send(typed);
      await t.sees(shown);
    }
    await t.send('Four');
    await w.untilRequests(5);
    expect(w.requests.at(-1)).toMatchObject({
      body: { model: 'other' },
      system: expect.stringContaining('Change nothing'),
    });
    expect(t.said().join()).toMatch(/One.*Two.*Three.*A summary.*Four/s);
    await t.idle();
    await t.send('/new');
    await t.sees('This is a new session');
    await t.send('Five');
    await w.untilRequests(6);
    expect(t.said()).toEqual(['Five']);
  });
});

describe('the editor', () => {
  test('takes a paste that arrives in two reads as one draft, tabs and all, and sends it only on Enter', async () => {
    const t = await talking({});
    t.type(paste('x'.repeat(1_000_001)));
    await t.sees('That paste is over');
    t.type('\x1b[200~all:\r\tmake');
    await sleep(100);
    t.type(' one\rend\x1b[201~');
    await t.sees('make one\n  end');
    t.type(`${ctrl('j')}last`);
    await t.sees('  last');
    expect(t.w.allRequests).toEqual([]);
    t.type(enter);
    await t.w.untilRequests(1);
    expect(t.said()).toEqual(['all:\n\tmake one\nend\nlast']);
  });

  test('completes files and commands, a pack’s too, and remembers earlier messages', async () => {
    const w = await world({ files: { 'src/deep/Parser.ts': '', 'notes.md': '' } });
    await w.cli(['run', 'From yesterday']);
    const t = await talking(w, [], {
      program: [process.execPath, join(built('bundle'), 'test/support/cli-with-pack.js')],
    });
    t.type('Read @pars');
    await t.sees('src/deep/Parser.ts');
    t.type(tab);
    await t.sees('› Read @src/deep/Parser.ts');
    t.type(enter);
    await w.untilRequests(2);
    await t.idle();
    t.type(up + up);
    await t.sees((screen) => screen.includes('› From yesterday'));
    t.type(ctrl('c'));
    await t.idle();
    t.type('/appe');
    await t.sees(/\/append +The append tool/);
    t.type(`${tab}--line "Ann's friend"${enter}`);
    await t.sees("appended Ann's friend");
  });

  test('runs !command as the person’s own, and tells the model', async () => {
    const t = await talking({});
    await t.send('!echo $((6 * 7))');
    await t.sees('\n42\n');
    await t.idle();
    await t.send('/etc/hosts is wrong');
    await t.w.untilRequests(1);
    expect(t.said()[0]).toMatch(/^\/etc\/hosts is wrong.*ran a command.*\n42/s);
  });
});

describe('the terminal', () => {
  test('gets each of 100 streamed lines once, and its scrollback is never cleared', async () => {
    const lines = Array.from({ length: 100 }, (_, n) => `Line ${n} of the reply.`);
    const pieces = lines.flatMap((line) => [line.slice(0, -6), `${line.slice(-6)}\n`]);
    const t = await talking({ ...scripted(streamed(pieces)), verify: false });
    await t.send('Count');
    await t.sees('Line 99 of the reply.');
    await t.idle();
    expect(t.text()).toContain(`› Count\n\n${lines.join('\n')}\n\n${'─'.repeat(80)}\n› Ask`);
    expect(lines.map((_, n) => count(t.raw(), `Line ${n} `))).toEqual(lines.map(() => 1));
    for (const clear of ['\x1b[2J', '\x1b[3J', '\x1bc', '\x1b[?1049h']) expect(t.raw()).not.toContain(clear);
  });

  test('shows Markdown, with highlighted code, the same however it was cut', async () => {
    const reply =
      '# Title\n\n- a *b* `c` [d](http://e.test)\n\n| x | yy |\n|---|--:|\n| 1 | 2 |\n\n```js\n/* a\nb */ const c = "<d>";\n```\n__init__';
    const shown =
      'Title\n\n• a b c d (http://e.test)\n\nx  yy\n─  ──\n1   2\n\n```js\n/* a\nb */ const c = "<d>";\n```\n__init__';
    const t = await talking(scripted(streamed([...reply]), reply));
    for (const times of [1, 2]) {
      await t.send('Show');
      await t.sees(() => count(t.text(), shown) === times);
      await t.idle();
    }
    expect(t.raw()).toContain('\x1b[2mb */\x1b[22m \x1b[35mconst');
  });

  test('loses no character to Markdown, and shows a reply once though Ctrl-O comes in the middle', async () => {
    const kept = [
      'src/*.ts and test/*.js, 2*3*4, C:\\Users\\_me\\.config',
      '    a = *p * *q',
      '1. ```sh',
      '# a *b*',
      '```',
    ];
    const tables = [
      '| a | b |',
      '|---|---|',
      '| `x || y` | first |',
      '',
      '| a | b |',
      '|---|---|',
      '| 1 | 2 | extra |',
    ];
    const gate = Promise.withResolvers();
    const pieces = [`${kept.slice(0, 3).join('\n')}\n`, [...kept.slice(3), ...tables].join('\n')];
    const t = await talking(scripted(streamed(pieces, (at) => at && gate.promise)));
    await t.send('Show');
    await t.sees('1. ```sh');
    t.type(ctrl('o'));
    await t.sees('no earlier call');
    gate.resolve();
    await t.sees('extra');
    await t.idle();
    for (const line of [...kept.slice(0, 4), 'x || y  first']) expect(count(t.text(), line), line).toBe(1);
  });

  test('wraps wide characters, and survives any size', async () => {
    const wide = `x${'部署😀'.repeat(30)}`;
    const t = await talking({ script: [wide], verify: false }, [], { env: { TERM_PROGRAM: 'vscode' } });
    await t.send('Go');
    await t.sees('😀\n');
    await t.idle();
    expect(t.text().replaceAll(/\s/g, '')).toContain(wide);
    const draft = 'a draft'.padEnd(70, ' and more');
    t.type(draft);
    await t.sees(draft.trim());
    for (const [columns, rows] of [
      [60, 24],
      [40, 10],
      [120, 30],
    ]) {
      t.resize(columns, rows);
      await t.sees(
        (screen) => /😀\n\n+─+\n› a draft[\sa-z]*\n─+\n.*solve.*$/.test(screen) && count(t.text(), 'a draft') === 1,
      );
    }
    t.resize(1, 1);
    t.type(`${wide}${enter}`);
    await t.w.untilRequests(2);
    t.resize(80, 24);
    await t.idle();
    expect(t.raw()).not.toContain('\x1b[3J');
  });

  test('shows escape sequences as text, wherever they come from', async () => {
    const evil = 'A\x1b]0;owned\x07\x1b[41m\x9b2J\u202eB';
    const replies = [
      call('read_file', { path: 'a.txt' }),
      call('write_file', { path: 'b\x1b[41m.txt', content: evil }),
      call('ask_user', { question: evil, choices: [evil] }),
    ];
    const t = await talking({
      files: { 'a.txt': evil },
      ...scripted(...replies, `${evil} &#27;[41m\n\`\`\`js\n${evil}\n\`\`\``),
    });
    t.type('\x1b[I');
    await t.send('Go');
    await t.sees('❯ A\\u001b]0;owned');
    t.type(enter);
    await t.sees('/undo takes it back');
    t.type(ctrl('o') + ctrl('o') + paste(evil));
    await t.sees('read_file · step 1');
    for (const active of ['\x1b]', '\x07', '\x1b[41m', '\x9b', '\u202e']) expect(t.raw()).not.toContain(active);
  });

  test('gets no colour under NO_COLOR', async () => {
    const replies = [call('write_file', { path: 'a.js', content: 'let a;' }), '# Hi\n```js\nlet a;\n```'];
    const t = await talking(scripted(...replies), [], { env: { NO_COLOR: '1' } });
    await t.send('Go');
    await t.sees('/undo takes it back');
    expect(t.raw().replaceAll('\x1b[0m', '')).not.toMatch(/\[[\d;]+m/);
  });

  test.each([
    ['Ctrl-D', (t) => t.type(ctrl('d')), 0],
    ['Ctrl-C twice', (t) => t.type(ctrl('c') + ctrl('c')), 0],
    ['/exit', (t) => t.send('/exit'), 0],
    ['SIGTERM', (t) => process.kill(Number(/pid (\d+)/.exec(t.text())[1]), 'SIGTERM'), 130],
  ])('is put back after %s in mid-run, and the run can be resumed', async (_, leave, code) => {
    const line = `before=$(stty -g); sh -c 'echo pid $$; exec "$@"' - "$@"; echo "code $?"; [ "$before" = "$(stty -g)" ] && echo restored`;
    const t = await talking({ script: [hang] }, [], { program: ['sh', '-c', line, '-', process.execPath, launcher()] });
    await t.send('Go');
    await t.w.untilRequests(1);
    await leave(t);
    await t.sees(`code ${code}\nrestored`);
    expect(t.text()).not.toContain('Ask anything');
    expect(t.emulator.modes).toMatchObject({ bracketedPasteMode: false, wraparoundMode: true });
    expect(t.raw().lastIndexOf('\x1b[?25h')).toBeGreaterThan(t.raw().lastIndexOf('\x1b[?25l'));
    expect((await t.w.cli(['runs', 'list', '--json'])).json.runs[0].status).toBe('cancelled');
  });
});

describe('the screen', () => {
  const edit = (old, text) => call('edit_file', { path: 'a.txt', old, new: text });
  const thinking = (text, reply) => ({
    raw(response) {
      response.write(sse([{ id: 'c', choices: [{ index: 0, delta: { reasoning_content: text } }] }]));
      response.end(delta(reply) + sse([{ id: 'c', choices: [{ index: 0, delta: {}, finish_reason: 'stop' }] }]));
    },
  });

  test('shows what failed and no advice for the model, and the same again after a resume', async (context) => {
    requiresSandbox(context);
    const failing = 'echo "FAIL: test_sum"; echo "AssertionError: 2 != 3"; echo -----; seq 20; exit 1';
    const edits = [edit('one', 'un'), edit('un', 'eins'), edit('absent', 'x')];
    const answer = thinking('**Weighing it**\n\nAt length.', 'It is **not\nyet** right.');
    const first = await talking({ files: { 'a.txt': 'one\n' }, ...scripted(...edits, sh(failing), answer) });
    await first.send('Go');
    await first.sees('/undo takes it back');
    const live = /› Go.*(?=\n\nChanged)/s.exec(first.text())[0];
    expect(live).toMatch(/exit 1\n {2}FAIL: test_sum\n {2}AssertionError: 2 != 3\n {2}… 21 more/);
    expect(live).toContain('∴ Weighing it (Ctrl-O)\n\nIt is not\nyet right.');
    expect(live).toMatch(/1 \+ un\n.*1 \+ eins\n.*does not occur in a\.txt\.\n✗ shell/s);
    first.type(ctrl('o'));
    await first.sees('At length.');
    const again = await talking(first.w, ['--resume', 'last']);
    await again.sees(live);
    await again.sees(/ [1-9]% of context/);
    await again.send('/fork');
    await again.sees('a fork.');
    await again.idle();
    expect(again.screen()).toMatch(/ [1-9]% of context/);
  });

  test("leaves a sign-in's address for the terminal to wrap, so that it can be copied", async () => {
    const [w, server] = [await world(), await oauthServer({})];
    put(join(w.home, 'config.toml'), `[mcp.servers.tickets]\nurl = "${server.url}"\n`);
    const t = await talking(w);
    await t.send('/mcp login tickets --no-browser');
    await t.sees(/To sign in, open:\nhttp/);
    expect(t.raw()).toMatch(/http:[!-~]{160,}\r/);
  });

  test('prints an answer once, though it broke off, was sent back and had its citations checked', async () => {
    const cited = (quote) => `Here it is.\nIt says so [a.md: "${quote}"].`;
    const broken = { raw: (response) => response.write(delta('Here it is.\nIt s'), () => response.end()) };
    const replies = [
      call('read_file', { path: 'a.md' }),
      broken,
      cited('the moon is cheese'),
      cited('the sky is blue'),
    ];
    const t = await talking({ files: { 'a.md': 'Today the sky is blue.\n' }, ...scripted(...replies) });
    await t.send('Go');
    await t.sees('[1] a.md');
    expect(t.w.requests).toHaveLength(4);
    expect(['Here it is.', 'It says so', 'cheese'].map((text) => count(t.text(), text))).toEqual([1, 1, 0]);
  });

  test('during a run gives the cost and switches the mode, and notifies only a person who is away', async () => {
    const ask = (question) => call('ask_user', { question, choices: ['Red', 'Green'] });
    const reply = held(ask('First; \x07?'));
    const t = await talking(scripted(call('list_files'), reply, ask('Second?')), [], {
      env: { TERM_PROGRAM: 'WezTerm' },
    });
    await t.send('Go');
    await t.w.untilRequests(2);
    await t.send('/cost');
    await t.sees(/compatible\/scripted +agent +[12] /);
    t.type('\x1b[O\x1b[Z');
    await t.sees('plan mode from the next turn');
    reply.release();
    await t.sees(() => t.raw().includes('\x1b]9;Heddle: First, \\u0007?\x1b\\'));
    t.type(`\x1b[I${enter}`);
    await t.sees('? Second?\n❯ Red');
    t.type(enter);
    await t.sees('── plan mode · Shift-Tab');
    expect(count(t.raw(), '\x1b]9;')).toBe(1);
  });

  test("Ctrl-G edits the draft in the person's editor", async () => {
    const t = await talking({}, [], { env: { EDITOR: 'perl -pi -e s/tea/coffee/' } });
    t.type(`Make tea${ctrl('g')}`);
    await t.sees('› Make coffee');
    t.type(enter);
    await t.w.untilRequests(1);
    expect(t.said()).toEqual(['Make coffee']);
  });
});

describe('chat', () => {
  test('/check lists, adds and clears the checks that later turns must pass', async (context) => {
    requiresSandbox(context);
    const w = await world({ files: CALCULATOR, ...scripted() });
    const chat = (...lines) => w.cli(['chat'], { input: `${lines.join('\n')}\n` });
    const none = "No check is set, so a change is verified with the project's tests:\n  make test\n";
    const listed = await chat('/check', '/check "make test"', '/check test -f "a b"', '/check', '/check --clear', 'Hi');
    expect(listed).toMatchObject({
      code: 0,
      stdout: `${none}Each turn must pass:\n  make test\n  test -f "a b"\n${none}All done.\n`,
    });
    expect(listed.stderr).not.toMatch(/Unchecked|Verif|Passed/);

    const asked = await chat('/check make test', 'What is this?');
    expect(asked.stderr).toMatch(/Passed +check "make test"/);
    expect(asked.stderr).not.toContain('Unchecked');

    const failed = await chat('/check test -f missing', 'Make it');
    expect([failed.code, failed.stderr]).toEqual([
      5,
      expect.stringMatching(/Sent back: a test or a check fails\.\n.*✗ Rejected/s),
    ]);
    expect(failed.stderr).not.toMatch(/Fix the cause|edit_file|Blocked:/);
    for (const bad of ['/check --all', '/check ""']) expect((await chat(bad)).code).toBe(2);
  });

  test("/verify prints the receipt, exits as the command does, and judges a goal with the conversation's model", async (context) => {
    requiresSandbox(context);
    const w = await world();
    commit(w.workspace, CALCULATOR);
    put(join(w.workspace, 'tests/negate.sh'), NEGATE_TEST['tests/negate.sh']);
    expect(await w.cli(['chat'], { input: '/verify\n/verify\n' })).toMatchObject({
      code: 5,
      stdout: expect.stringMatching(/^(✗ Rejected .*\n {2}Broken +negate.*\n){2}$/),
      stderr: expect.stringMatching(/^(Verifying…\n( {2}Running .*\n)+){2}$/),
    });
    put(join(w.workspace, 'lib.sh'), FIX['lib.sh']);
    const input = '/model compatible/other\n/verify --goal "Mend negate" --markdown\n';
    expect(await w.cli(['chat'], { input })).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^### ✓ Verified/),
    });
    expect(w.allRequests.map(({ body }) => body.model)).toEqual(['other', 'other']);
  });

  test('takes turns, commands and answers from a pipe, and nobody there can consent', async () => {
    const w = await world(
      scripted(
        'First \x1b[2J answer.',
        call('ask_user', { question: 'Which?', choices: ['Red', 'Green'] }),
        'Second answer.',
      ),
    );
    const input = '\uFEFFOne\r\n\r\nTwo \\\r\nlines\r\n2\r\n/runs list\r\n/sessions delete last\r\nyes\r\n';
    const { code, stdout, stderr } = await w.cli(['chat'], { input });
    expect(stdout).toMatch(/^First \\u001b\[2J answer\.\nSecond answer\.\nRUN +STARTED.*\nAll done\.\n$/s);
    expect(stderr).toContain('Which?\n  1. Red\n  2. Green');
    expect(stderr).toContain("needs a person's consent");
    expect([wordsIn(w.requests[2]), w.requests[2].results]).toEqual([['One', 'Two \nlines'], ['Green']]);
    expect(code).toBe(0);
  });

  test('is what a dumb terminal gets, with consent and Ctrl-C, and no escape sequence', async (context) => {
    requiresSandbox(context);
    const w = await world(scripted(sh('touch yes.txt', { unsandboxed: true }), hang));
    const t = start(w, [], { env: { TERM: 'dumb' } });
    await t.sees(/\n>$/);
    t.type('Go\r');
    await t.sees('or Enter to refuse:');
    t.type('y\r');
    await w.untilRequests(2);
    t.type(ctrl('c'));
    await t.sees('The work so far is kept');
    t.type(`/continue\r`);
    await t.sees('All done.');
    t.type(ctrl('d'));
    expect(await t.exited).toBe(0);
    expect(w.has('yes.txt')).toBe(true);
    expect(t.raw()).not.toContain('\x1b');
  });

  test.each([
    [[], 'Hi', { status: 401 }, 1],
    [['--require-verified'], 'Hi', 'Hello.', 5],
    [['--resume', 'nope'], 'Hi', 'Hello.', 2],
    [['--read-only'], '!touch a', 'Hello.', 1],
  ])('%j with %j from a pipe gives the exit code that the command line would', async (flags, input, reply, code) => {
    const w = await world({ script: [reply] });
    expect((await w.cli(['chat', ...flags], { input })).code).toBe(code);
    expect(w.has('a')).toBe(false);
  });
});

describe('completions', () => {
  const SETUPS = {
    bash: (script) => [['bash', '--noprofile', '--rcfile', script, '-i'], ''],
    zsh: (script) => [['zsh', '-f', '-i'], `autoload -U compinit; compinit -u -D; source ${script}\r`],
    fish: (script) => [['fish', '--no-config', '-i', '-C', `source ${script}`], ''],
  };

  test.for(Object.keys(SETUPS))('complete commands, flags, values and files in %s', async (shell, context) => {
    requires(context, hasProgram(shell), `apt-get install ${shell}`);
    const w = await world({ pack: true, files: { 'transcript.jsonl': '' } });
    const script = join(w.folder, 'script');
    put(script, (await w.cli(['completions', shell])).stdout);
    const [program, setup] = SETUPS[shell](script);
    const t = start(w, [], { program, columns: 200 });
    t.type(`${setup}echo $SHLVL-ready\r`);
    await t.sees(/^\d*-ready/m);
    for (const [typed, completed] of [
      ['runs un', 'runs undo'],
      ['run "a goal" --max-st', 'run "a goal" --max-steps'],
      ['chat --mode pl', 'chat --mode plan'],
      ['--resu', '--resume'],
      ['sessions import tra', 'sessions import transcript.jsonl'],
      ['phon', 'phone_home'],
    ]) {
      t.type(`${ctrl('u')}heddle ${typed}${tab}`);
      await t.sees(`heddle ${completed}`);
    }
  });
});
