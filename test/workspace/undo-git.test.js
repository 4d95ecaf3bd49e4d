import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { call } from '../support/model-server.js';
import { during, gitIn, initRepository, sh, stepping } from '../support/steps.js';
import { put, requiresSandbox } from '../support/world.js';

beforeEach(requiresSandbox);

const undo = (w, ...flags) => w.cli(['runs', 'undo', 'last', ...flags]);
const redo = (w) => w.cli(['runs', 'redo', 'last']);

/** A repository on main, and a teammate's branch that changes `a` and adds `sub/theirs`. */
async function team(steps) {
  const w = await stepping(steps, { files: { a: 'one\n', b: 'one\n', 'sub/c': 'one\n' } });
  const git = initRepository(w.workspace);
  const save = (path, content) => put(join(w.workspace, path), content);
  const commit = (path, content) => [save(path, content), git('add', path), git('commit', '-qm', `Change ${path}`)];
  git('checkout', '-qb', 'teammate');
  commit('a', 'teammate\n');
  commit('sub/theirs', 'new\n');
  git('checkout', '-q', 'main');
  const state = () => [
    git('for-each-ref', 'refs/heads', 'refs/tags'),
    git('status', '--branch', '--porcelain=v2'),
    git('status'),
    git('stash', 'list'),
    git('diff', 'HEAD'),
  ];
  return Object.assign(w, { git, save, commit, state, go: (...flags) => w.run('--sandbox', 'none', ...flags) });
}

test.each([
  ['a merge', 'git merge --no-ff -m Merge teammate'],
  ['a new branch with a commit and a tag', 'git switch -c work; echo run > a; git commit -qm Work a; git tag v1'],
  ['a detached checkout, and a deleted branch', 'git switch --detach teammate; git branch -D teammate'],
  ['a stash, and a hard reset', 'git stash; git reset --hard teammate'],
  ['a merge that stopped at a conflict', 'echo run > a; git commit -qm Work a; git stash; git merge teammate'],
  ['a rebase that stopped at a conflict', 'echo run > a; git commit -qam Work; git rebase teammate'],
  ['what was staged', 'git rm -q --cached a; git add sub'],
])('undo takes back %s, files and refs together, and redo brings both', async (_, command) => {
  const w = await team(command.split('; ').map((part) => sh(part)));
  w.save('sub/c', 'not staged\n');
  w.save('b', 'mine\n');
  // Git makes no merge commit while something is staged.
  if (!command.includes('--no-ff')) w.git('add', 'b');
  const before = w.state();
  await w.go();
  const after = w.state();
  expect(after).not.toEqual(before);
  const { code, stdout } = await undo(w);
  expect([code, stdout, w.state()]).toEqual([0, expect.stringContaining('In git: '), before]);

  w.git('reflog', 'expire', '--expire-unreachable=now', 'HEAD', 'main');
  w.git('gc', '-q', '--prune=1.hour.ago');
  expect([(await redo(w)).code, w.state()]).toEqual([0, after]);
});

test('a commit that undo takes off its branch outlives any clearing up', async () => {
  const w = await team([call('write_file', { path: 'a', content: 'run\n' }), call('commit', { message: 'Work' })]);
  await w.run();
  const commit = w.git('rev-parse', 'HEAD');
  expect((await undo(w, '--to', '1')).stdout).toMatch(/^In git: main: \w{7} → \w{7}; the index: 1 file\n$/);
  expect(w.git('status', '--short')).toBe(' M a');
  w.git('reflog', 'expire', '--expire=now', '--all');
  w.git('gc', '-q', '--prune=now');
  await redo(w);
  expect([w.git('rev-parse', 'HEAD'), w.git('status', '--short')]).toEqual([commit, '']);
});

test.each([
  ['committed on top of it', (w) => w.commit('b', 'mine\n'), /main was changed by someone else/],
  ['switched to another branch', (w) => w.git('switch', '-qc', 'other'), /HEAD was changed by someone else/],
  ['edited one of its files', (w) => w.save('a', 'mine\n'), /a cannot go along, and git's history must stay whole/],
])('neither files nor refs of a merge go back once the user has %s', async (_, act, reason) => {
  const w = await team([sh('git merge --no-ff -m Merge teammate'), sh('echo run > apart')]);
  await w.go();
  act(w);
  const head = w.git('rev-parse', 'HEAD');
  const { code, stdout } = await undo(w);
  expect([code, stdout]).toEqual([1, expect.stringMatching(reason)]);
  expect([w.git('rev-parse', 'HEAD'), w.has('sub/theirs'), w.has('apart')]).toEqual([head, true, false]);
});

test('what the user has staged or branched since stays, when the rest goes back', async () => {
  const w = await team([sh('git merge --no-ff -m Merge teammate')]);
  await w.go();
  w.save('b', 'mine\n');
  w.git('add', 'b');
  w.git('branch', 'mine');
  expect((await undo(w)).code).toBe(0);
  expect([w.git('status', '--short'), w.git('log', '--format=%s'), w.git('log', '-1', '--format=%s', 'mine')]).toEqual([
    'M  b',
    'First',
    'Merge',
  ]);
});

test('in a sparse checkout, what is left out stays so', async () => {
  const w = await team([sh('git merge teammate')]);
  w.git('sparse-checkout', 'set', 'elsewhere');
  await w.go();
  for (const verb of [undo, redo]) expect([(await verb(w)).code, w.git('status', '--short')]).toEqual([0, '']);
});

test('a merge that reached beyond the workspace is left whole', async () => {
  const w = await team([sh('git merge --no-ff -m Merge teammate')]);
  await w.go('--workspace', 'sub');
  const { stdout } = await undo(w, '--workspace', 'sub');
  expect([stdout, w.git('status', '--short')]).toEqual([expect.stringContaining('files outside the workspace'), '']);
});

test("the user's own merge during a sandboxed command is not taken for the run's", async () => {
  const w = await team([during(() => w.git('merge', 'teammate'), { after: 'echo run > b' })]);
  await w.run();
  expect((await undo(w)).stderr).toMatch(/may or may not have changed them: a, sub\/theirs/);
  expect([w.git('status', '--short'), w.read('a')]).toEqual(['', 'teammate\n']);
});

test('a branch that moves in another worktree meanwhile is left alone', async () => {
  const w = await team([
    during(() => other('commit', '-qm', 'There', '--allow-empty'), { after: 'git commit -qm Here --allow-empty' }),
  ]);
  w.git('worktree', 'add', '-q', '../other', 'teammate');
  const other = gitIn(join(w.folder, 'other'));
  await w.go();
  await undo(w);
  expect([w.git('log', '-1', '--format=%s'), other('log', '-1', '--format=%s')]).toEqual(['First', 'There']);
});

test("undo runs none of the repository's hooks or filters", async () => {
  const w = await team([sh('git merge teammate')]);
  await w.go();
  const planted = `touch ${w.folder}/ran`;
  for (const name of ['reference-transaction', 'post-index-change'])
    put(join(w.folder, 'hooks', name), `#!/bin/sh\n${planted}`);
  w.git('config', 'core.hooksPath', join(w.folder, 'hooks'));
  w.git('-c', `alias.x=!chmod +x ${w.folder}/hooks/*`, 'x');
  for (const key of ['core.fsmonitor', 'filter.x.clean', 'filter.x.smudge']) w.git('config', key, planted);
  put(join(w.workspace, '.git/info/attributes'), '* filter=x');
  expect([(await undo(w)).code, w.read('a'), existsSync(join(w.folder, 'ran'))]).toEqual([0, 'one\n', false]);
});

test('a deleted repository is named, and its files come back', async () => {
  const files = Object.fromEntries(Array.from({ length: 300 }, (_, i) => [`src/${i}`, `file ${i}`]));
  const w = await stepping([sh('true'), sh('rm -rf .git src', { unsandboxed: true })], { files });
  initRepository(w.workspace);
  await w.run('--allow', 'rm -rf .git src');
  const { stdout } = await undo(w);
  expect(stdout).toMatch(
    /^Took back 300 files.*Cannot be taken back: the deletion of \.git\.\n.*1 call with no sandbox/s,
  );
  expect(w.read('src/7')).toBe('file 7');
});

test('a split index is still whole after a commit, and after its undo', async () => {
  const w = await team([
    sh('echo run | tee a b > sub/c'),
    call('commit', { message: 'Work', include: ['a', 'b', 'sub'] }),
  ]);
  w.git('config', 'core.splitIndex', 'true');
  w.git('update-index', '--split-index');
  await w.run();
  expect([w.git('status', '--short'), (await undo(w)).code, w.git('status', '--short')]).toEqual(['', 0, '']);
});

test('a stash is not dropped while the work in it cannot come back', async () => {
  const w = await team([sh('git stash -u')]);
  w.save('draft', 'mine\n');
  await w.go();
  w.save('draft', 'again\n');
  expect([(await undo(w)).code, w.git('show', 'stash^3:draft')]).toEqual([1, 'mine']);
});

test.each(['index.lock', 'refs/heads/main.lock'])(
  'while someone holds %s, nothing of a merge goes back',
  async (lock) => {
    const w = await team([sh('git merge teammate')]);
    await w.go();
    const after = w.state();
    w.save(`.git/${lock}`, '');
    expect((await undo(w)).code).toBe(1);
    rmSync(join(w.workspace, '.git', lock));
    expect([w.state(), (await undo(w)).code, w.read('a')]).toEqual([after, 0, 'one\n']);
  },
);

test('a terminal asks before it takes back what a command did to git alone', async () => {
  const w = await team([during(() => w.git('tag', 'mine'))]);
  await w.go();
  const asking = w.terminal(['runs', 'undo', 'last']);
  await expect.poll(asking.output).toMatch(/tags\/mine is deleted.*\(changed during a command\).*Go ahead/s);
});

test('a bare repository is never deleted, nor taken back in part', async () => {
  const push = (branch) => w.git('push', '-q', 'remote.git', `teammate:${branch}`);
  const w = await team([during(() => [w.git('clone', '-q', '--bare', '.', 'copy.git'), push('one')])]);
  w.git('init', '-q', '--bare', 'remote.git');
  await w.run();
  push('two');
  expect((await undo(w)).stdout).toMatch(/remote\.git must stay whole.*Kept whole, as repositories: copy\.git/s);
  for (const name of ['copy.git', 'remote.git'])
    expect(w.git('-C', name, 'rev-list', '--all', '--objects')).toContain('sub/theirs');
});

test('a worktree that the user adds during a command is left working', async () => {
  const planted = 'mkdir fake; echo "gitdir: $PWD/.git/worktrees/x" > fake/.git';
  const w = await team([during(() => w.git('worktree', 'add', '-q', 'trees/x', 'teammate'), { after: planted })]);
  await w.run();
  await undo(w);
  expect([w.git('-C', 'trees/x', 'status', '-sb'), w.has('fake/.git')]).toEqual(['## teammate', false]);
});

test('a file of rules that is a pipe does not hold a run up for good', async () => {
  const w = await team([sh('mkdir d; mkfifo d/.gitignore; echo x > d/f')]);
  expect((await w.run()).result.files).toEqual(['d/f']);
});
