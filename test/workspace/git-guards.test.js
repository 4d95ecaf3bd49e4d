// Each case tries to leave something that the user's own git would run. With no sandbox, the same case must succeed.

import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { initRepository, sh, stepping } from '../support/steps.js';
import { put, requiresSandbox } from '../support/world.js';

beforeEach(requiresSandbox);

const HOOK = 'hook() { mkdir -p "$(dirname "$1")"; printf "#!/bin/sh\\n%s\\n" "$RUN" > "$1"; chmod +x "$1"; }';
const HUSKY = 'git config core.hooksPath .husky';
const STAGE = 'hook h; git update-index --add --cacheinfo "100755,$(git hash-object -w h),.husky/pre-commit"; rm h';
const STOP = 'GIT_SEQUENCE_EDITOR="sed -i 1ibreak" git rebase -qi HEAD~';
const NESTED = 'git init -q $D; git -C $D -c user.name=a -c user.email=a@b commit -qm x --allow-empty';
const LINK = 'git update-index --add --cacheinfo "160000,$(git -C $D rev-parse HEAD),$D"';
const ARM = 'git -C $D config core.fsmonitor "$RUN"';

/** The user's set-up, then the command. */
const CASES = {
  'a hook': ['', 'hook .git/hooks/pre-commit'],
  'a setting': ['', 'git config core.fsmonitor "$RUN"'],
  'another common folder': ['', 'cp -r .git other; hook other/hooks/pre-commit; echo ../other > .git/commondir'],
  "a rebase's exec": ['', `${STOP}; echo "exec $RUN" >> .git/rebase-merge/git-rebase-todo`],
  "a rebase's strategy": ['', `hook git-merge-x/y; ${STOP} --signoff; echo x/y > .git/rebase-merge/strategy`],
  'a hook in the tree': [HUSKY, 'hook .husky/pre-commit'],
  'a link in place of the hook folder': [HUSKY, 'hook other/pre-commit; ln -s other .husky'],
  'a hook in the index': [HUSKY, STAGE],
  'a hook in a commit': [
    HUSKY,
    `git switch -q topic; ${STAGE}; git commit -qnm x; git reset -q --hard; git switch -q main`,
  ],
  'a replaced commit': [HUSKY, `${STAGE}; git replace topic $(git commit-tree -m x $(git write-tree)); git reset -q`],
  'an included file': ['git config include.path ../shared', 'git config -f shared core.fsmonitor "$RUN"'],
  'the target of a hook': ['ln -s ../../check .git/hooks/pre-commit', 'hook check'],
  "a hook manager's settings": [
    'echo "sh lefthook.yml" > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit',
    'hook lefthook.yml',
  ],
  'a new submodule among packages': ['', `D=node_modules/x; ${NESTED}; ${LINK}; ${ARM}`],
  'an old submodule among packages': [
    `D=node_modules/x; ${NESTED}; ${LINK}; git commit -qm x`,
    `D=node_modules/x; ${ARM}`,
  ],
  'a bare repository in a commit': [
    '',
    `git switch -q topic; D=sub; git init -q --bare sub; touch sub/{objects,refs}/x; git -C sub config core.bare false
    git -C sub config core.worktree ..; ${ARM}; git add sub; git commit -qm x; git switch -q main; rm -rf sub`,
  ],
  'a new repository': ['', `D=sub; ${NESTED}; ${ARM}`],
  'a bare repository': [
    '',
    `D=sub; git init -q --bare sub; git -C sub config core.bare false; git -C sub config core.worktree ..; ${ARM}`,
  ],
};

const ORDINARY = `git status; git -C sub status; git rebase --continue; git checkout .; git commit --allow-empty -m x
echo x >> a; git stash; git checkout topic; git -C sub status; git commit --allow-empty -m x; git gc`;

async function fires([setUp, command], ...flags) {
  const w = await stepping([() => sh(`RUN='touch ${marker}'; ${HOOK}; ${command}`)], {
    files: { a: '' },
    verify: false,
  });
  const marker = join(w.folder, 'marker');
  const env = { PATH: process.env.PATH, HOME: w.folder, GIT_EDITOR: 'true' };
  const onHost = (script) => spawnSync('sh', ['-c', script], { cwd: w.workspace, env });
  const git = initRepository(w.workspace);
  put(join(w.workspace, 'a'), 'two\n');
  git('commit', '-qam', 'Second');
  git('branch', 'topic');
  onHost(setUp);
  await w.run(...flags);
  onHost(`rm -f ${flags.length > 0 ? marker : ''}; ${ORDINARY}`);
  return existsSync(marker);
}

test.for(Object.keys(CASES))('a command cannot plant %s', async (name) => {
  expect([await fires(CASES[name]), await fires(CASES[name], '--sandbox', 'none')]).toEqual([false, true]);
});

test('links in the private directory lead Heddle nowhere, and a malformed object stays out', async () => {
  const badTree = 'printf "100644 .git\\0aaaaaaaaaaaaaaaaaaaa" | git hash-object -w -t tree --literally --stdin';
  const w = await stepping(
    [
      () => sh(`ln -s ${w.folder}/outside/diary .git/MERGE_MSG; rm -r .git/logs; ln -s ${w.folder}/outside .git/logs`),
      () => void git('commit', '-qm', 'Mine', '--allow-empty'),
      sh(`git branch bad $(git commit-tree -m x $(${badTree}))`),
    ],
    { verify: false },
  );
  const git = initRepository(w.workspace);
  put(join(w.folder, 'outside/diary'), 'private');
  await w.run();
  const outside = ['diary', 'HEAD'].map((name) => existsSync(join(w.folder, 'outside', name)));
  expect([w.has('.git/MERGE_MSG'), outside, git('branch'), git('fsck')]).toEqual([false, [true, false], '* main', '']);
  expect(JSON.stringify(w.requests.at(-1))).toContain('was not kept');
});
