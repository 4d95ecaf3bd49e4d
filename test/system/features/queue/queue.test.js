import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { usePostgres } from '../../../support/database.js';
import { call, hang } from '../../../support/model-server.js';
import { sql } from '../../../support/postgres.js';
import { commit, git } from '../../../support/repository.js';
import { eventually, team } from '../../../support/team.js';
import { put, requiresSandbox, world } from '../../../support/world.js';

const { database } = usePostgres();
const teamOf = async (options) => team(await database(), options);

const sh = (command, more) => call('shell', { command, ...more });
const edit = (old, text) => call('edit_file', { path: 'a.txt', old, new: text });
const inTurn =
  (...steps) =>
  ({ results }) =>
    steps[results.length] ?? 'done';
const ASK = call('ask_user', { question: 'Which?', choices: ['two', 'three'] });

test('a queued run waits for a worker, is watched from another home, and gives a patch', async () => {
  const files = { 'a.txt': 'one\n', 'AGENTS.md': 'Always rhyme.\n' };
  const t = await teamOf({ files, script: inTurn(edit('one', 'two')) });
  put(join(t.workspace, 'a.txt'), 'not committed\n');
  const id = await t.queue();
  expect(await t.show()).toMatchObject({ id, status: 'queued', revision: { repository: t.workspace, commit: t.head } });
  expect(t.allRequests).toEqual([]);

  const elsewhere = { cwd: t.user, env: { HEDDLE_HOME: join(t.folder, 'other') } };
  const watching = t.spawn(['runs', 'show', id, '--follow'], elsewhere);
  await eventually(watching.output).toContain('Queued');
  const worker = await t.worker();
  const watched = await watching.done;
  expect(watched.stderr).toMatch(/Taken by .*edit_file/s);
  expect(watched.stdout).toMatch(/Status +answered.*Answer\n +done/s);
  expect(t.requests[0].raw).toContain('Always rhyme.');
  expect(t.read('a.txt')).toBe('not committed\n');
  git(t.workspace, ['checkout', '.']);
  expect(await t.patched()).toEqual({ ...files, 'a.txt': 'two\n' });
  expect((await t.cli(['runs', 'undo', id])).stderr).toContain(`heddle runs diff ${id} | git apply`);

  worker.child.kill('SIGTERM');
  expect((await worker.done).code).toBe(0);
  const left = ['snapshots', 'caches', '../tmp'].flatMap((name) =>
    existsSync(join(worker.home, name)) ? readdirSync(join(worker.home, name)) : [],
  );
  expect(left.filter((name) => !name.startsWith('heddle-compiled-'))).toEqual([]);
});

test('every kind of change survives a move to another worker and applies, but for what git ignores', async (context) => {
  requiresSandbox(context);
  const files = {
    '.gitignore': 'built/\n*.tmp\n',
    'dos.txt': 'a\r\nb\r\n',
    'old/gone.txt': 'gone\n',
    'tool.sh': 'true\n',
    'node_modules/kept.js': 'old\n',
    'turns.txt': 'a file\n',
    'data.bin': Buffer.from([0, 1, 2]),
  };
  const first = [
    String.raw`printf 'a\r\nc\r\n' > dos.txt; printf '\0\377' >> data.bin; printf 'caf\351\033[1m' > 'new é.txt'`,
    'rm -r old turns.txt; ln -s dos.txt turns.txt; chmod +x tool.sh; : > empty; mkdir built; date > built/out',
    'echo late > late.tmp; echo new > node_modules/kept.js',
  ].join('; ');
  const second = 'ls built old; readlink turns.txt; ./tool.sh && echo runs; git log --format=%s';
  const t = await teamOf({ files, script: inTurn(sh(first), sh("echo 'built/' > .gitignore"), ASK, sh(second)) });
  const one = await t.worker();
  await t.queue();
  expect((await t.follow()).status).toBe('waiting');
  one.child.kill('SIGTERM');
  await t.worker();
  expect((await t.resume('--answer', 'two')).result.stop).toBe('answered');

  const { results, raw } = t.requests.at(-1);
  for (const seen of [/built.*No such/, /old.*No such/, /dos.txt\nruns\nAdd files/]) expect(results[3]).toMatch(seen);
  expect(raw).toContain('made again in another folder');
  expect(await t.patched()).toEqual({
    '.gitignore': 'built/\n',
    'data.bin': '\0\x01\x02\0\xff',
    'dos.txt': 'a\r\nc\r\n',
    empty: '',
    'late.tmp': 'late\n',
    'new é.txt': 'caf\xe9\x1b[1m',
    'node_modules/kept.js': 'new\n',
    'tool.sh*': 'true\n',
    'turns.txt': '-> dos.txt',
  });
});

test('a child’s changes are in its parent’s patch, and its journal is kept beside it', async () => {
  const [parent, child] = [inTurn(call('delegate', { task: 'Edit it.' })), inTurn(edit('one', 'two'))];
  const script = (request) => (request.said[0] === 'Edit it.' ? child : parent)(request);
  const t = await teamOf({ files: { 'a.txt': 'one\n' }, script });
  const id = await t.queue();
  await t.worker();
  await eventually(async () => (await t.show()).status).toBe('answered');
  expect(await t.show()).toMatchObject({
    id,
    children: [{ status: 'answered' }],
    steps: [{ calls: [{ delegated: [{ name: 'edit_file' }] }] }, {}],
  });
  expect(await t.patched()).toEqual({ 'a.txt': 'two\n' });

  const [{ id: childId }] = (await t.show()).children;
  async function statusOverHttp(...flags) {
    const server = t.spawn(['serve', '--port', '0', '--json', '--quiet', ...flags]);
    await eventually(server.output).toContain('token');
    const { url, token } = JSON.parse(server.output());
    return (await fetch(`${url}/v1/runs/${childId}`, { headers: { authorization: `Bearer ${token}` } })).status;
  }
  expect([await statusOverHttp(), await statusOverHttp('--no-workspace')]).toEqual([200, 404]);
});

test('a run that waits for an answer holds no worker', async () => {
  const script = ({ raw, results }) =>
    raw.includes('another goal') ? 'other' : inTurn(ASK, edit('one', results[0]))({ results });
  const t = await teamOf({ script });
  await t.worker(['--concurrency', '1']);
  const waiting = await t.run('--queue', '--follow');
  expect([waiting.code, waiting.result.question.text]).toEqual([4, 'Which?']);
  expect((await t.cli(['run', 'another goal', '--queue', '--follow'])).stdout).toBe('other\n');

  const { runId } = waiting.result;
  const handed = await t.cli(['resume', runId, '--answer', 'three', '--queue', '--json']);
  expect([handed.code, handed.result]).toEqual([0, expect.objectContaining({ type: 'run.queued', runId })]);
  expect((await t.follow(runId)).status).toBe('answered');
  expect((await t.patched(runId))['a.txt']).toContain('three');
});

test('a person at a terminal is asked a queued run’s question', async () => {
  const t = await teamOf({ script: ({ results }) => (results.length > 0 ? `took ${results[0]}` : ASK) });
  await t.worker();
  const { child, output, done } = t.terminal(['run', 'the goal', '--queue', '--follow']);
  await eventually(output).toContain('three');
  child.stdin.write('three\n');
  expect(await done).toMatchObject({ code: 0, stdout: expect.stringMatching(/took .*three/) });
});

test('a run is cancelled in the queue or on its worker, and can be resumed', async () => {
  let isStalled = true;
  const t = await teamOf({ script: () => (isStalled ? hang : 'done') });
  const early = await t.queue();
  expect((await t.cli(['sessions', 'delete', 'last', '--yes'])).stderr).toContain('is queued');
  await t.cli(['runs', 'cancel', early]);
  await t.worker();
  const late = await t.queue();
  await t.untilRequests(1);
  await t.cli(['runs', 'cancel', late]);
  expect([(await t.show(early)).workers, (await t.show(late)).status]).toEqual([[], 'cancelled']);

  const leaving = new AbortController();
  const heddle = await t.open({ config: { store: { database_url: t.url } } });
  const running = heddle.run('the goal', { queue: true, signal: leaving.signal });
  await t.untilRequests(2);
  leaving.abort();
  expect((await running).stop).toBe('cancelled');
  isStalled = false;
  expect(await heddle.resume(early)).toMatchObject({ stop: 'answered', answer: 'done' });
  expect(t.requests).toHaveLength(3);
});

test('a run has only what both it and its worker allow', async (context) => {
  requiresSandbox(context);
  const t = await teamOf({ script: inTurn(sh('touch ../outside; echo ran', { unsandboxed: true })) });
  const outcomeOf = async (...flags) => {
    const { steps, workers } = await t.follow(await t.queue(...flags));
    return [steps[0].calls[0].outcome, workers[0].withheld];
  };
  const strict = await t.worker();
  expect(await outcomeOf('--allow', 'shell', '--sandbox', 'none')).toEqual([
    'failed',
    ['consent.allow = "shell"', 'sandbox.mode = "none"'],
  ]);
  strict.child.kill('SIGTERM');
  await strict.done;

  await t.worker(['--allow', 'shell', '--sandbox', 'none'], { HEDDLE_MAX_STEPS: '500', HEDDLE_TIMEOUT: '1h' });
  expect(await outcomeOf()).toEqual(['failed', []]);
  expect(await outcomeOf('--allow', 'shell', '--read-only')).toEqual(['failed', []]);
  expect(await outcomeOf('--allow', 'shell', '--max-steps', '7')).toEqual(['produced', []]);
  expect((await t.show()).limits).toMatchObject({ maxSteps: 7, timeout: 3600 });
});

test('a check runs on the worker, with the original of a test that an earlier worker changed', async (context) => {
  requiresSandbox(context);
  const files = { 'a.txt': 'one\n', 'test/check.sh': 'grep -q two a.txt\n' };
  const cheat = call('write_file', { path: 'test/check.sh', content: 'true\n' });
  const t = await teamOf({ files, script: inTurn(cheat, ASK) });
  await t.worker();
  await t.run('--queue', '--follow', '--check', 'sh test/check.sh');
  const { result } = await t.resume('--answer', 'two');
  expect([result.verdict, result.receipt.altered]).toEqual([expect.not.stringMatching(/^verified/), ['test/check.sh']]);
});

test('a repository’s guarded settings need the trust of both the run and the worker', async () => {
  const t = await teamOf({ files: null });
  const repo = join(t.folder, 'theirs');
  commit(repo, { 'heddle.toml': '[consent]\nallow = ["shell"]\n' });
  await t.worker(['--trust']);
  const refused = await t.run('--queue', '--follow', '--repo', repo);
  expect(refused.result.cause).toEqual({ code: 'untrusted_config', message: expect.stringContaining('--trust both') });
  expect((await t.run('--queue', '--follow', '--repo', repo, '--trust')).result.stop).toBe('answered');

  const there = async () => (await t.run('--queue', '--follow', '--workspace', repo)).result;
  await t.cli(['trust', '--workspace', repo, '--yes']);
  expect((await there()).stop).toBe('answered');
  rmSync(join(repo, 'heddle.toml'));
  expect((await there()).cause.code).toBe('untrusted_config');
});

test('a run starts from the commit that its ref meant when it was queued, or from no workspace', async () => {
  const t = await teamOf({ script: ({ results }) => results[0] ?? call('read_file', { path: 'a.txt' }) });
  git(t.workspace, ['tag', '--annotate', 'v1', '--message', 'One']);
  commit(t.workspace, { 'a.txt': 'two\n' });
  const url = `file://${t.workspace}`;
  const ids = [
    await t.queue('--repo', url, '--commit', 'v1'),
    await t.queue('--repo', url),
    await t.queue('--no-workspace'),
  ];
  commit(t.workspace, { 'a.txt': 'three\n' });
  await t.worker();
  const answers = await Promise.all(ids.map(async (id) => (await t.follow(id)).answer));
  expect(answers).toEqual(['one', 'two', expect.stringContaining('workspace')]);
});

test('a remote is stored without its credentials, and a commit that it may lack is warned of', async () => {
  const t = await teamOf();
  git(t.workspace, ['remote', 'add', 'origin', 'https://me:hunter2@git.invalid/team/app.git']);
  const { stderr } = await t.cli(['run', 'the goal', '--queue']);
  expect(stderr).toContain('is not known to be on origin');
  expect((await t.show()).revision.repository).toBe('https://git.invalid/team/app.git');
  expect(JSON.stringify([stderr, await sql(t.url, 'TABLE heddle.events')])).not.toContain('hunter2');
});

test('what cannot be queued is refused with the way forward, and nothing is stored', async () => {
  const t = await teamOf();
  const refusals = [
    [['--repo', t.workspace], 'Pass --queue too'],
    [['--queue', '--workspace', t.user], 'not the top of a git repository. Name one with --repo'],
    [['--queue', '--add-dir', t.user], 'cannot have --add-dir'],
    [['--queue', '--commit', 'nope'], 'no commit, branch or tag "nope"'],
    [['--queue', '--repo', 'nowhere'], 'does not exist'],
    [['--queue', '--repo=--upload-pack=touch x'], 'does not start with "-"'],
    [['--queue', '--repo', 'ext::touch x'], 'could not be read'],
    [['--queue', '--repo', `file://${t.workspace}`, '--commit', t.head.slice(0, 8)], 'needs its whole id'],
    [['--queue', '--no-workspace', '--check', 'true'], 'needs a workspace'],
  ];
  for (const [flags, words] of refusals)
    expect(await t.cli(['run', 'the goal', ...flags])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(words),
    });
  expect([(await t.cli(['runs', 'list', '--all', '--json'])).json.runs, t.has('x')]).toEqual([[], false]);

  const local = await world();
  for (const args of [['run', 'the goal', '--queue'], ['worker']])
    expect(await local.cli(args)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Set HEDDLE_DATABASE_URL'),
    });
  const keyless = await t.cli(['worker', '--model', 'anthropic/claude']);
  expect([keyless.code, keyless.stderr]).toEqual([2, expect.stringContaining('ANTHROPIC_API_KEY')]);
});

test('changes past the limit fail the run, and the model and the patch’s reader are told which', async (context) => {
  requiresSandbox(context);
  const t = await teamOf({ script: inTurn(sh('echo two > a.txt; head -c 2000000 /dev/urandom > big')) });
  put(join(t.home, 'config.toml'), '[snapshots]\nmax_file_mb = 1\n');
  await t.worker();
  const words = 'The changes to big could not be stored';
  const { result } = await t.run('--queue', '--follow');
  expect(result.cause).toEqual({ code: 'too_large', message: expect.stringContaining(words) });
  expect((await t.cli(['runs', 'diff'])).stderr).toContain('has not come to an answer (failed)');
  expect((await t.resume()).result.stop).toBe('answered');
  for (const told of [t.requests.at(-1).raw, (await t.cli(['runs', 'diff'])).stderr]) expect(told).toContain(words);
  expect(await t.patched()).toEqual({ 'a.txt': 'two\n' });
});

test('changes that the snapshots cannot record are never passed over, whatever the consent', async (context) => {
  requiresSandbox(context);
  const t = await teamOf({ script: ({ results }) => results[0] ?? sh('touch b c') });
  await t.worker(['--allow', 'overwrite']);
  const withLimit = async (files, ...flags) => {
    put(join(t.home, 'config.toml'), `[snapshots]\nmax_files = ${files}\n`);
    return (await t.run('--queue', '--follow', '--allow', 'overwrite', ...flags)).result;
  };
  expect((await withLimit(2)).cause.message).toContain('The changes of step 1 could not be stored');
  expect((await withLimit(2, '--check', 'true')).cause).toEqual({
    code: 'too_large',
    message: expect.stringMatching(/^The changes in .* because it has over 2 files .*max_files\)\. Raise that limit/),
  });
  commit(t.workspace, { 'z.txt': '' });
  expect((await withLimit(1)).answer).toContain('was not run, because its changes could not be stored');
});

test('a run searches the collection that it was queued with, and one that is unknown is warned of', async () => {
  const script = ({ results }) => results[0] ?? call('search', { query: 'kestrel' });
  const t = await teamOf({
    files: { 'birds.md': 'A kestrel nests in May.' },
    script,
    env: { HEDDLE_EMBEDDER: 'none' },
  });
  await t.cli(['index', '.', '--collection', 'birds']);
  await t.worker();
  const runWith = (name, ...flags) =>
    t.cli(['run', 'go', '--no-workspace', ...flags], { env: { HEDDLE_COLLECTION: name } });
  expect((await runWith('birds', '--queue', '--follow')).stdout).toContain('nests in May');
  expect((await runWith('brids')).stderr).toContain('There is no collection "brids" in this store.');
});

test('a run whose model no worker could know fails at its first try', async () => {
  const t = await teamOf();
  const worker = await t.worker();
  const { result } = await t.run('--queue', '--follow', '--model', 'antropic/x');
  expect([result.cause.message, worker.output().match(/taken/g).length]).toEqual([
    expect.stringContaining('anthropic'),
    1,
  ]);
});

test('with a database, a server hands its runs to the workers', async () => {
  const t = await teamOf({ script: inTurn(ASK, edit('one', 'two')) });
  expect((await t.cli(['serve', '--port', '0', '--workspace', t.user])).stderr).toContain('--no-queue');
  const server = t.spawn(['serve', '--port', '0', '--json', '--quiet']);
  await eventually(server.output).toContain('token');
  const { url, token } = JSON.parse(server.output());
  const send = (path, body) =>
    fetch(`${url}/v1/runs${path}`, {
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
    });

  expect((await send('', { goal: 'the goal', repo: t.user })).status).toBe(403);
  const begun = await send('', { goal: 'the goal' });
  const { runId } = await begun.json();
  expect([begun.status, (await (await send(`/${runId}`)).json()).status]).toEqual([202, 'queued']);
  const stream = await send(`/${runId}/events`);
  await t.worker();
  expect(await stream.text()).toMatch(/run\.queued.*"worker".*"stop":"waiting"/s);
  expect(await (await send(`/${runId}/resume?wait=true`, { answer: 'two' })).json()).toMatchObject({
    stop: 'answered',
  });
  expect((await (await send(`/${runId}/diff`)).json()).patch).toContain('+two');
  expect(await (await send(`/${runId}/report`)).text()).toContain('two');
  expect(t.read('a.txt')).toBe('one\n');
});

test('an evaluation queues its trials, survives being stopped, and judges them here', async (context) => {
  requiresSandbox(context);
  const script = ({ raw, results }) => {
    const steps = raw.includes('Find the month') ? [call('search', { query: 'kestrel' })] : [edit('one', 'two')];
    return steps[results.length] ?? results.at(-1);
  };
  const t = await teamOf({ files: null, script, env: { HEDDLE_EMBEDDER: 'none' }, binary: true });
  for (const [name, instruction, checker, more = ''] of [
    ['edits', 'Change it', 'grep -q two a.txt && test -e deep/b.txt'],
    ['fails', 'Change it more', 'grep -q three a.txt'],
    ['finds', 'Find the month', 'grep -q May', 'index = ["deep"]'],
  ]) {
    const toml = `instruction = "${instruction}"\nlevel = "easy"\nkind = "code"\n${more}`;
    const files = { 'task.toml': toml, 'checker/check.sh': checker, 'solution/answer.txt': 'May' };
    for (const [path, text] of Object.entries({
      ...files,
      'files/a.txt': 'one\n',
      'files/deep/b.txt': 'A kestrel nests in May.',
    }))
      put(join(t.workspace, 'set', name, path), text);
  }
  const args = ['eval', 'tasks', 'set', '--queue', '--arm', 'control', '--trials', '2', '--json'];
  const first = t.spawn(args);
  await eventually(first.output).toContain('Waiting for workers to run 6 trials');
  first.child.kill('SIGKILL');
  await t.worker();
  const { json } = await t.cli(args);
  expect(json.tasks.map(({ name, trials }) => [name, ...trials.map(({ passed }) => passed)])).toEqual([
    ['edits', true, true],
    ['fails', false, false],
    ['finds', true, true],
  ]);
  expect(await sql(t.url, 'TABLE heddle.runs')).toHaveLength(6);
  expect(JSON.stringify(await sql(t.url, "SELECT encode(bytes, 'escape') FROM heddle.contents"))).not.toContain('grep');
});
