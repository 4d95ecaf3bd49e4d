// Takes a repository's refs, index and merge state back to what a snapshot holds, or forward again.

import { mkdirSync, mkdtempSync, readdirSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { plural } from '../../lib/format.ts';
import { type HostGit, linesOf } from '../../lib/git.ts';
import { isInside } from '../../lib/paths.ts';
import { removeScratch } from '../../lib/scratch.ts';
import { replaceFile } from '../../lib/write-file.ts';
import type { GitState, Repository } from './repository.ts';

/** What it takes to make some changes of state again, or to take them back. */
export interface GitMove {
  /** The files that must go along, or the work tree would no longer match. */
  readonly paths: ReadonlySet<string>;
  /** What would change, for a person. Empty if nothing would. */
  readonly summary: readonly string[];
  /** Why it cannot be done. */
  readonly obstacle?: string;
  /** Safe to call again after a crash. */
  apply(): void;
}

/**
 * A state as small facts, so that one can go back while another has been changed since. The keys are `HEAD`, `commit`
 * (which HEAD stands for), each ref's name, `index PATH` and `file NAME`.
 */
export type Facts = ReadonlyMap<string, string>;

export interface Edit {
  readonly key: string;
  readonly now: string | undefined;
  readonly target: string | undefined;
}

/** The flag of an entry that `git add -N` made. Its tag here is N. */
const INTENT_TO_ADD = 1 << 29;

const short = (value = '') => (value.startsWith('refs/') ? value.replace(/^refs\/(heads\/)?/, '') : value.slice(0, 7));
export const subjectOf = (key: string) => key.slice(key.indexOf(' ') + 1);

/** Each path's entries, as `TAG MODE ID STAGE`. Git rewrites the index's bytes whenever it looks at a file, so those cannot be compared. */
function indexEntries(index: Buffer, { git }: Repository, scratch: string): Map<string, string> {
  const folder = mkdtempSync(join(scratch, '.git-'));
  try {
    writeFileSync(join(folder, 'index'), index);
    const onCopy = git.with({ GIT_INDEX_FILE: join(folder, 'index') });
    const { text } = onCopy.run(['ls-files', '-t', '--stage', '--debug', '--full-name', '-z', ':/']);
    const entries = new Map<string, string>();
    for (const [, tag, rest, path = '', flags = ''] of text.matchAll(/(\S) ([^\t]+)\t([^\0]+)\0.*?flags: (\w+)/gs)) {
      const entry = `${Number.parseInt(flags, 16) & INTENT_TO_ADD ? 'N' : tag} ${rest}`;
      entries.set(path, [entries.get(path) ?? [], entry].flat().join());
    }
    return entries;
  } finally {
    removeScratch(folder);
  }
}

export function factsOf(state: GitState, repository: Repository, scratch: string): Facts {
  const facts = new Map<string, string>();
  for (const [name, bytes] of state) {
    if (name === 'index')
      for (const [path, entry] of indexEntries(bytes, repository, scratch)) facts.set(`index ${path}`, entry);
    else if (name !== 'refs') facts.set(`file ${name}`, bytes.toString('latin1'));
    else for (const [, ref = '', value = ''] of bytes.toString().matchAll(/^(\S+) (\S+)$/gm)) facts.set(ref, value);
  }
  const head = facts.get('HEAD') ?? '';
  const commit = head.startsWith('refs/') ? facts.get(head) : head;
  return commit ? facts.set('commit', commit) : facts;
}

export const differingKeys = (from: Facts, to: Facts) =>
  [...new Set([...from.keys(), ...to.keys()])].filter((key) => from.get(key) !== to.get(key));

export function nameOf(key: string): string {
  if (key.startsWith('index ')) return `what is staged of ${subjectOf(key)}`;
  if (key.startsWith('file ')) return key.endsWith('stash') ? 'the stash' : 'a merge or a rebase';
  return key.startsWith('refs/') ? short(key) : 'HEAD';
}

function summarise(edits: readonly Edit[]): string[] {
  const refs = edits.filter(({ key }) => key === 'HEAD' || key.startsWith('refs/'));
  const staged = edits.filter(({ key }) => key.startsWith('index ')).length;
  return [
    ...refs.map(({ key, now, target }) =>
      target
        ? `${nameOf(key)}: ${short(now) || 'none'} → ${short(target)}`
        : `${nameOf(key)} is deleted, and ${short(now)} kept under refs/heddle/`,
    ),
    ...(staged > 0 ? [`the index: ${plural(staged, 'file')}`] : []),
    ...(edits.some(({ key }) => /^file (?!logs)/.test(key)) ? ['the merge or rebase under way'] : []),
  ];
}

/** Whether git has cleared away an object that is needed. A submodule's commit is never there. */
function lacksObjects(edits: readonly Edit[], { git }: Repository): boolean {
  const ids = edits.flatMap(({ key, target = '' }) =>
    key.startsWith('file ') ? [] : (target.match(/(?<!160000 |[\w/])[\da-f]{40,64}\b/g) ?? []),
  );
  return (
    ids.length > 0 && / missing$/m.test(git.run(['cat-file', '--batch-check'], { input: `${ids.join('\n')}\n` }).text)
  );
}

function updateRefs(git: HostGit, runId: string, lines: readonly string[]): void {
  if (lines.length > 0) git.run(['update-ref', '-m', `heddle: run ${runId}`, '--stdin'], { input: linesOf(lines) });
}

/** Gives a ref to each commit that some edits could leave with none. */
function keepReplaced(edits: readonly Edit[], runId: string, { git }: Repository): void {
  const refs = edits.filter(({ key }) => key === 'HEAD' || key.startsWith('refs/'));
  // Each line of the stash's log names a stash.
  const stashes = edits.find(({ key }) => key.endsWith('logs/refs/stash'))?.now?.match(/(?<=^\w+ )\w+/gm) ?? [];
  const tips = new Set([...refs.map(({ now }) => now), ...stashes].filter((id) => id && !id.includes('/')));
  updateRefs(
    git,
    runId,
    Array.from(tips, (id) => `update refs/heddle/${runId}/${id} ${id}`),
  );
}

function moveRefs(edits: readonly Edit[], runId: string, { git }: Repository): void {
  const refs = edits.filter(({ key }) => key.startsWith('refs/'));
  const head = edits.find(({ key }) => key === 'HEAD');
  const lineOf = ({ key, now, target }: Edit) =>
    target ? (now ? `update ${key} ${target} ${now}` : `create ${key} ${target}`) : `delete ${key} ${now}`;
  // Git cannot delete "fix" and create "fix/a" at once.
  const created = refs.filter(({ now }) => !now).map(({ key }) => key);
  const isInTheWay = ({ key, target }: Edit) =>
    !target && created.some((other) => other.startsWith(`${key}/`) || key.startsWith(`${other}/`));
  updateRefs(git, runId, refs.filter(isInTheWay).map(lineOf));
  updateRefs(git, runId, refs.filter((edit) => !isInTheWay(edit)).map(lineOf));
  if (head?.target?.startsWith('refs/')) git.run(['symbolic-ref', 'HEAD', head.target]);
  else if (head?.target) git.run(['update-ref', '--no-deref', 'HEAD', head.target]);
}

function moveIndex(edits: readonly Edit[], { gitAtTop }: Repository, scratch: string): void {
  const own = edits.filter(({ key }) => key.startsWith('index '));
  const lines = own.flatMap(({ key, now, target }) => {
    // Mode 0 removes every stage of a path.
    const removal = now ? [`0 ${now.split(' ')[2]} 0`] : [];
    // An entry starts with its tag from `git ls-files -t`: H for an ordinary one, and S for one that is left out.
    const entries =
      target?.split(',').flatMap((entry) => (entry.startsWith('N') ? [] : entry.slice('H '.length))) ?? [];
    return [...removal, ...entries].map((entry) => `${entry}\t${subjectOf(key)}\0`);
  });
  // In a sparse checkout, a file that is left out would otherwise count as deleted.
  const leftOut = own.flatMap(({ key, target }) => (target?.startsWith('S') ? `${subjectOf(key)}\0` : []));
  const intended = own.flatMap(({ key, target }) => (target?.startsWith('N') ? subjectOf(key) : []));
  if (own.length === 0) return;
  using git = gitAtTop.withoutConfiguration(scratch);
  git.run(['update-index', '-z', '--index-info'], { input: lines.join('') });
  if (leftOut.length > 0) git.run(['update-index', '-z', '--skip-worktree', '--stdin'], { input: leftOut.join('') });
  if (intended.length > 0) intendToAdd(intended, git, scratch);
}

/** Only `git add` makes such entries, and only for files that exist. Empty ones stand in for those of the work tree. */
function intendToAdd(paths: readonly string[], git: HostGit, scratch: string): void {
  const folder = mkdtempSync(join(scratch, '.git-'));
  try {
    for (const path of paths.map((each) => join(folder, each))) {
      if (!isInside(folder, path)) throw new Error('the index has a path outside the work tree');
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, '');
    }
    git
      .with({ GIT_WORK_TREE: folder }, folder)
      .run(['add', '--intent-to-add', '--force', '--ignore-removal', '--pathspec-from-file=-', '--pathspec-file-nul'], {
        input: paths.map((path) => `:(literal)${path}\0`).join(''),
      });
  } finally {
    removeScratch(folder);
  }
}

function moveFiles(edits: readonly Edit[], repository: Repository): void {
  for (const { key, target } of edits.filter(({ key }) => key.startsWith('file '))) {
    const path = repository.pathOf(subjectOf(key));
    mkdirSync(dirname(path), { recursive: true });
    if (target !== undefined) replaceFile(path, Buffer.from(target, 'latin1'));
    else rmSync(path, { force: true });
    // Git takes even an empty folder for a rebase that is under way.
    if (/^file (rebase|sequencer)/.test(key) && readdirSync(dirname(path)).length === 0) rmdirSync(dirname(path));
  }
}

/** A ref moves only if it is still where its edit says. */
export function applyEdits(edits: readonly Edit[], runId: string, repository: Repository, scratch: string): void {
  // The index goes first, since an editor often has it locked.
  moveIndex(edits, repository, scratch);
  try {
    moveRefs(edits, runId, repository);
  } catch (error) {
    const reversed = edits.map(({ key, now, target }) => ({ key, now: target, target: now }));
    moveIndex(reversed, repository, scratch);
    throw error;
  }
  moveFiles(edits, repository);
}

/**
 * Follows each fact through the moves. One that is already where a move would take it was left so by a crash. Any commit
 * that would lose its ref gets one under `refs/heddle/RUN_ID/`. Temporary files go in `scratch`.
 */
export function planMove(
  repository: Repository,
  moves: readonly { from: GitState; to: GitState }[],
  runId: string,
  scratch: string,
): GitMove {
  const now = factsOf(repository.state(), repository, scratch);
  const { text: list } = repository.git.run(['worktree', 'list', '--porcelain']);
  // Such a branch moves with the work that is done there.
  const isElsewhere = (key: string) => key !== now.get('HEAD') && list.includes(`\nbranch ${key}\n`);
  const chains = new Map<string, (string | undefined)[][]>();
  const paths = new Set<string>();
  let obstacle: string | undefined;
  for (const move of moves) {
    const [from, to] = [factsOf(move.from, repository, scratch), factsOf(move.to, repository, scratch)];
    const keys = differingKeys(from, to).filter((key) => !isElsewhere(key));
    if (keys.length === 0) continue;
    // What is staged or under way makes sense only on the commit that it was for.
    const isOnHead = keys.some((key) => !key.startsWith('refs/'));
    for (const key of new Set([...keys, ...(isOnHead ? ['HEAD', 'commit'] : [])]))
      chains.set(key, [...(chains.get(key) ?? []), [from.get(key), to.get(key)]]);
    // A stash holds the files that it took out of the work tree, the untracked ones in a third parent.
    for (const id of keys.includes('refs/stash') ? [from, to].flatMap((facts) => facts.get('refs/stash') ?? []) : []) {
      const held = [repository.differences(`${id}^`, id), repository.differences(undefined, `${id}^3`)];
      for (const path of held.flatMap((some) => some ?? [])) paths.add(path);
    }
    for (const key of keys) if (key.startsWith('index ')) paths.add(repository.fromTop(subjectOf(key)));
    for (const path of repository.differences(from.get('commit'), to.get('commit')) ?? []) paths.add(path);
  }

  // A crash may have come between moving a branch and moving HEAD away from it.
  const branch = now.get('HEAD') ?? '';
  if (chains.has(branch) && now.get(branch) === chains.get(branch)?.at(-1)?.[1]) chains.delete('commit');
  const edits: Edit[] = [];
  for (const [key, chain] of chains) {
    const target = chain.at(-1)?.[1];
    if (now.get(key) === target) continue;
    const isUnbroken = chain.every(([from], i) => from === (i > 0 ? chain[i - 1]?.[1] : now.get(key)));
    if (!isUnbroken) obstacle ??= `${nameOf(key)} was changed by someone else`;
    if (key !== 'commit') edits.push({ key, now: now.get(key), target });
  }
  if (edits.length > 0 && [...paths].some((path) => path.startsWith('../')))
    obstacle ??= 'files outside the workspace would have to go along';
  if (lacksObjects(edits, repository)) obstacle ??= 'git has cleared away what that needs';
  return {
    paths,
    summary: summarise(edits),
    obstacle,
    apply() {
      keepReplaced(edits, runId, repository);
      applyEdits(edits, runId, repository, scratch);
    },
  };
}
