import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { call } from '../support/model-server.js';
import { during, gitIn, initRepository, sh, stepping } from '../support/steps.js';
import { put, requiresSandbox } from '../support/world.js';

beforeEach(requiresSandbox);

const commit = (message = 'Change', include = undefined) => call('commit', { message, include });
const commitWith = (...include) => commit('Change', include);
const edit = (path, old, replacement) => call('edit_file', { path, old, new: replacement });

function script(path, body) {
  put(path, `#!/bin/sh\n${body}\n`);
  chmodSync(path, 0o755);
}

test('a model installs a package, fixes a failing test, runs it and commits; diff shows the fix and undo takes it back', async () => {
  const files = {
    '.gitignore': 'node_modules\n',
    'package.json': '{"name":"app","type":"module","scripts":{"test":"node --test"}}\n',
    'sum.js': "import { add } from 'adder';\nexport const sum = (list) => list.reduce(add, 1);\n",
    'sum.test.js':
      "import assert from 'node:assert';\nimport { sum } from './sum.js';\nassert.equal(sum([1, 2]), 3);\n",
  };
  const steps = [
    sh('npm install --no-audit ./adder-1.0.0.tgz'),
    sh('npm test'),
    edit('sum.js', 'add, 1', 'add, 0'),
    sh('npm test'),
    call('load_tools', { group: 'git' }),
    commit('Start the sum at zero', ['package.json', 'package-lock.json']),
  ];
  const w = await stepping(steps, { files });
  put(join(w.folder, 'adder/package.json'), '{"name":"adder","version":"1.0.0","type":"module","main":"index.js"}');
  put(join(w.folder, 'adder/index.js'), 'export const add = (a, b) => a + b;');
  execFileSync('npm', ['pack', '--silent', '../adder'], { cwd: w.workspace, env: w.env });
  const git = initRepository(w.workspace);

  const { code, result } = await w.run();
  const [installed, failing, , passing, , committed] = w.results();
  expect([code, installed, failing]).toEqual([
    0,
    expect.stringContaining('added 1 package'),
    expect.stringContaining('[Exit code 1.]'),
  ]);
  expect(passing).toMatch(/pass 1/);
  expect(committed).toMatch(/^Committed 3 files as \w{10}: package-lock\.json, package\.json, sum\.js$/);
  expect([git('log', '--format=%an %s'), git('status', '--short'), git('fsck')]).toEqual([
    'Test Start the sum at zero\nTest First',
    '',
    '',
  ]);

  expect((await w.cli(['runs', 'diff', result.runId])).stdout).toMatch(/^-export .*add, 1\);\n\+export .*add, 0\);$/m);
  expect((await w.cli(['runs', 'undo', result.runId])).code).toBe(0);
  expect([git('log', '--format=%s'), git('status', '--short')]).toEqual(['First', '']);
  expect(w.has('package-lock.json')).toBe(false);
});

test("only the run's changes are committed, even within a file that the user has changed, and twice in a run", async () => {
  const lines = 'one\n2\n3\n4\n5\n6\n7\nlast\n';
  const steps = [
    edit('both', 'one', 'ONE'),
    sh('rm gone; echo secret > .env; ln -s both link'),
    commitWith('gone', 'link'),
    edit('both', 'ONE', 'Uno'),
    commit(),
    commit(),
  ];
  const w = await stepping(steps, { files: { both: lines, staged: 'a', gone: 'x', '.gitignore': '.env' } });
  const git = initRepository(w.workspace);
  put(join(w.workspace, 'both'), lines.replace('last', 'mine'));
  put(join(w.workspace, 'staged'), 'b');
  put(join(w.workspace, 'untracked'), '');
  git('add', 'staged');
  await w.run();
  expect(git('show', '--name-status', '--format=', 'HEAD~1')).toBe('M\tboth\nD\tgone\nA\tlink');
  expect(`${git('show', 'HEAD:both')}\n`).toBe(lines.replace('one', 'Uno'));
  expect(git('status', '--short')).toBe(' M both\nM  staged\n?? untracked');
  expect(w.results().at(-1)).toContain('no changes to commit');
});

test("work that cannot be told from the user's is not committed", async () => {
  const w = await stepping([edit('a', 'mine', 'ours'), commit()], { files: { a: 'old\n' } });
  const git = initRepository(w.workspace);
  put(join(w.workspace, 'a'), 'mine\n');
  await w.run();
  expect([w.results()[1], git('rev-list', '--count', 'HEAD')]).toEqual([
    expect.stringContaining('cannot be told apart'),
    '1',
  ]);
});

test("hooks run in the sandbox and can refuse, and the repository's configuration runs nothing on the host", async () => {
  const w = await stepping(
    [sh('echo bad > a'), commitWith('a'), sh('echo good > a'), commit('$(touch pwned) --amend', ['a'])],
    {
      files: { a: '', '.gitattributes': '* filter=spy' },
    },
  );
  const git = initRepository(w.workspace);
  const spy = `echo "$0" >> ${w.folder}/escaped`;
  script(
    join(w.workspace, '.git/hooks/pre-commit'),
    `${spy}\ngit show :a | grep good || { echo "a is not good"; exit 1; }`,
  );
  script(join(w.workspace, '.git/hooks/commit-msg'), 'echo "Checked: yes" >> "$1"');
  for (const name of ['reference-transaction', 'post-index-change', 'post-commit'])
    script(join(w.workspace, '.git/hooks', name), spy);
  git('config', 'core.fsmonitor', `${spy}; false`);
  git('config', 'filter.spy.clean', `${spy}; cat`);
  await w.run();
  expect(existsSync(join(w.folder, 'escaped')) && readFileSync(join(w.folder, 'escaped'), 'utf8')).toBe(false);
  expect(w.results()[1]).toMatch(/pre-commit hook exited with 1.*a is not good/s);
  expect([git('log', '-1', '--format=%B'), w.has('pwned')]).toEqual(['$(touch pwned) --amend\nChecked: yes', false]);
});

test("a hook cannot slip the user's files into the commit", async () => {
  const w = await stepping([sh('echo x > a'), commitWith('a')]);
  const git = initRepository(w.workspace);
  put(join(w.workspace, 'private'), '');
  script(join(w.workspace, '.git/hooks/pre-commit'), 'git add -A');
  await w.run();
  expect([w.results()[1], git('rev-list', '--count', 'HEAD')]).toEqual([
    expect.stringContaining('a hook added private'),
    '1',
  ]);
});

test('it works in a linked worktree, and on a branch with no commit yet', async () => {
  const end = { raw: (response) => response.destroy() };
  const w = await stepping([
    sh('echo x > a; git status --short'),
    commitWith('a'),
    end,
    sh('echo x > a'),
    commitWith('./a'),
  ]);
  put(join(w.home, 'config.toml'), '[models]\nretries = 0');
  const git = initRepository(w.workspace);
  git('worktree', 'add', '-q', '../linked');
  git('checkout', '-q', '--orphan', 'fresh');
  await w.run('--workspace', '../linked');
  expect([w.results()[0], gitIn(join(w.folder, 'linked'))('log', '--format=%s')]).toEqual(['?? a', 'Change\nFirst']);
  await w.run();
  expect([git('log', '--format=%s'), git('status', '--short')]).toEqual(['Change', '']);
});

test('a nested repository, a folder turned into a link and an odd name never let an ignored file in', async () => {
  const files = { '.gitignore': 'z.env', 'docs/a': 'a', 'lib/x': 'x', 'run.sh': 'a\n' };
  const w = await stepping(
    [
      sh('echo y > lib/y; rm -r docs; ln -s lib docs; echo b >> run.sh; echo x > ":(odd)"; echo KEY > z.env'),
      commitWith('lib', 'docs/', 'run.sh', ':(odd)', 'z.env'),
    ],
    { files },
  );
  initRepository(join(w.workspace, 'lib'));
  const git = initRepository(w.workspace);
  chmodSync(join(w.workspace, 'run.sh'), 0o755);
  await w.run();
  expect(w.results()[1]).toMatch(/: :\(odd\), docs, docs\/a, run\.sh\nLeft out.*lib\/y$/);
  expect(git('ls-tree', 'HEAD', 'run.sh')).toMatch(/^100644/);
});

test("a hook that stages whole files cannot bring the user's lines in, and steps that the user committed are no obstacle", async () => {
  const lines = 'one\n2\n3\n4\n5\n6\n7\nlast\n';
  const userCommits = (w) => gitIn(w.workspace)('commit', '-qam', 'Mine');
  const w = await stepping([edit('a', 'one', 'two'), commit(), userCommits, edit('a', 'two', 'three'), commit()], {
    files: { a: lines },
  });
  const git = initRepository(w.workspace);
  script(join(w.workspace, '.git/hooks/pre-commit'), 'git diff --cached --name-only | xargs git add');
  put(join(w.workspace, 'a'), lines.replace('last', 'mine'));
  await w.run();
  expect(w.results()[1]).toContain("staged the user's uncommitted work in a");
  expect([git('log', '--format=%s'), git('status', '--short')]).toEqual(['Change\nMine\nFirst', '']);
});

test('what the user saves during a command is not committed, and the model must say which files are its own', async () => {
  const save = (w) =>
    Object.entries({ 'notes.md': 'mine\n', theirs: 'mine\n', a: 'two\nmine\n' }).map(([name, text]) =>
      put(join(w.workspace, name), text),
    );
  const steps = [edit('a', 'one', 'two'), during(save, { after: 'echo 1 > lock; echo 2 > later' })];
  const w = await stepping([...steps, commit(), commitWith('lock'), commitWith('later')], {
    files: { a: 'one\n', theirs: 'old\n' },
  });
  const git = initRepository(w.workspace);
  await w.run();
  expect(w.results().slice(2)).toEqual([
    expect.stringMatching(/Nothing was committed.*notes\.md.*"include"/),
    expect.stringMatching(/^Committed 2 files as \w+: a, lock\nLeft out/),
    expect.stringMatching(/^Committed 1 file as \w+: later\n/),
  ]);
  expect(git('status', '--short')).toBe(' M a\n M theirs\n?? notes.md');
  expect(git('show', 'HEAD:a')).toBe('two');
});

test("an earlier turn's changes are committed, less what the user has discarded since", async () => {
  const end = { raw: (response) => response.destroy() };
  const w = await stepping([edit('a', 'one', 'two'), edit('b', 'one', 'two'), end, commit()], {
    files: { a: 'one\n', b: 'one\n' },
  });
  put(join(w.home, 'config.toml'), '[models]\nretries = 0');
  const git = initRepository(w.workspace);
  const { result } = await w.run();
  git('checkout', 'b');
  await w.run('--session', result.sessionId);
  expect([git('show', '--name-only', '--format=%s'), git('status', '--short')]).toEqual(['Change\n\na', '']);
});
