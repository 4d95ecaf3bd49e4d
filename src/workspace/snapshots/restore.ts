import { chmodSync, renameSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, systemCode } from '../../kernel/index.ts';
import { lstatIfPresent, stampOf } from '../../lib/file-system.ts';
import { mainFileOf } from './database.ts';
import { type FilePlan, isDue } from './file-plan.ts';
import { isDiverted } from './paths.ts';
import type { GitPlan, Plan } from './plan.ts';
import { makeFolder, put } from './put.ts';
import { MOVING, STANDING, UNDONE, type Vault } from './vault.ts';
import { hasContent, isLarge, kindOf, partsOf } from './version.ts';

const reasonFor = (error: unknown) =>
  systemCode(error) === 'ENOSPC' ? 'the disk is full; make room and try again' : messageOf(error);

/**
 * Carries out a plan, and marks in it whatever could not be done. All that it replaces is in the snapshots first. It is
 * safe to do again, after a crash too.
 */
export class Restoration {
  /** Folders that the run made, and that hold something else now. */
  readonly kept: string[] = [];
  readonly stuck = new Set<FilePlan>();
  readonly #vault: Vault;
  readonly #plan: Plan;

  constructor(vault: Vault, plan: Plan) {
    this.#vault = vault;
    this.#plan = plan;
  }

  run(): this {
    const vault = this.#vault;
    const { direction, files, databases } = this.#plan;
    const due = files.filter(isDue);
    const git = this.#plan.git.filter(({ conflict }) => !conflict);
    for (const file of due) if (isLarge(file.now)) this.#try(file, () => this.#keepLarge(file));
    const renames = this.#plan.renames.filter(({ conflict }) => !conflict);
    const changes = [...files, ...git, ...renames].flatMap(({ changes }) => changes);
    vault.db.transaction(() => {
      vault.setUndone(changes, MOVING);
      vault.setMark(
        'writing',
        due.map(({ path }) => path),
      );
      if (changes[0]) vault.setMark(`undone ${changes[0].run}`, { runId: changes[0].run, at: Date.now() });
    });

    // Git goes first, because it may refuse, and then its files stay too.
    for (const each of git) this.#moveGit(each);
    const folders = due.filter(({ now }) => kindOf(now) === 'folder');
    // A folder that the run made read-only must be opened before anything in it can change.
    for (const file of folders) this.#try(file, (real) => chmodSync(real, partsOf(file.now).mode | 0o700));
    const renamed = renames.filter(({ from, to }) => this.#rename(from, to));
    for (const file of due.toReversed()) this.#try(file, (real) => this.#clear(file, real));
    for (const file of due) if (file.target) this.#try(file, () => put(vault, file.path, file.target));
    for (const database of databases) this.#keepWhole(due.filter(({ path }) => mainFileOf(path) === database));
    for (const file of due.toReversed()) {
      if (this.kept.includes(file.path)) chmodSync(join(vault.root, file.path), partsOf(file.now).mode);
      else if (kindOf(file.target) === 'folder') this.#try(file, (real) => chmodSync(real, partsOf(file.target).mode));
    }

    const done = [
      ...files.filter((file) => !this.stuck.has(file)),
      ...git.filter(({ conflict }) => !conflict),
      ...renamed,
    ];
    vault.db.transaction(() => {
      vault.setUndone(
        done.flatMap(({ changes }) => changes),
        direction === 'undo' ? UNDONE : STANDING,
      );
      vault.setMark('writing', undefined);
    });
    return this;
  }

  #try(file: FilePlan, act: (real: string) => void): void {
    if (this.stuck.has(file)) return;
    const real = join(this.#vault.root, file.path);
    try {
      if (this.#wasSavedAgain(file, real)) throw new Error('it was changed by someone else just now');
      act(real);
    } catch (error) {
      if (systemCode(error) === 'ENOTEMPTY' && file.target === null) this.kept.push(file.path);
      this.#giveUp(file, this.kept.includes(file.path) ? undefined : reasonFor(error));
    }
  }

  #giveUp(file: FilePlan, reason: string | undefined): void {
    this.stuck.add(file);
    file.conflict = reason;
  }

  #wasSavedAgain({ path, stamp, now, target }: FilePlan, real: string): boolean {
    const stats = isDiverted(this.#vault.root, path) ? undefined : lstatIfPresent(real);
    if (!stats || stats.isDirectory() || stampOf(stats) === stamp) return false;
    // It may have got there already, through another hard link.
    return ![now, target].includes(this.#vault.look(path, { stats, keep: false, whole: !isLarge(now) }));
  }

  /** The contents of a run's changes are kept already, but for a large file's. Its changes are given the version that is. */
  #keepLarge({ path, now, changes }: FilePlan): void {
    const kept = this.#vault.look(path, { whole: true });
    for (const side of ['before', 'after'])
      this.#vault.db.query(
        `UPDATE changes SET ${side} = ? WHERE run = ? AND ${side} = ?`,
        kept,
        changes[0]?.run ?? '',
        now,
      );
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
    const { root } = this.#vault;
    if (isDiverted(root, to) || lstatIfPresent(dirname(join(root, to)))?.isDirectory() === false) return false;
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
    if (kindOf(now) === 'folder' && kindOf(target) !== 'folder') rmdirSync(real);
    else if (hasContent(now) && (isLog || !hasContent(target))) rmSync(real);
  }

  /** If one of a database's files could not be replaced, as on a full disk, the others are put back as they were. */
  #keepWhole(files: readonly FilePlan[]): void {
    const reason = files.find((file) => this.stuck.has(file))?.conflict;
    for (const file of reason ? files.filter(({ path }) => !path.endsWith('-shm')) : []) {
      const real = join(this.#vault.root, file.path);
      const wasReplaced = !this.stuck.has(file) || !lstatIfPresent(real);
      this.#giveUp(file, reason);
      if (wasReplaced && file.now) put(this.#vault, file.path, file.now);
      else if (wasReplaced) rmSync(real, { force: true });
    }
  }
}
