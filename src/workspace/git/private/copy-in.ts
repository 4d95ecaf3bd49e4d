// Fills a private git directory from the real one.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { entriesOf, lstatIfPresent, tryRead } from '../../../lib/file-system.ts';
import { type GitSetting, writeGitSettings } from '../../sandbox/toolchains/git-settings.ts';
import { type GitState, OPERATION_FILES, type Repository } from '../repository.ts';
import { UntrustedFolder } from './untrusted-folder.ts';

/** The refs that come back from the sandbox. `refs/rewritten` holds the labels of a rebase. */
export const NAMESPACES = ['heads', 'tags', 'stash', 'remotes', 'notes', 'rewritten'].map((name) => `refs/${name}`);

const MAX_BRANCH_LOGS = 200;

/** These describe the real directory's own layout. */
const OF_LAYOUT = /^(core\.(bare|splitindex)|extensions\.worktreeconfig|lfs\.storage)$/;
const OWN_SETTINGS = '[core]\n\tbare = false\n\tsplitIndex = false\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n';

export const privateConfig = (settings: readonly GitSetting[]): string =>
  writeGitSettings(settings.filter(({ key, scope }) => /^(local|worktree)$/.test(scope) && !OF_LAYOUT.test(key))) +
  OWN_SETTINGS;

/** Gives the state that was copied. `objects` is where the sandbox sees the real objects. */
export function copyIn(repository: Repository, folder: UntrustedFolder, objects: string): GitState {
  const { own, common, git } = repository;
  const indexTime = lstatIfPresent(join(own, 'index'))?.mtime;
  const state = repository.state(NAMESPACES);
  const [head = '', ...refs] = String(state.get('refs')).split('\n').filter(Boolean);
  for (const name of [...NAMESPACES, ...OPERATION_FILES, 'refs/replace', 'logs', 'info', 'index', 'shallow'])
    folder.remove(name);
  for (const name of ['refs/heads', 'refs/tags']) folder.makeFolder(name);
  folder.write('objects/info/alternates', `${objects}\n`);
  folder.write('HEAD', `${head.slice('HEAD '.length).replace(/^refs\//, 'ref: refs/')}\n`);
  folder.write('packed-refs', refs.map((line) => `${line.split(' ').reverse().join(' ')}\n`).join(''));
  // Git rereads a file that is as new as the index, so the index keeps its time.
  for (const [name, bytes] of state) if (name !== 'refs') folder.write(name, bytes, indexTime);
  const remoteHeads = git.ask('for-each-ref', '--format=%(refname) %(symref)', 'refs/remotes/*/HEAD');
  for (const [, name = '', target] of remoteHeads.matchAll(/^(\S+) (\S+)$/gm)) folder.write(name, `ref: ${target}\n`);

  const copy = (from: string, names: readonly string[]) => {
    const source = new UntrustedFolder(from);
    for (const name of names.flatMap((each) => source.list(each)).slice(0, MAX_BRANCH_LOGS)) {
      const bytes = source.read(name);
      if (bytes) folder.write(name, bytes);
    }
  };
  const sharedIndexes = entriesOf(own).flatMap(({ name }) => (name.startsWith('sharedindex.') ? name : []));
  copy(own, ['logs/HEAD', 'ORIG_HEAD', 'info/sparse-checkout', ...sharedIndexes]);
  copy(common, ['shallow', 'info/exclude', 'info/attributes', 'logs/refs/heads']);
  return state;
}

export const readLog = (repository: Repository, name: string): string =>
  tryRead(() => readFileSync(repository.pathOf(name), 'latin1')) ?? '';
