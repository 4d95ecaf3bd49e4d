import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  type AllowedCall,
  type Context,
  frontEndOf,
  messageOf,
  StandingConsent,
  seekConsent,
  tellModel,
} from '../../kernel/index.ts';
import { isInside } from '../../lib/paths.ts';
import { failed, notice, type Outcome, produced, warning } from '../../protocol/index.ts';
import { Runner } from '../runner.ts';
import { InCheckout, Workspace } from '../workspace.ts';
import { isDamage, setDamagedAside } from './damage.ts';
import { Folder } from './folder.ts';
import { lockFolders } from './lock.ts';
import { relativeTo } from './paths.ts';
import { setAside } from './planted.ts';
import { changesOf, copyAsBefore, filesOf } from './recorded.ts';
import { ignoredFiles } from './render.ts';
import { showDiffs } from './show-diffs.ts';
import type { ChangedFile, FileChange, Outline } from './types.ts';
import { type AttributedChange, type Author, vaultPath } from './vault.ts';
import { changesContent } from './version.ts';

/** How long the end of a run waits for another run's step, before it leaves its last changes for the next to settle. */
const LEAVING_MS = 300;

type Step = Omit<AllowedCall, 'command'> & {
  readonly command: Pick<AllowedCall['command'], 'name' | 'paths' | 'confined' | 'writesGit'>;
};

/** A check is the user's own command, so a snapshot that is incomplete does not hold it up. */
const OWN_STEP: Step = { command: { name: 'check', confined: true }, input: {}, permissions: ['overwrite'] };

const inside = (root: string, paths: readonly string[]) =>
  paths.filter((path) => isInside(root, path)).map((path) => relativeTo(root, path));

/** Takes the snapshots around one run's writing steps. */
export class Recorder implements AsyncDisposable {
  readonly #ctx: Context;
  readonly #runner: Runner;
  readonly #roots: readonly string[];
  readonly #folders = new Map<string, Promise<Folder>>();
  #lingering: Author | undefined;
  #inStep = false;
  /** The folders that the step under way has just scanned. */
  #scanned: readonly Folder[] = [];
  #preparing: { readonly done: Promise<void>; readonly stop: AbortController } | undefined;
  #wantsPreparing = false;
  #hasScanned = false;

  constructor(ctx: Context, runner: Runner) {
    const roots = [...new Set([ctx.place.workspace ?? [], ctx.place.extraDirs].flat())];
    this.#ctx = ctx;
    this.#runner = runner;
    this.#roots = roots.filter((root) => !roots.some((other) => other !== root && isInside(other, root))).sort();
  }

  static async open(ctx: Context): Promise<Recorder> {
    return new Recorder(ctx, await ctx.require(Runner));
  }

  /** The folders that have snapshots. */
  get recordedRoots(): string[] {
    return this.#roots.filter((root) => existsSync(vaultPath(this.#ctx.home, root)));
  }

  folder(root: string): Promise<Folder> {
    const folder = this.#folders.get(root) ?? Folder.open(this.#ctx, root);
    this.#folders.set(root, folder);
    folder.catch(() => this.#folders.delete(root));
    return folder;
  }

  async changesOf(runId: string): Promise<FileChange[]> {
    return changesOf(await this.#recordedFolders(), runId);
  }

  async filesOf(runId: string): Promise<ChangedFile[]> {
    await this.#stopPreparing();
    return filesOf(await this.#recordedFolders(), runId, this.#ctx);
  }

  async copy(runId: string, target: string, originals: readonly string[]): Promise<void> {
    await copyAsBefore(originals.length > 0 ? await this.#recordedFolders() : [], runId, target, originals, this.#ctx);
  }

  async outline(): Promise<Outline | undefined> {
    const known = this.#scanned.flatMap((folder) => folder.outline ?? []);
    if (known.length < this.#roots.length) return undefined;
    return { protected: known.flatMap((each) => each.protected), installed: known.flatMap((each) => each.installed) };
  }

  /** Starts on the first snapshot in the background, or does so after the step under way. */
  prepare(): void {
    this.#wantsPreparing = true;
    if (this.#inStep || this.#hasScanned || this.#preparing) return;
    const stop = new AbortController();
    const work = async () => {
      using _lock = await lockFolders(this.#ctx.with({ onEvent() {} }), this.#roots, stop.signal);
      for (const root of this.#roots)
        await (await this.folder(root)).prepare({ canDestroy: this.#runner.kind !== 'sandbox' }, stop.signal);
      this.#hasScanned = !stop.signal.aborted;
    };
    this.#preparing = { stop, done: work().catch(() => {}) };
  }

  async step<T>(author: Author, ctx: Context, work: () => Promise<T>): Promise<T> {
    const outcome = await this.around(OWN_STEP, author, ctx, async () => produced(await work()));
    return (outcome as { value: T }).value;
  }

  async around(call: Step, run: Author, ctx: Context, next: () => Promise<Outcome>): Promise<Outcome> {
    // A nested call is inside its caller's snapshots already.
    if (this.#inStep) return next();
    this.#inStep = true;
    let lock: Disposable | undefined;
    try {
      await this.#stopPreparing();
      lock = await lockFolders(ctx, this.#roots, ctx.signal);
      return await this.#step(call, { runId: run.runId, step: run.step }, ctx, next);
    } catch (error) {
      if (lock || ctx.signal.aborted) throw error;
      return (await this.#unprotected(call, messageOf(error), ctx)) ?? (await next());
    } finally {
      lock?.[Symbol.dispose]();
      this.#inStep = false;
      this.#scanned = [];
      if (this.#wantsPreparing) this.prepare();
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#hasScanned = true;
    await this.#stopPreparing();
    const author = this.#lingering;
    if (author) await this.#runner.stop();
    for (const [root, opening] of this.#folders) {
      await using folder = await opening.catch(() => undefined);
      try {
        if (folder && (author || (folder.isUnverified && !this.#ctx.signal.aborted))) {
          using _lock = await lockFolders(this.#ctx, [root], AbortSignal.timeout(LEAVING_MS));
          await folder.leave(author);
        }
        await this.#reportSetAside(folder?.setAside.splice(0) ?? [], this.#ctx);
      } catch {
        // The mark stays, and the next step or undo in this folder settles it.
      }
    }
  }

  /** What it has read is kept, so whoever scans next goes on from there. */
  async #stopPreparing(): Promise<void> {
    this.#preparing?.stop.abort();
    await this.#preparing?.done;
    this.#preparing = undefined;
  }

  /** A damaged store holds nothing of this run, since its first step would have started a new one. */
  async #recordedFolders(): Promise<Folder[]> {
    const open = (root: string) => this.folder(root).catch((error) => (isDamage(error) ? [] : Promise.reject(error)));
    return (await Promise.all(this.recordedRoots.map(open))).flat();
  }

  /** Damaged snapshots are set aside, so that the run can go on with new ones. */
  async #begin<T>(root: string, begin: (folder: Folder) => Promise<T>): Promise<[Folder, T]> {
    const attempt = async (): Promise<[Folder, T]> => {
      const folder = await this.folder(root);
      return [folder, await begin(folder)];
    };
    return attempt().catch(async (error) => {
      if (!isDamage(error)) throw error;
      await (await this.#folders.get(root)?.catch(() => undefined))?.[Symbol.asyncDispose]();
      this.#folders.delete(root);
      setDamagedAside(this.#ctx, root);
      return attempt();
    });
  }

  /** The real paths that a call touches, or undefined for any. One that is refused is not touched. */
  async #touched({ command, input }: Step): Promise<string[] | undefined> {
    const workspace = await this.#ctx.require(Workspace);
    return command.paths?.(input).flatMap((path) => {
      try {
        return workspace.resolve(path, 'write');
      } catch {
        return [];
      }
    });
  }

  async #step(call: Step, author: Author, ctx: Context, next: () => Promise<Outcome>): Promise<Outcome> {
    const workspace = await ctx.require(Workspace);
    const touched = await this.#touched(call);
    const { confined, writesGit } = call.command;
    const canDestroy = !confined || this.#runner.kind !== 'sandbox' || call.permissions.includes('destroy');
    const access = { canDestroy, canChange: canDestroy || !!writesGit };
    const begun: Folder[] = [];
    const atRisk: string[] = [];
    let problem: string | undefined;
    for (const root of this.#roots) {
      const paths = touched && inside(root, touched);
      if (paths?.length === 0) continue;
      try {
        const [folder, gaps] = await this.#begin(root, (each) =>
          paths ? each.beginOn(paths, author) : each.begin(author, access, ctx.signal),
        );
        begun.push(folder);
        if (!ctx.bound(InCheckout)) for (const path of gaps) atRisk.push(join(root, path));
      } catch (error) {
        ctx.signal.throwIfAborted();
        problem ??= `${root}: ${messageOf(error).replace(/\.$/, '')}`;
      }
    }

    if (!touched) [this.#scanned, this.#hasScanned] = [begun, true];
    const isHeld = confined && (await this.#hold(atRisk, ctx));
    if (atRisk[0] && !isHeld)
      problem ??= `${workspace.display(atRisk[0])} is too large (snapshots.max_file_mb, max_total_mb or max_files) or cannot be read`;

    const refusal = problem && (await this.#unprotected(call, problem, ctx));
    // Protected paths are watched even where no snapshot could be taken.
    const known =
      !refusal && !touched ? (begun.length < this.#roots.length ? workspace.findProtected() : undefined) : undefined;
    try {
      return refusal || (await next());
    } finally {
      for (const folder of begun) await this.#end(folder, author, ctx);
      const planted = known && workspace.findProtected().filter((path) => !known.includes(path));
      await this.#reportSetAside(
        [...begun.flatMap((folder) => folder.setAside.splice(0)), ...(planted?.map(setAside) ?? [])],
        ctx,
      );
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

  /** A step that could not be taken back counts as `overwrite`. Consent to `destroy` has covered that already. */
  async #unprotected({ command, input, permissions }: Step, problem: string, ctx: Context) {
    if (ctx.bound(InCheckout) && command !== OWN_STEP.command)
      return failed(
        'too_large',
        `"${command.name}" was not run, because its changes could not be stored (${problem}).`,
      );
    if (permissions.includes('destroy') || permissions.includes('overwrite')) return undefined;
    const summary = `It could not be undone, because the snapshot is incomplete (${problem}). The user can list paths in snapshots.exclude, raise the limit, or pass --allow overwrite.`;
    return seekConsent(ctx, { command: command.name, input, permissions: ['overwrite'], summary });
  }

  async #end(folder: Folder, author: Author, ctx: Context): Promise<void> {
    const workspace = await ctx.require(Workspace);
    try {
      // Asked first: a process that ends between the scan and the question would go unseen.
      const busy = await this.#runner.isBusy();
      const changes = await folder.end();
      const show = ({ path }: AttributedChange) => workspace.display(join(folder.vault.root, path));
      const files = changes.filter(changesContent);
      const work = files.filter(({ ignored }) => !ignored);
      for (const change of work) ctx.emit({ type: 'file.changed', path: show(change) });
      if (frontEndOf(ctx).showsDiffs) await showDiffs(folder, work, workspace, ctx);
      // Not all that git ignores can be built again.
      const removed = files.filter(({ ignored, after }) => ignored && !after);
      if (removed.length > files.filter(({ ignored, before }) => ignored && !before).length)
        ctx.emit(notice(`That removed ${ignoredFiles(removed.map(show))}. Undo can bring that back.`));
      this.#lingering = busy ? author : undefined;
      folder.linger(author, busy);
    } catch (error) {
      const remedy = 'What was there before is kept, and "heddle runs undo --uncertain" can bring it back.';
      ctx.emit(
        warning(
          `The changes of step ${author.step} could not be recorded (${messageOf(error).replace(/\.$/, '')}). ${remedy}`,
        ),
      );
    }
  }

  async #reportSetAside(paths: readonly string[], ctx: Context): Promise<void> {
    if (paths.length === 0) return;
    const workspace = await ctx.require(Workspace);
    const names = paths.map((path) => workspace.display(path)).join(', ');
    const message = `A new .git, heddle.toml or .mcp.json can make programs run, so it was set aside as ${names}. The user can look it over and rename it back.`;
    ctx.emit(warning(message));
    tellModel(ctx, message);
  }
}
