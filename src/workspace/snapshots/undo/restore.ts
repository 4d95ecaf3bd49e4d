import {
  chmodSync,
  constants,
  copyFileSync,
  lchownSync,
  mkdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, systemCode } from '../../../kernel/index.ts';
import { lstatIfPresent, stampOf } from '../../../lib/file-system.ts';
import { replaceFile, temporaryBeside } from '../../../lib/write-file.ts';
import { pathsOf } from '../changes.ts';
import { isBehindLink } from '../relative-paths.ts';
import { mainFileOf } from '../scan/sqlite-files.ts';
import { APPLIED, MOVING, UNDONE } from '../store/records.ts';
import type { SnapshotStore } from '../store/snapshot-store.ts';
import { hasContent, isFolder, isLarge, partsOf, type Version } from '../store/version.ts';
import type { GitPlan, Plan } from './plan.ts';
import { type FilePlan, isDue } from './plan-file.ts';

/** Who owned what is gone was not recorded. Its folder's owner is likelier than root, who alone can give it away. */
function giveToFolderOwner(real: string): void {
  if (process.getuid?.() !== 0) return;
  const { uid, gid } = statSync(dirname(real));
  try {
    lchownSync(real, uid, gid);
  } catch {
    // In a container, or on a network drive, root may not either.
  }
}

function makeFolder(real: string): void {
  if (lstatIfPresent(real)?.isDirectory()) return;
  makeFolder(dirname(real));
  mkdirSync(real);
  giveToFolderOwner(real);
}

function replaceWith(real: string, make: (temporary: string) => void): void {
  const temporary = temporaryBeside(real);
  try {
    make(temporary);
    giveToFolderOwner(temporary);
    renameSync(temporary, real);
  } finally {
    rmSync(temporary, { force: true });
  }
}

/** Makes a path a version. A folder gets its mode later, since it may be one that allows no writing. */
function writeVersion(store: SnapshotStore, path: string, target: Version): void {
  const real = join(store.root, path);
  const { kind, mode, content: digest } = partsOf(target);
  if (isBehindLink(store.root, path)) throw new Error('a folder above it has become a link');
  makeFolder(kind === 'folder' ? real : dirname(real));
  if (kind === 'folder') return;
  const [content, large] = [store.content(target), store.contents.largeFile(digest)];
  if (content && kind === 'link') replaceWith(real, (temporary) => symlinkSync(content, temporary));
  else if (content) {
    const present = lstatIfPresent(real);
    // If the run made the link, as `ln -f` does, writing through it would destroy the other file.
    replaceFile(real, content, { mode, keepLinks: present !== undefined && store.wasLinked(present, target) });
    if (present?.isFile()) return;
    giveToFolderOwner(real);
  } else if (large) replaceWith(real, (temporary) => copyFileSync(large, temporary, constants.COPYFILE_FICLONE));
  else throw new Error('its content was not kept');
  // A change of owner clears the set-user-id bit.
  if (kind === 'file') chmodSync(real, mode);
}

const reasonFor = (error: unknown) =>
  systemCode(error) === 'ENOSPC' ? 'the disk is full; make room and try again' : messageOf(error);

/**
 * Carries out a plan, and marks in it whatever could not be done. All that it replaces is in the snapshots first. It is
 * safe to do again, after a crash too.
 */
export class Restoration {
  /** Folders that the run made, and that hold something else now. */
  readonly kept: string[] = [];
  readonly failed = new Set<FilePlan>();
  readonly #store: SnapshotStore;
  readonly #plan: Plan;

  constructor(store: SnapshotStore, plan: Plan) {
    this.#store = store;
    this.#plan = plan;
  }

  run(): this {
    const store = this.#store;
    const { direction, files, databases } = this.#plan;
    const due = files.filter(isDue);
    const git = this.#plan.git.filter(({ conflict }) => !conflict);
    for (const file of due) if (isLarge(file.now)) this.#try(file, () => this.#keepLarge(file));
    const renames = this.#plan.renames.filter(({ conflict }) => !conflict);
    const changes = [...files, ...git, ...renames].flatMap(({ changes }) => changes);
    store.db.transaction(() => {
      store.setUndone(changes, MOVING);
      store.setMark('writing', [...pathsOf(due)]);
      if (changes[0]) store.setMark(`undone ${changes[0].run}`, { runId: changes[0].run, at: Date.now() });
    });

    // Git goes first, because it may refuse, and then its files stay too.
    for (const each of git) this.#moveGit(each);
    const folders = due.filter(({ now }) => isFolder(now));
    // A folder that the run made read-only must be opened before anything in it can change.
    for (const file of folders) this.#try(file, (real) => chmodSync(real, partsOf(file.now).mode | 0o700));
    const renamed = renames.filter(({ from, to }) => this.#rename(from, to));
    for (const file of due.toReversed()) this.#try(file, (real) => this.#clear(file, real));
    for (const file of due) if (file.target) this.#try(file, () => writeVersion(store, file.path, file.target));
    for (const database of databases) this.#keepWhole(due.filter(({ path }) => mainFileOf(path) === database));
    for (const file of due.toReversed()) {
      if (this.kept.includes(file.path)) chmodSync(join(store.root, file.path), partsOf(file.now).mode);
      else if (isFolder(file.target)) this.#try(file, (real) => chmodSync(real, partsOf(file.target).mode));
    }

    const moved = [...files.filter((file) => !this.failed.has(file)), ...git.filter(({ conflict }) => !conflict)];
    const done = [...moved, ...renamed].flatMap(({ changes }) => changes);
    store.db.transaction(() => {
      store.setUndone(done, direction === 'undo' ? UNDONE : APPLIED);
      store.setMark('writing', undefined);
    });
    return this;
  }

  #try(file: FilePlan, act: (real: string) => void): void {
    if (this.failed.has(file)) return;
    const real = join(this.#store.root, file.path);
    try {
      if (this.#wasSavedAgain(file, real)) throw new Error('it was changed by someone else just now');
      act(real);
    } catch (error) {
      if (systemCode(error) === 'ENOTEMPTY' && file.target === null) this.kept.push(file.path);
      this.#giveUp(file, this.kept.includes(file.path) ? undefined : reasonFor(error));
    }
  }

  #giveUp(file: FilePlan, reason: string | undefined): void {
    this.failed.add(file);
    file.conflict = reason;
  }

  #wasSavedAgain({ path, stamp, now, target }: FilePlan, real: string): boolean {
    const stats = isBehindLink(this.#store.root, path) ? undefined : lstatIfPresent(real);
    if (!stats || stats.isDirectory() || stampOf(stats) === stamp) return false;
    // It may have got there already, through another hard link.
    return ![now, target].includes(this.#store.capture(path, { stats, keep: false, whole: !isLarge(now) }));
  }

  /** The contents of a run's changes are kept already, but for a large file's. Its changes are given the version that is. */
  #keepLarge({ path, now, changes }: FilePlan): void {
    const kept = this.#store.capture(path, { whole: true });
    this.#store.replaceVersion(changes[0]?.run ?? '', now, kept);
  }

  #moveGit(git: GitPlan): void {
    try {
      git.move.apply();
    } catch (error) {
      git.conflict = reasonFor(error);
      for (const file of git.files) this.#giveUp(file, "git's history could not go along");
    }
  }

  #rename(from: string, to: string): boolean {
    const { root } = this.#store;
    if (isBehindLink(root, to) || lstatIfPresent(dirname(join(root, to)))?.isDirectory() === false) return false;
    makeFolder(dirname(join(root, to)));
    renameSync(join(root, from), join(root, to));
    return true;
  }

  /**
   * A file is replaced in one step later, but nothing can be renamed over a folder or made over a file. And a database's
   * log must never meet a main file that it was not written for, even if a crash comes between.
   */
  #clear({ path, now, target }: FilePlan, real: string): void {
    const isLog = path !== mainFileOf(path) && this.#plan.databases.includes(mainFileOf(path));
    if (isFolder(now) && !isFolder(target)) rmdirSync(real);
    else if (hasContent(now) && (isLog || !hasContent(target))) rmSync(real);
  }

  /** If one of a database's files could not be replaced, as on a full disk, the others are put back as they were. */
  #keepWhole(files: readonly FilePlan[]): void {
    const reason = files.find((file) => this.failed.has(file))?.conflict;
    for (const file of reason ? files.filter(({ path }) => !path.endsWith('-shm')) : []) {
      const real = join(this.#store.root, file.path);
      const wasReplaced = !this.failed.has(file) || !lstatIfPresent(real);
      this.#giveUp(file, reason);
      if (wasReplaced && file.now) writeVersion(this.#store, file.path, file.now);
      else if (wasReplaced) rmSync(real, { force: true });
    }
  }
}
