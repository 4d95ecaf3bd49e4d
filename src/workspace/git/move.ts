import { mkdirSync, mkdtempSync, readdirSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Context } from '../../kernel/index.ts';
import { plural } from '../../lib/format.ts';
import { replaceFile } from '../../lib/write-file.ts';
import { onHost, type Program, withoutConfiguration } from './programs.ts';
import type { GitMove, GitState, Repository } from './types.ts';

interface Target extends Pick<Repository, 'state' | 'differences'> {
  readonly git: Program;
  readonly top: string;
  readonly ctx: Context;
  pathOf(name: string): string;
  fromTop(path: string): string;
}

/**
 * A state as small facts, so that one can go back while another has been changed since. The keys are `HEAD`, `commit`
 * (which HEAD stands for), each ref's name, `index PATH` and `file NAME`.
 */
type Facts = ReadonlyMap<string, string>;

interface Edit {
  readonly key: string;
  readonly now: string | undefined;
  readonly target: string | undefined;
}

const short = (value = '') => (value.startsWith('refs/') ? value.replace(/^refs\/(heads\/)?/, '') : value.slice(0, 7));
const rest = (key: string) => key.slice(key.indexOf(' ') + 1);

/** Each path's entries, as `TAG MODE ID STAGE`. Git rewrites the index's bytes whenever it looks at a file, so those cannot be compared. */
async function entriesOf(index: Buffer, { git, ctx }: Target): Promise<Map<string, string>> {
  const folder = mkdtempSync(join(ctx.home, '.git-'));
  try {
    writeFileSync(join(folder, 'index'), index);
    const list = ['git', 'ls-files', '-t', '--stage', '--full-name', '-z', ':/'];
    const { text } = await git(list, { env: { GIT_INDEX_FILE: join(folder, 'index') } });
    const entries = new Map<string, string>();
    for (const [, entry = '', path = ''] of text.matchAll(/([^\t]+)\t([^\0]+)\0/g))
      entries.set(path, [entries.get(path) ?? [], entry].flat().join());
    return entries;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function factsOf(state: GitState, repository: Target): Promise<Facts> {
  const facts = new Map<string, string>();
  for (const [name, bytes] of state) {
    if (name === 'index')
      for (const [path, entry] of await entriesOf(bytes, repository)) facts.set(`index ${path}`, entry);
    else if (name !== 'refs') facts.set(`file ${name}`, bytes.toString('latin1'));
    else for (const [, ref = '', value = ''] of bytes.toString().matchAll(/^(\S+) (\S+)$/gm)) facts.set(ref, value);
  }
  const head = facts.get('HEAD') ?? '';
  const commit = head.startsWith('refs/') ? facts.get(head) : head;
  return commit ? facts.set('commit', commit) : facts;
}

const differingKeys = (from: Facts, to: Facts) =>
  [...new Set([...from.keys(), ...to.keys()])].filter((key) => from.get(key) !== to.get(key));

function nameOf(key: string): string {
  if (key.startsWith('index ')) return `what is staged of ${rest(key)}`;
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
async function lacksObjects(edits: readonly Edit[], { git }: Target): Promise<boolean> {
  const ids = edits.flatMap(({ key, target = '' }) =>
    key.startsWith('file ') ? [] : (target.match(/(?<!160000 |[\w/])[\da-f]{40,64}\b/g) ?? []),
  );
  return (
    ids.length > 0 &&
    / missing$/m.test((await git(['git', 'cat-file', '--batch-check'], { input: `${ids.join('\n')}\n` })).text)
  );
}

async function moveRefs(edits: readonly Edit[], keepAs: string, { git }: Target): Promise<void> {
  const refs = edits.filter(({ key }) => key.startsWith('refs/'));
  const head = edits.find(({ key }) => key === 'HEAD');
  // Each line of the stash's log names a stash.
  const stashes = edits.find(({ key }) => key.endsWith('logs/refs/stash'))?.now?.match(/(?<=^\w+ )\w+/gm) ?? [];
  const tips = new Set([...refs.map(({ now }) => now), head?.now, ...stashes].filter((id) => id && !id.includes('/')));
  const update = (lines: readonly string[]) =>
    git(['git', 'update-ref', '-m', `heddle: run ${keepAs}`, '--stdin'], {
      input: lines.map((line) => `${line}\n`).join(''),
    });
  await update(Array.from(tips, (id) => `update refs/heddle/${keepAs}/${id} ${id}`));
  await update(
    refs.map(({ key, now, target }) =>
      target ? (now ? `update ${key} ${target} ${now}` : `create ${key} ${target}`) : `delete ${key} ${now}`,
    ),
  );
  if (head?.target?.startsWith('refs/')) await git(['git', 'symbolic-ref', 'HEAD', head.target]);
  else if (head?.target) await git(['git', 'update-ref', '--no-deref', 'HEAD', head.target]);
}

async function moveIndex(edits: readonly Edit[], { ctx, top }: Target): Promise<void> {
  const own = edits.filter(({ key }) => key.startsWith('index '));
  const lines = own.flatMap(({ key, now, target }) => {
    // Mode 0 removes every stage of a path.
    const removal = now ? [`0 ${now.split(' ')[2]} 0`] : [];
    const entries = target?.split(',').map((entry) => entry.slice('H '.length)) ?? [];
    return [...removal, ...entries].map((entry) => `${entry}\t${rest(key)}\0`);
  });
  // In a sparse checkout, a file that is left out would otherwise count as deleted.
  const leftOut = own.flatMap(({ key, target }) => (target?.startsWith('S') ? `${rest(key)}\0` : []));
  if (lines.length === 0) return;
  await withoutConfiguration(ctx, top, onHost(ctx, top), async (git) => {
    await git(['git', 'update-index', '-z', '--index-info'], { input: lines.join('') });
    if (leftOut.length > 0)
      await git(['git', 'update-index', '-z', '--skip-worktree', '--stdin'], { input: leftOut.join('') });
  });
}

function moveFiles(edits: readonly Edit[], repository: Target): void {
  for (const { key, target } of edits.filter(({ key }) => key.startsWith('file '))) {
    const path = repository.pathOf(rest(key));
    mkdirSync(dirname(path), { recursive: true });
    if (target !== undefined) replaceFile(path, Buffer.from(target, 'latin1'));
    else rmSync(path, { force: true });
    // Git takes even an empty folder for a rebase that is under way.
    if (/^file (rebase|sequencer)/.test(key) && readdirSync(dirname(path)).length === 0) rmdirSync(dirname(path));
  }
}

/** Follows each fact through the moves. One that is already where a move would take it was left so by a crash. */
export async function planMove(
  repository: Target,
  moves: readonly { from: GitState; to: GitState }[],
  keepAs: string,
): Promise<GitMove> {
  const now = await factsOf(await repository.state(), repository);
  const { text: list } = await repository.git(['git', 'worktree', 'list', '--porcelain']);
  // Such a branch moves with the work that is done there.
  const isElsewhere = (key: string) => key !== now.get('HEAD') && list.includes(`\nbranch ${key}\n`);
  const chains = new Map<string, (string | undefined)[][]>();
  const paths = new Set<string>();
  let obstacle: string | undefined;
  for (const move of moves) {
    const [from, to] = [await factsOf(move.from, repository), await factsOf(move.to, repository)];
    const keys = differingKeys(from, to).filter((key) => !isElsewhere(key));
    if (keys.length === 0) continue;
    // What is staged or under way makes sense only on the commit that it was for.
    const isOnHead = keys.some((key) => !key.startsWith('refs/'));
    for (const key of new Set([...keys, ...(isOnHead ? ['HEAD', 'commit'] : [])]))
      chains.set(key, [...(chains.get(key) ?? []), [from.get(key), to.get(key)]]);
    // A stash holds the files that it took out of the work tree, the untracked ones in a third parent.
    for (const id of keys.includes('refs/stash') ? [from, to].flatMap((facts) => facts.get('refs/stash') ?? []) : []) {
      const held = [await repository.differences(`${id}^`, id), await repository.differences(undefined, `${id}^3`)];
      for (const path of held.flatMap((some) => some ?? [])) paths.add(path);
    }
    for (const key of keys) if (key.startsWith('index ')) paths.add(repository.fromTop(rest(key)));
    for (const path of (await repository.differences(from.get('commit'), to.get('commit'))) ?? []) paths.add(path);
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
  if (await lacksObjects(edits, repository)) obstacle ??= 'git has cleared away what that needs';
  return {
    paths,
    summary: summarise(edits),
    obstacle,
    async apply() {
      // The index goes first, since an editor often has it locked.
      await moveIndex(edits, repository);
      await moveRefs(edits, keepAs, repository).catch(async (error) => {
        await moveIndex(
          edits.map(({ key, now, target }) => ({ key, now: target, target: now })),
          repository,
        );
        throw error;
      });
      moveFiles(edits, repository);
    },
  };
}
