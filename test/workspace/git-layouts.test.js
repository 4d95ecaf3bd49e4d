import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../support/model-server.js';
import { commit, git } from '../support/repository.js';
import { sh, stepping } from '../support/steps.js';
import { cliAsUser } from '../support/unprivileged.js';
import { put, requiresSandbox } from '../support/world.js';

const FILES = { 'src/a.txt': 'one\n' };
const LOCAL = ['-c', 'protocol.file.allow=always'];

function withSubmodule(folder, of) {
  commit(folder, { 'secret.txt': 'private words' });
  git(folder, [...LOCAL, 'submodule', 'add', of, 'lib']);
  git(folder, [...LOCAL, 'submodule', 'update', '--init', '--recursive']);
  git(folder, ['commit', '-qm', 'Add lib']);
  return join(folder, 'lib');
}

/** Each makes a checkout of the repository `origin` under `at`, and gives its top. */
const LAYOUTS = {
  'a plain repository': (_at, origin) => origin,
  'a submodule': (at, origin) => withSubmodule(join(at, 'super'), origin),
  'a nested submodule'(at, origin) {
    withSubmodule(join(at, 'middle'), origin);
    return join(withSubmodule(join(at, 'super'), join(at, 'middle')), 'lib');
  },
  'a submodule of a linked worktree'(at, origin) {
    withSubmodule(join(at, 'super'), origin);
    git(join(at, 'super'), ['worktree', 'add', '../linked']);
    git(join(at, 'linked'), [...LOCAL, 'submodule', 'update', '--init']);
    return join(at, 'linked/lib');
  },
  'a linked worktree'(at, origin) {
    git(origin, ['worktree', 'add', '../linked']);
    put(join(origin, 'secret.txt'), 'private words');
    return join(at, 'linked');
  },
  'a worktree beside a bare repository'(at, origin) {
    git(at, ['clone', '--bare', origin, 'bare.git']);
    git(join(at, 'bare.git'), ['worktree', 'add', '../main', 'main']);
    return join(at, 'main');
  },
  'a worktree inside a bare repository'(at, origin) {
    git(at, ['clone', '--bare', origin, 'bare.git']);
    for (const name of ['main', 'other']) git(join(at, 'bare.git'), ['worktree', 'add', name]);
    put(join(at, 'bare.git/other/secret.txt'), 'private words');
    return join(at, 'bare.git/main');
  },
  'a checkout with a separate git folder'(at, origin) {
    git(at, ['clone', '--separate-git-dir=store', origin, 'tree']);
    return join(at, 'tree');
  },
  'a checkout whose .git is a link'(at, origin) {
    renameSync(join(origin, '.git'), join(at, 'store'));
    symlinkSync('../store', join(origin, '.git'));
    return origin;
  },
  'a checkout that holds its separate git folder'(at, origin) {
    git(origin, ['init', `--separate-git-dir=${join(at, 'origin/.store')}`]);
    put(join(origin, '.store/info/exclude'), '.store\n');
    return origin;
  },
};

function prepare(w, layout) {
  const at = join(w.folder, 'projects');
  commit(join(at, 'origin'), FILES);
  const top = LAYOUTS[layout](at, join(at, 'origin'));
  git(top, ['config', 'user.name', 'Test']);
  git(top, ['config', 'user.email', 'test@example.com']);
  return top;
}

test.for(Object.keys(LAYOUTS))('from a subfolder of %s, git, commit, diff and undo work', async (layout, context) => {
  requiresSandbox(context);
  const w = await stepping([
    call('edit_file', { path: 'src/a.txt', old: 'one', new: 'two' }),
    sh('git status --short; git log --format=%s; git diff | tail -n 1'),
    ({ folder }) => sh(`touch "$(git rev-parse --git-dir)/planted"; git tag inside; find ${folder} -name secret.txt`),
    call('commit', { message: 'Count on' }),
    sh('git status --short; git log -1 --format=%s'),
  ]);
  const top = prepare(w, layout);
  const cli = (...args) => cliAsUser(context, w, args, { cwd: join(top, 'src') });
  await cli('run', 'the goal');
  const [, before, reach, committed, after] = w.results();
  expect(before).toBe(' M src/a.txt\nAdd files\n+two');
  expect(readdirSync(git(top, ['rev-parse', '--absolute-git-dir']))).not.toContain('planted');
  expect(git(top, ['tag'])).toBe('inside');
  expect(reach).not.toContain('secret.txt');
  expect([committed, after]).toEqual([expect.stringContaining('Committed 1 file'), 'Count on']);
  expect(git(top, ['show', 'HEAD:src/a.txt'])).toBe('two');
  expect((await cli('runs', 'diff', '--json')).json.files).toEqual([{ path: 'src/a.txt', change: 'modified' }]);
  expect((await cli('runs', 'undo', 'last')).code).toBe(0);
  expect(readFileSync(join(top, 'src/a.txt'), 'utf8')).toBe('one\n');
});

test('a new repository with a separate git folder works before its first commit, and after', async (context) => {
  requiresSandbox(context);
  const w = await stepping([
    sh('echo x > a'),
    call('commit', { message: 'First', include: ['a'] }),
    () => ({ calls: [], text: 'done' }),
    sh('git log --format=%s'),
  ]);
  git(w.workspace, ['init', '--separate-git-dir=../store']);
  git(w.workspace, ['config', 'user.name', 'Test']);
  git(w.workspace, ['config', 'user.email', 'test@example.com']);
  await w.run();
  await w.run();
  expect(w.results()).toEqual(['First']);
});

test("git works in the copy of a submodule that a read-only run's check gets", async (context) => {
  requiresSandbox(context);
  const w = await stepping([]);
  const args = ['run', 'the goal', '--json', '--read-only', '--check', 'touch made; pwd; git log --format=%s'];
  const cwd = prepare(w, 'a submodule');
  const { receipt } = (await w.cli(args, { cwd })).result;
  expect(receipt.checks).toMatchObject([{ passed: true, output: `${cwd}\nAdd files` }]);
  expect(existsSync(join(cwd, 'made'))).toBe(false);
});

test.for(Object.keys(LAYOUTS).slice(0, -1))(
  'a pointer to the repository of %s shows nothing of it',
  async (layout, context) => {
    requiresSandbox(context);
    let repository;
    const w = await stepping([() => sh(`ls ${repository}/objects; git log`)]);
    const top = prepare(w, layout);
    repository = git(top, ['rev-parse', '--path-format=absolute', '--git-common-dir']);
    // An archive can hold files of the same names and contents.
    cpSync(join(top, 'src'), join(w.workspace, 'src'), { recursive: true });
    put(join(w.workspace, '.git'), `gitdir: ${git(top, ['rev-parse', '--absolute-git-dir'])}\n`);
    await w.run();
    expect(w.results()[0]).toMatch(/No such file.*not a git repository.*only if that repository points back/s);
  },
);

test.for(['inside', 'beside'])(
  'a made-up record of a worktree %s the workspace does not show the folder above',
  async (where, context) => {
    requiresSandbox(context);
    const w = await stepping([sh('cat ../secret.txt')]);
    put(join(w.folder, 'secret.txt'), 'private words');
    const record = join(w.folder, where === 'inside' ? 'workspace/x' : 'worktrees/x');
    for (const name of ['objects', 'refs']) mkdirSync(join(w.folder, name));
    put(join(record, 'HEAD'), 'ref: refs/heads/main\n');
    put(join(record, 'commondir'), '../..\n');
    put(join(record, 'gitdir'), `${w.workspace}/.git\n`);
    put(join(w.workspace, '.git'), `gitdir: ${record}\n`);
    await w.run();
    expect(w.results()[0]).toContain('No such file');
  },
);

test('the file tools cannot write to a git folder that the workspace holds under another name', async () => {
  const w = await stepping([call('write_file', { path: '.store/hooks/pre-commit', content: 'x' })]);
  const top = prepare(w, 'a checkout that holds its separate git folder');
  await w.run('--workspace', top);
  expect([w.results()[0], existsSync(join(top, '.store/hooks/pre-commit'))]).toEqual([
    expect.stringContaining('read-only to tools'),
    false,
  ]);
});
