// Carries what commands did in a private git directory over to the real one: all of it, or none.

import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../lib/errors.ts';
import { linesOf } from '../../../lib/git.ts';
import { type HookContents, type HookFiles, type PathVersion, versionsIn } from '../hook-files.ts';
import { type Repository, STASH_LOG } from '../repository.ts';
import { applyEdits, differingKeys, type Edit, type Facts, factsOf, nameOf, subjectOf } from '../restore-state.ts';
import { NAMESPACES, readLog } from './copy-in.ts';
import { admitLfsObjects, Quarantine } from './quarantine.ts';
import { idsIn } from './read-state.ts';
import { appendEntries, KEPT, keepTips, newEntries } from './reflogs.ts';
import type { UntrustedFolder } from './untrusted-folder.ts';

/** An editor's own git holds a lock for a moment. */
const LOCK_WAITS_MS = [50, 250, 1000];

export interface TakeBack {
  readonly repository: Repository;
  readonly folder: UntrustedFolder;
  readonly hookFiles: HookFiles;
  /** The versions of such files that the person has, or has agreed to. */
  accepted(): HookContents;
  /** A folder that no command can reach. */
  readonly scratch: string;
  readonly runId: string;
  /** Whether the person agrees to new versions of these paths. */
  consents(paths: readonly string[]): Promise<boolean>;
  /** Makes the change where undo will see it. */
  record(change: () => void): void;
}

const isRef = (key: string) => key === 'HEAD' || key.startsWith('refs/');

/** The commits and tags that an edit's value names, for a ref or the stash. */
function tipsOf(key: string, value = ''): string[] {
  if (key === `file ${STASH_LOG}`) return value.match(/(?<=^\w+ )\w+/gm) ?? [];
  return isRef(key) && /^[\da-f]+$/.test(value) ? [value] : [];
}

/** The tips that one side of some edits has and the other lacks, each with its name. */
const tipsOnlyIn = (edits: readonly Edit[], side: 'now' | 'target', note: string) =>
  edits.flatMap((edit) => {
    const others = new Set(tipsOf(edit.key, edit[side === 'now' ? 'target' : 'now']));
    const own = tipsOf(edit.key, edit[side]).filter((id) => !others.has(id));
    return own.map((id) => [id, `${nameOf(edit.key)}, ${note}`] as const);
  });

function stagedIn(edits: readonly Edit[]): (PathVersion & { readonly isLeftOut: boolean })[] {
  return edits.flatMap(({ key, target }) => {
    if (!key.startsWith('index ') || !target) return [];
    const path = subjectOf(key);
    if (path.includes('\uFFFD') || path.split(/[/\\]/).some((part) => /^(\.{0,2}|\.git)$/i.test(part)))
      throw new Error(`the index has the path ${path}`);
    return target.split(',').map((entry) => {
      const [tag, mode = '', id = ''] = entry.split(' ');
      return { path, mode, id, isLeftOut: tag === 'S' };
    });
  });
}

/** Why the real repository cannot take some edits, if it cannot. */
function obstacleTo(edits: readonly Edit[], [from, to, now]: readonly [Facts, Facts, Facts], { git }: Repository) {
  const keys = edits.map(({ key }) => key);
  // What is staged or under way makes sense only on the commit that it was for.
  const isOnHead = keys.some((key) => !key.startsWith('refs/'));
  const context = isOnHead ? ['HEAD', from.get('HEAD') ?? '', to.get('HEAD') ?? ''] : [];
  const changed = [...keys, ...context].find((key) => ![from.get(key), to.get(key)].includes(now.get(key)));
  if (changed) return `the user changed ${nameOf(changed)} meanwhile`;
  const branches = [...keys, to.get('HEAD') ?? ''].filter((key) => /^refs\/heads/.test(key) && key !== now.get('HEAD'));
  const worktrees = branches.length > 0 ? git.run(['worktree', 'list', '--porcelain']).text : '';
  const busy = branches.find((key) => worktrees.includes(`\nbranch ${key}\n`));
  return busy && `${nameOf(busy)} is checked out in another worktree`;
}

function apply(edits: readonly Edit[], facts: readonly [Facts, Facts], entries: Map<string, string[]>, how: TakeBack) {
  const { repository, scratch, runId } = how;
  const now = factsOf(repository.state(NAMESPACES), repository, scratch);
  const obstacle = obstacleTo(edits, [...facts, now], repository);
  if (obstacle) throw new Error(obstacle);
  // One that is there already was left so by a crash.
  const due = edits.map((edit) => ({ ...edit, now: now.get(edit.key) })).filter((edit) => edit.now !== edit.target);
  const logs = Array.from(entries, ([log, lines]) => [log, readLog(repository, log), lines] as const);
  keepTips(repository, tipsOnlyIn(due, 'now', `before run ${runId}`));
  how.record(() => applyEdits(due, runId, repository, scratch));
  for (const [log, before, lines] of logs) appendEntries(repository, log, before, lines);
  if (due.some(({ key }) => key.startsWith('index '))) repository.refreshIndex(scratch);
}

/** It throws, with the reason as a clause, if nothing was taken back. */
export async function takeBack(from: Facts, to: Facts, how: TakeBack): Promise<void> {
  const { repository, folder, hookFiles, scratch, runId } = how;
  const keys = differingKeys(from, to).filter((key) => key !== 'commit');
  const edits = keys.map((key) => ({ key, now: from.get(key), target: to.get(key) }));
  if (edits.length === 0) return;

  const quarantine = new Quarantine(repository, folder, join(scratch, 'quarantine'));
  const logs = ['HEAD', ...keys.filter((key) => key.startsWith('refs/heads/') && to.has(key))].map(
    (key) => `logs/${key}`,
  );
  const entries = new Map(logs.map((log) => [log, newEntries(repository, folder, log)]));
  const origin = String(folder.read('ORIG_HEAD')).match(/^[\da-f]{40,64}$/m) ?? [];
  const mentioned = [
    ...origin,
    ...edits.flatMap(({ key, target = '' }) => (key.startsWith('file ') ? idsIn(subjectOf(key), target) : [])),
    ...[...entries.values()].flat().flatMap((line) => line.split(' ', 2)),
  ];
  const tips = [...edits.flatMap(({ key, target }) => tipsOf(key, target)), ...quarantine.resolve(mentioned)];
  const known = new Set([...from].flatMap(([key, value]) => tipsOf(key, value)));
  const staged = stagedIn(edits);
  const input = linesOf([...tips, ...Array.from(known, (id) => `^${id}`)]);
  const commits = tips.length > 0 ? quarantine.git.run(['rev-list', '--stdin'], { input }).text : '';
  const unknown = hookFiles.unknownAmong([...staged, ...versionsIn(quarantine.git, commits)], how.accepted());
  if (unknown.length > 0 && !(await how.consents(unknown)))
    throw new Error(`it stages or commits a change to ${unknown.join(', ')}, which needs the user's consent`);

  const blobs = staged.flatMap(({ mode, id, isLeftOut }) => (mode === '160000' || isLeftOut ? [] : id));
  quarantine.admit([...new Set([...tips, ...blobs])], known);
  admitLfsObjects(repository, folder);
  for (const wait of [...LOCK_WAITS_MS, undefined]) {
    try {
      apply(edits, [from, to], entries, how);
      // An old one would send a later `git reset ORIG_HEAD` to the wrong place.
      for (const id of origin) repository.git.ask('update-ref', '--no-deref', 'ORIG_HEAD', id);
      return;
    } catch (error) {
      if (wait && messageOf(error).includes('.lock')) {
        await sleep(wait);
        continue;
      }
      const left = tipsOnlyIn(edits, 'target', `as run ${runId} left it`);
      keepTips(repository, left);
      const where = left.map(([id]) => id.slice(0, 10)).join(', ');
      throw new Error(`${messageOf(error)}${where && ` (its commits are kept: ${where}, in the reflog of ${KEPT})`}`);
    }
  }
}
