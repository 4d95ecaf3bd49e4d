import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { call } from '../support/model-server.js';
import { during, gitIn, initRepository, sh, stepping } from '../support/steps.js';
import { put, requiresSandbox } from '../support/world.js';

beforeEach(requiresSandbox);

const END = { raw: (response) => response.destroy() };
const undo = (w, ...flags) => w.cli(['runs', 'undo', 'last', ...flags]);
const told = (w) => JSON.stringify(w.requests.at(-1));

/** A repository on main, with a branch `topic` that adds a file and a branch `clash` that conflicts. */
async function project(steps, options) {
  const w = await stepping(steps, { files: { a: 'one\n', b: 'one\n' }, verify: false, ...options });
  put(join(w.home, 'config.toml'), '[models]\nretries = 0');
  const git = initRepository(w.workspace);
  const commit = (path, text) => [put(join(w.workspace, path), text), git('add', path), git('commit', '-qm', path)];
  for (const [branch, path] of Object.entries({ topic: 'new', clash: 'a' })) {
    git('switch', '-qc', branch, 'main');
    commit(path, `${branch}\n`);
  }
  git('switch', '-q', 'main');
  commit('a', 'main\n');
  return Object.assign(w, { git, commit });
}

const STATE = 'git for-each-ref refs/heads refs/tags; git status; git stash list; git diff HEAD';
const stateOf = ({ git }) => git('-c', `alias.state=!${STATE}`, 'state');

test.for([
  [
    'branch, commit, amend and tag',
    'git switch -c fix; echo 2 > b; git commit -am B',
    'git commit --amend -m C; git tag -am v v1; git branch -m topic topic/old',
  ],
  ['stash', 'echo 2 > b; git stash; echo 3 > a; touch c; git stash -u', 'git stash pop'],
  ['a merge with a conflict', 'git merge clash', 'echo both > a; git commit -a --no-edit'],
  ['a merge that is left open', 'git merge topic', 'git merge clash'],
  ['a rebase that stops', 'git rebase clash', 'echo both > a; git add a; git rebase --continue'],
  [
    'cherry-pick and reset',
    'git cherry-pick topic',
    'git reset --hard HEAD~2; git branch -D clash; git gc -q --prune=now',
  ],
])('%s: the user sees what the model saw, and undo takes it back', async ([, first, second]) => {
  const w = await project([sh(first), sh(second), sh(STATE)]);
  const before = stateOf(w);
  await w.run();
  expect(told(w)).not.toMatch(/not kept/i);
  expect(stateOf(w)).toBe(w.results()[2].trimEnd());
  expect(stateOf(w)).not.toBe(before);
  w.git('fsck', '--strict');
  expect([(await undo(w)).code, stateOf(w)]).toEqual([0, before]);
});

test('a stopped rebase goes on in the next turn, with the reflog, and the user can abort a merge', async () => {
  const go = 'echo both > a; git add a; git rebase --continue; git switch -q -; git merge main';
  const w = await project([
    sh('git switch -q clash; git switch -q main; git rebase clash'),
    END,
    sh(go),
    sh('git reset -q --hard main@{1}; git merge main'),
  ]);
  await w.run();
  expect(w.git('status')).toContain('rebase in progress');
  await w.run();
  expect(w.git('log', '--format=%an %s', 'main')).toBe('Test a\nTest a\nTest First');
  expect(w.git('reflog')).toMatch(/rebase \(finish\).*rebase \(start\)/s);
  w.git('merge', '--abort');
  expect(w.git('status', '-sb')).toBe('## clash');
});

test('no history is lost: replaced tips outlive a gc, and show in no listing', async () => {
  const w = await project([sh('git branch -D topic; git reset -q --hard HEAD~; rm -rf .git/objects/*')]);
  const tips = w.git('rev-parse', 'topic', 'main').split('\n');
  await w.run();
  w.git('reflog', 'expire', '--expire=now', 'HEAD', 'main');
  w.git('gc', '-q', '--prune=now');
  expect(w.git('log', '-g', '--format=%H', 'HEDDLE_KEPT').split('\n').sort()).toEqual(tips.sort());
  expect(w.git('log', '--all', '--format=%s')).toBe('a\nFirst');
});

test("the user's commit during a command wins, and the model's is kept and named", async () => {
  const mine = during((w) => w.commit('mine', 'x'), { after: 'echo 2 > b; git commit -qam Model' });
  const w = await project([mine, sh('git log -1 --format=%s; git status -s')]);
  await w.run();
  expect(told(w)).toContain('the user changed main meanwhile');
  expect([w.results()[1], w.git('log', '-1', '--format=%s', 'HEDDLE_KEPT')]).toEqual(['mine\n M b', 'Model']);
});

test('a commit made just before a kill is not lost', async () => {
  let heddle;
  const kill = during(() => heddle.child.kill('SIGKILL') && heddle.done, { before: 'echo 2 > b; git commit -qam B' });
  const w = await project([kill]);
  heddle = w.spawn(['run', 'the goal']);
  await heddle.done;
  await w.cli(['runs', 'diff', 'last']);
  expect(w.git('log', '-1', '--format=%s')).toBe('B');
});

test('a hook that was changed just before a kill is put back', async () => {
  let heddle;
  const kill = during(() => heddle.child.kill('SIGKILL') && heddle.done, { before: 'echo new > hooks/pre-push' });
  const w = await project([kill]);
  w.commit('hooks/pre-push', 'old\n');
  w.git('config', 'core.hooksPath', 'hooks');
  heddle = w.spawn(['run', 'the goal']);
  await heddle.done;
  await w.cli(['runs', 'diff', 'last']);
  expect(w.read('hooks/pre-push')).toBe('old\n');
});

test('an ignored hook that one command removes may be brought back by another', async () => {
  const w = await project([sh('git clean -fdxq'), sh('mkdir hooks; echo old > hooks/pre-push')]);
  w.commit('.gitignore', 'hooks\n');
  put(join(w.workspace, 'hooks/pre-push'), 'old\n');
  w.git('config', 'core.hooksPath', 'hooks');
  await w.run();
  expect(w.has('hooks/pre-push')).toBe(true);
});

test('a user whose git signs is told once that commits are not signed', async () => {
  const commit = sh('git commit -qm x --allow-empty');
  const w = await project([sh('git switch -q topic'), commit, commit]);
  w.git('config', 'commit.gpgsign', 'true');
  const { stderr } = await w.cli(['run', 'Commit']);
  expect([stderr.match(/not signed/g)?.length, w.requests[1].raw.includes('not signed')]).toEqual([1, false]);
});

test('so is one for whom the commit tool commits', async () => {
  const w = await project([call('write_file', { path: 'c', content: '1' }), call('commit', { message: 'C' })]);
  w.git('config', 'commit.gpgsign', 'true');
  expect((await w.cli(['run', 'Commit'])).stderr).toContain('not signed. To sign it');
});

test("git add -N stages nothing, and undo brings back the user's own", async () => {
  const w = await project([sh('mkdir d; echo 1 > "d/n*"; git add -N d; git add mine')]);
  put(join(w.workspace, 'mine'), '1\n');
  w.git('add', '-N', 'mine');
  await w.run();
  expect(w.git('status', '-s')).toBe(' A d/n*\nA  mine');
  await undo(w);
  expect(w.git('status', '-s')).toBe(' A mine');
});

test.for(['--unshallow', '--depth 1 origin topic:topic'])('git fetch %s is said not to last', async (flags) => {
  const w = await project([sh(`cd clone; git fetch ${flags}`)]);
  w.git('switch', '-q', 'topic');
  for (const text of ['1', '2']) w.commit('new', text);
  w.git('switch', '-q', 'main');
  w.git('clone', '-q', '--depth', '1', `file://${w.workspace}`, 'clone');
  await w.run();
  expect(told(w)).toContain('depth must run outside the sandbox');
});

test('the model is told when a switch leaves a read-only file behind', async () => {
  const w = await project([sh('git switch -q topic')]);
  w.commit('.claude/settings.json', '{}');
  w.git('branch', '-f', 'topic');
  w.commit('.claude/settings.json', '{ }');
  await w.run();
  expect(w.results()[0]).toContain('Do not commit it');
});

test("a background job's commit comes back, and so does which branch tracks which", async () => {
  const job = sh('until test -e go; do sleep 0.02; done; git commit -qm Late --allow-empty; rm go', {
    background: true,
  });
  const wait = async (w) => {
    put(join(w.workspace, 'go'), '');
    await expect.poll(() => w.has('go'), { timeout: 20_000 }).toBe(false);
  };
  const w = await project([sh('git branch -u topic; git config alias.x y'), job, wait]);
  await w.run();
  expect([w.git('log', '-1', '--format=%s'), w.git('config', 'branch.main.merge')]).toEqual([
    'Late',
    'refs/heads/topic',
  ]);
  expect(told(w)).toContain('Not kept: alias.x.');
});

test.for([[[]], [['--object-format=sha256']]])(
  'git init %j makes a repository that stays, and undo empties it',
  async ([flags]) => {
    const init = `git init -q -b main ${flags}; git config user.name A; git config user.email a@example.com; git add .; git commit -qm One`;
    const w = await stepping([sh(init), sh('echo 2 > a; git commit -qam Two')], { files: { a: '1\n' }, verify: false });
    await w.run();
    const git = gitIn(w.workspace);
    expect([git('log', '--format=%s'), git('status', '-s')]).toEqual(['Two\nOne', '']);
    expect([(await undo(w)).code, git('branch'), git('status', '-s'), w.read('a')]).toEqual([0, '', '?? a', '1\n']);
  },
);

test.for([['--depth=1'], ['--filter=blob:none']])(
  'a clone made with %s takes a commit, and a push gets one hint',
  async ([flag]) => {
    const w = await project([sh('echo 2 > b; git commit -qam B; git push')]);
    w.git('config', 'uploadpack.allowFilter', 'true');
    w.git(
      'clone',
      '-q',
      flag,
      '-c',
      'user.name=A',
      '-c',
      'user.email=a@example.com',
      `file://${w.workspace}`,
      '../clone',
    );
    await w.run('--workspace', '../clone');
    expect(gitIn(join(w.folder, 'clone'))('status', '-sb')).toBe('## main...origin/main [ahead 1]');
    expect(w.results()[0]).toMatch(/\[Pushing needs .*unsandboxed: true/);
  },
);

test('a linked worktree and a nested repository take commits, but not on a branch that is checked out elsewhere', async () => {
  const w = await project([
    sh('git commit -qm Linked --allow-empty; git -C lib commit -qm Nested --allow-empty'),
    sh('git branch -f main clash'),
  ]);
  w.git('worktree', 'add', '-q', '../linked', 'topic');
  put(join(w.folder, 'linked/lib/x'), '');
  const nested = initRepository(join(w.folder, 'linked/lib'));
  await w.run('--workspace', '../linked');
  expect([w.git('log', '-1', '--format=%s', 'topic'), nested('log', '-1', '--format=%s')]).toEqual([
    'Linked',
    'Nested',
  ]);
  expect([told(w), w.git('status', '-s')]).toEqual([expect.stringContaining('checked out in another worktree'), '']);
});

test("the user's own uncommitted hook and heddle.toml can be committed, and a new heddle.toml cannot", async () => {
  const w = await project([
    sh('git add -A; git commit -qm Yours'),
    sh('mkdir x; touch x/heddle.toml; git add -A; git commit -qm Mine'),
  ]);
  w.git('config', 'core.hooksPath', '.husky');
  for (const path of ['.husky/pre-push', 'heddle.toml']) put(join(w.workspace, path), '# Mine\n');
  await w.run();
  expect(w.git('show', '--name-only', '--format=%s')).toBe('Yours\n\n.husky/pre-push\nheddle.toml');
});

test("the project's hooks run in the sandbox, a checkout may change them, and an edit needs consent", async () => {
  const edit = call('write_file', { path: '.husky/post-commit', content: 'true\n' });
  const w = await project([sh('git switch -q strict; git commit -m B --allow-empty'), edit]);
  w.git('switch', '-qc', 'strict');
  w.git('-c', 'alias.x=!mkdir .husky; echo "echo Refused; false" > .husky/pre-commit; chmod +x .husky/*', 'x');
  w.commit('.husky/README', '');
  w.git('add', '.husky');
  w.git('commit', '-qm', 'Hook');
  w.git('switch', '-q', 'main');
  w.git('config', 'core.hooksPath', '.husky');
  await w.run();
  expect(w.results()).toEqual([expect.stringMatching(/^Refused/), expect.stringContaining("needs a person's consent")]);
  expect([w.git('status', '-sb'), existsSync(join(w.workspace, '.husky/post-commit'))]).toEqual(['## strict', false]);
});
