import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  type AllowedCall,
  type Context,
  frontEndOf,
  HeddleError,
  messageOf,
  StandingConsent,
  seekConsent,
} from '../../../kernel/index.ts';
import { tryRead } from '../../../lib/file-system.ts';
import { isInside } from '../../../lib/paths.ts';
import { failed, notice, type Outcome, produced, warning } from '../../../protocol/index.ts';
import { Runner } from '../../runner.ts';
import { InCheckout, type Workspace } from '../../workspace.ts';
import { type ChangedFile, changedFilesIn, type FileChange, fileChangesIn, filePairOf } from '../changes.ts';
import { relativeTo } from '../relative-paths.ts';
import { lockFolders, RunFolders } from '../run-folders.ts';
import type { AttributedChange, Author } from '../store/records.ts';
import type { SnapshotStore } from '../store/snapshot-store.ts';
import { type Change, changesContent } from '../store/version.ts';
import { ignoredFiles } from '../undo/result.ts';
import { FirstSnapshot } from './first-snapshot.ts';
import { setAside } from './new-protected-paths.ts';
import { SandboxGit } from './sandbox-git.ts';
import type { ScannedPaths, TrackedFolder } from './tracked-folder.ts';

/** How long the end of a run waits for another run's step, before it leaves its last changes for the next to settle. */
const MAX_EXIT_WAIT_MS = 300;

type Step = Omit<AllowedCall, 'command'> & {
  readonly command: Pick<AllowedCall['command'], 'name' | 'paths' | 'confined' | 'writesGit'>;
};

/** A check is the user's own command, so a snapshot that is incomplete does not hold it up. */
const CHECK_STEP: Step = { command: { name: 'check', confined: true }, input: {}, permissions: ['overwrite'] };

const MAX_DIFFS = 12;

const reasonOf = (error: unknown) => messageOf(error).replace(/\.$/, '');

/** A scan gives only the limit that was passed, as a clause. */
function explainOversize(error: unknown, root: string): never {
  if (!(error instanceof HeddleError && error.code === 'too_large')) throw error;
  const remedy = 'Raise that limit, or list paths in snapshots.exclude.';
  throw new HeddleError(
    'too_large',
    `The changes in ${root} could not be stored, because ${reasonOf(error)}. ${remedy}`,
  );
}

/** Tells whoever is watching what a step changed in one folder. */
async function announce(
  changes: readonly AttributedChange[],
  store: SnapshotStore,
  workspace: Workspace,
  ctx: Context,
) {
  const show = ({ path }: Change) => workspace.display(join(store.root, path));
  const files = changes.filter(changesContent);
  const work = files.filter(({ ignored }) => !ignored);
  for (const change of work) ctx.emit({ type: 'file.changed', path: show(change) });
  for (const change of frontEndOf(ctx).showsDiffs ? work.slice(0, MAX_DIFFS) : []) {
    const { textsOf, toPatch } = await import('../patch.ts');
    const [pair, path] = [filePairOf(change, store.contents), show(change)];
    ctx.emit({ type: 'file.diff', path, patch: toPatch(pair, path), texts: textsOf(pair) });
  }
  // Not all that git ignores can be built again.
  const removed = files.filter(({ ignored, after }) => ignored && !after);
  if (removed.length > files.filter(({ ignored, before }) => ignored && !before).length)
    ctx.emit(notice(`That removed ${ignoredFiles(removed.map(show))}. Undo can bring that back.`));
}

/** Takes the snapshots around one run's writing steps. */
export class Recorder implements AsyncDisposable {
  readonly firstSnapshot: FirstSnapshot;
  readonly git: SandboxGit;
  readonly #ctx: Context;
  readonly #runner: Runner;
  readonly #folders: RunFolders;
  /** The last step, if it left processes running. */
  #lingering: Author | undefined;
  #inStep = false;
  /** The folders that the step under way has just scanned. */
  #scanned: readonly TrackedFolder[] = [];

  private constructor(ctx: Context, runner: Runner, folders: RunFolders) {
    this.firstSnapshot = new FirstSnapshot(folders, runner.kind !== 'sandbox', ctx);
    this.git = new SandboxGit(ctx, folders.roots);
    this.#ctx = ctx;
    this.#runner = runner;
    this.#folders = folders;
  }

  static async open(ctx: Context): Promise<Recorder> {
    return new Recorder(ctx, await ctx.require(Runner), await RunFolders.of(ctx));
  }

  /** What a run changed and was not undone, step by step, less output that git ignores. */
  async changesOf(runId: string): Promise<FileChange[]> {
    return (await this.#folders.recorded()).flatMap(({ store }) => fileChangesIn(store, runId));
  }

  /** The files that a run has changed up to this moment, what background jobs have done included. */
  async filesOf(runId: string): Promise<ChangedFile[]> {
    await this.firstSnapshot.stop();
    const files: ChangedFile[][] = [];
    for (const folder of await this.#folders.recorded()) {
      using _lock = await lockFolders(this.#ctx, [folder.store.root], this.#ctx.signal);
      await folder.settle({ thorough: true }).catch((error) => explainOversize(error, folder.store.root));
      files.push(changedFilesIn(folder.store, runId));
    }
    return files.flat();
  }

  /** Records what `work` changes as a step of a run. */
  async step<T>(author: Author, ctx: Context, work: () => Promise<T>): Promise<T> {
    const outcome = await this.around(CHECK_STEP, author, ctx, async () => produced(await work()));
    return (outcome as { value: T }).value;
  }

  /** Undefined unless the step under way has just looked at all of the workspace. */
  get scannedPaths(): ScannedPaths | undefined {
    const known = this.#scanned.flatMap((folder) => folder.scannedPaths ?? []);
    if (known.length < this.#folders.roots.length) return undefined;
    return { protected: known.flatMap((each) => each.protected), installed: known.flatMap((each) => each.installed) };
  }

  async around(call: Step, { runId, step }: Author, ctx: Context, next: () => Promise<Outcome>): Promise<Outcome> {
    // A nested call is inside its caller's snapshots already.
    if (this.#inStep) return next();
    this.#inStep = true;
    using _paused = await this.firstSnapshot.pause();
    let lock: Disposable | undefined;
    try {
      lock = await lockFolders(ctx, this.#folders.roots, ctx.signal);
      return await this.#step(call, { runId, step }, ctx, next);
    } catch (error) {
      if (lock || ctx.signal.aborted) throw error;
      return (await this.#refuseUnlessConsented(call, messageOf(error), ctx)) ?? (await next());
    } finally {
      lock?.[Symbol.dispose]();
      this.#inStep = false;
      this.#scanned = [];
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.firstSnapshot.isDone = true;
    await this.firstSnapshot.stop();
    await using folders = this.#folders;
    const author = this.#lingering;
    using git = this.git;
    if (author) await this.#runner.stop();
    if (author) await git.guardHooks(this.#ctx, { mayAsk: false });
    for (const folder of await folders.opened()) {
      if (!author && (!folder.mayHaveMissed || this.#ctx.signal.aborted)) continue;
      try {
        using _lock = await lockFolders(this.#ctx, [folder.store.root], AbortSignal.timeout(MAX_EXIT_WAIT_MS));
        if (author) await git.takeBack([folder], author, this.#ctx, { mayAsk: false, certain: false });
        await folder.leave(author);
      } catch {
        // The mark stays, and the next step or undo in this folder settles it.
      }
    }
  }

  async #step(call: Step, author: Author, ctx: Context, next: () => Promise<Outcome>): Promise<Outcome> {
    const { roots, workspace } = this.#folders;
    const { confined, writesGit } = call.command;
    // A path that is refused is not touched. A command that names none may touch any.
    const named = confined ? undefined : await call.command.paths?.(call.input, ctx);
    const touched = named?.flatMap((path) => tryRead(() => workspace.resolve(path, 'write')) ?? []);
    const canDestroy = !confined || this.#runner.kind !== 'sandbox' || call.permissions.includes('destroy');
    const access = { canDestroy, canChange: canDestroy || !!writesGit };
    const asking = { command: call.command.name, input: call.input };
    const isGuarded = this.#runner.kind === 'sandbox' && !call.permissions.includes('destroy');
    if (this.#lingering) {
      await this.git.guardHooks(ctx, { mayAsk: true });
      await this.git.takeBack(await this.#folders.opened(), this.#lingering, ctx, { mayAsk: true, certain: false });
    } else if (confined) this.git.acceptHooks();
    const hookRefusal = isGuarded && touched && (await this.git.refuseHookEdits(touched, asking, ctx));
    if (hookRefusal) return hookRefusal;
    const begun: TrackedFolder[] = [];
    const atRisk: string[] = [];
    let problem: string | undefined;
    for (const root of roots) {
      const paths = touched?.filter((path) => isInside(root, path)).map((path) => relativeTo(root, path));
      if (paths?.length === 0) continue;
      try {
        await this.#folders.useOrRenew(root, async (folder) => {
          const gaps = await (paths ? folder.beginOn(paths, author) : folder.begin(author, access, ctx.signal));
          begun.push(folder);
          if (!ctx.bound(InCheckout)) for (const path of gaps) atRisk.push(join(root, path));
        });
      } catch (error) {
        ctx.signal.throwIfAborted();
        problem ??= `${root}: ${reasonOf(error)}`;
      }
    }

    if (!touched) [this.#scanned, this.firstSnapshot.isDone] = [begun, true];
    const isHeld = confined && (await this.#hold(atRisk, ctx));
    if (atRisk[0] && !isHeld)
      problem ??= `${workspace.display(atRisk[0])} is too large (snapshots.max_file_mb, max_total_mb or max_files) or cannot be read`;

    const refusal = problem && (await this.#refuseUnlessConsented(call, problem, ctx));
    // Protected paths are watched even where no snapshot could be taken.
    const known = !refusal && !touched && begun.length < roots.length ? workspace.findProtected() : undefined;
    if (confined) this.git.update(ctx);
    if (confined && this.#runner.kind === 'sandbox') this.git.watchHooks(begun);
    try {
      return refusal || (await next());
    } finally {
      try {
        if (confined && isGuarded) await this.git.guardHooks(ctx, { mayAsk: true });
        else this.git.acceptHooks();
        if (confined)
          await this.git.takeBack(await this.#folders.opened(), author, ctx, { mayAsk: true, certain: true });
      } catch (error) {
        ctx.emit(
          warning(`What step ${author.step} did to git and its hooks could not be checked (${reasonOf(error)}).`),
        );
      }
      for (const folder of begun) await this.#end(folder, author, ctx);
      const added = known && workspace.findProtected().filter((path) => !known.includes(path));
      await this.#folders.reportSetAside(ctx, added?.map(setAside));
    }
  }

  /** Makes paths read-only to the run's processes, so that a step needs no consent. False if the runner cannot. */
  async #hold(paths: readonly string[], ctx: Context): Promise<boolean> {
    if (!this.#runner.hold) return false;
    const anyCall = { command: '', input: {}, permissions: ['overwrite'], summary: '', caller: ctx.caller } as const;
    const isAllowed = ctx.names(StandingConsent).length > 0 && (await ctx.require(StandingConsent)).covers(anyCall);
    // A name that is not valid Unicode cannot be passed to the sandbox, so its folder stands for it.
    const nameable = paths.map((path) => (path.includes('\uFFFD') && !existsSync(path) ? dirname(path) : path));
    await this.#runner.hold(isAllowed ? [] : nameable);
    return true;
  }

  /** Holding a path restarts the sandbox, which ends the jobs that could still write there. */
  async #isolate(path: string): Promise<boolean> {
    if (await this.#runner.isBusy()) await this.#runner.hold?.([...(this.#runner.held ?? []), path]);
    return !(await this.#runner.isBusy());
  }

  /** A step that could not be taken back counts as `overwrite`. Consent to `destroy` has covered that already. */
  async #refuseUnlessConsented({ command, input, permissions }: Step, problem: string, ctx: Context) {
    if (ctx.bound(InCheckout) && command !== CHECK_STEP.command)
      return failed(
        'too_large',
        `"${command.name}" was not run, because its changes could not be stored (${problem}).`,
      );
    if (permissions.includes('destroy') || permissions.includes('overwrite')) return undefined;
    const summary = `It could not be undone, because the snapshot is incomplete (${problem}).`;
    const advice = 'The user can list paths in snapshots.exclude, raise the limit, or pass --allow overwrite.';
    return seekConsent(ctx, { command: command.name, input, permissions: ['overwrite'], summary, advice });
  }

  async #end(folder: TrackedFolder, author: Author, ctx: Context): Promise<void> {
    try {
      // Asked first: a process that ends between the scan and the question would go unseen.
      const busy = await this.#runner.isBusy();
      await announce(await folder.end((path) => this.#isolate(path)), folder.store, this.#folders.workspace, ctx);
      this.#lingering = busy ? author : undefined;
      folder.linger(author, busy);
    } catch (error) {
      const remedy = 'What was there before is kept, and "heddle runs undo --uncertain" can bring it back.';
      ctx.emit(warning(`The changes of step ${author.step} could not be recorded (${reasonOf(error)}). ${remedy}`));
    }
  }
}
