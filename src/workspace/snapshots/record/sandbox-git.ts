import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { serialize } from 'node:v8';
import { type Context, messageOf, seekConsent } from '../../../kernel/index.ts';
import { identityOf, lstatIfPresent, tryRead } from '../../../lib/file-system.ts';
import { gitRoot, isInside } from '../../../lib/paths.ts';
import { removeScratch } from '../../../lib/scratch.ts';
import { replaceFile } from '../../../lib/write-file.ts';
import type { Failed } from '../../../protocol/index.ts';
import { type HookContents, HookFiles } from '../../git/hook-files.ts';
import { type GitMount, PrivateRepository } from '../../git/private/private-repository.ts';
import { Repository } from '../../git/repository.ts';
import type { Author } from '../store/records.ts';
import { parentOf, putBack, report, type SavedHooks } from './recover-git.ts';
import type { TrackedFolder } from './tracked-folder.ts';

/** Each costs a few git processes when the sandbox starts. Those beyond stay read-only. */
const MAX_REPOSITORIES = 12;

/** The call to name when asking for consent. */
interface Asking {
  readonly command: string;
  readonly input: unknown;
}

/** Nobody is asked about what is found as a run ends. */
interface Moment {
  readonly mayAsk: boolean;
}

function ask(ctx: Context, call: Asking, paths: readonly string[]): Promise<Failed | undefined> {
  const summary = `It changes ${paths.join(', ')}, which can make git run a program outside the sandbox.`;
  return seekConsent(ctx, { ...call, permissions: ['destroy'], summary });
}

export class SandboxGit implements Disposable {
  readonly #ctx: Context;
  readonly #roots: readonly string[];
  /** By the identity of the real directory, which a mount follows when a folder above it is renamed. */
  readonly #private = new Map<string, PrivateRepository>();
  readonly #hookFiles = new Map<string, HookFiles>();
  /** What the hooks may hold, by the top of their work tree. */
  readonly #accepted = new Map<string, HookContents>();
  /** The folders in which the accepted hooks are saved, for whoever finds that this process was killed. */
  readonly #savedIn = new Map<string, string>();
  /** The same, with those that have since been deleted: `git clean` removes husky's own files, and an install brings them back. */
  readonly #lastKnown = new Map<string, HookContents>();
  #protected: readonly string[] = [];

  constructor(ctx: Context, roots: readonly string[]) {
    this.#ctx = ctx;
    this.#roots = roots;
  }

  /** For a sandbox that is about to start, and would otherwise show the folders in `visible` read-only. */
  mountsFor(protectedPaths: readonly string[], visible: readonly string[]): GitMount[] {
    this.#protected = protectedPaths;
    const tops = protectedPaths.filter((path) => basename(path) === '.git').map((path) => dirname(path));
    const isVisible = (path: string) =>
      visible.some((folder) => isInside(folder, tryRead(() => realpathSync(path)) ?? '/'));
    const outermost = tops.sort((a, b) => a.length - b.length).slice(0, MAX_REPOSITORIES);
    return outermost.flatMap((top) => {
      const [root, repository] = [this.#rootOf(top), Repository.open(top, this.#ctx)];
      if (!root || !repository) return [];
      const { own, common } = repository;
      const isUsable = [own, join(common, 'objects')].every(isVisible) && !isInside(own, top);
      if (!isUsable || lstatIfPresent(join(common, 'reftable'))) return [];
      const identity = identityOf(lstatIfPresent(own));
      const made = this.#private.get(identity) ?? tryRead(() => this.#create(repository, root));
      if (!made) return [];
      if (made.repository.top !== top) Object.assign(made, { repository, hookFiles: new HookFiles(repository) });
      this.#private.set(identity, made);
      return made.mounts;
    });
  }

  /** Asks before a tool writes one of these real paths, if git would run it. Gives the refusal. */
  async refuseHookEdits(paths: readonly string[], call: Asking, ctx: Context): Promise<Failed | undefined> {
    const hooks = paths.flatMap((path) => {
      const top = gitRoot(dirname(path));
      return top && this.#hookFilesAt(top)?.covers(relative(top, path)) ? relative(top, path) : [];
    });
    return hooks.length > 0 ? ask(ctx, call, hooks) : undefined;
  }

  /** Starts to guard the hooks of the repositories in some folders. */
  watchHooks(folders: readonly TrackedFolder[]): void {
    for (const [, { top }] of folders.flatMap(({ repositories }) => repositories.all())) {
      const files = this.#accepted.has(top) ? undefined : this.#hookFilesAt(top);
      if (files) this.#accept(top, files.read());
    }
  }

  /** Takes the hooks as they are, when only the person or a call with their consent can have changed them. */
  acceptHooks(): void {
    for (const top of this.#accepted.keys()) this.#accept(top, this.#hookFilesAt(top)?.read() ?? new Map());
  }

  /** Puts back the hooks that have changed, unless the person agrees to the change. */
  async guardHooks(ctx: Context, moment: Moment): Promise<void> {
    for (const [top, before] of this.#accepted) {
      const files = this.#hookFilesAt(top);
      if (!files) continue;
      const now = files.read();
      const changed = files.changedBetween(this.#lastKnown.get(top) ?? before, now);
      if (changed.length === 0 || (await this.#consents(ctx, moment, changed))) this.#accept(top, now);
      else putBack(files, changed, before, ctx);
    }
  }

  /** Carries what commands have done in git over to the real repositories. Between steps, it may be a job's doing. */
  async takeBack(
    folders: readonly TrackedFolder[],
    author: Author,
    ctx: Context,
    how: Moment & { readonly certain: boolean },
  ): Promise<void> {
    for (const [identity, each] of this.#private) {
      const folder = folders.find(({ store }) => store.root === this.#rootOf(each.repository.top));
      if (!folder || !this.#follow(identity, each, folder)) continue;
      const { top } = each.repository;
      // The sandbox has these read-only, so they are the person's own.
      const own = this.#protected
        .filter((path) => basename(path) !== '.git' && isInside(top, path))
        .map((path) => relative(top, path));
      const accepted = () =>
        new Map([
          ...[...each.hookFiles.read(own)].filter(([path]) => own.includes(path)),
          ...(this.#accepted.get(top) ?? []),
        ]);
      const consents = (paths: readonly string[]) => this.#consents(ctx, how, paths);
      const record = (change: () => void) => folder.recordGit(author, change, how);
      report(ctx, await each.takeBack(author, { accepted, consents, record }));
    }
  }

  /** Shows commands what the user has done in git meanwhile. */
  update(ctx: Context): void {
    for (const [identity, each] of this.#private) {
      if (identityOf(lstatIfPresent(each.repository.own)) !== identity) continue;
      try {
        each.update();
      } catch (error) {
        report(ctx, `Git in the sandbox is behind the repository in ${each.repository.top}: ${messageOf(error)}`);
      }
    }
  }

  [Symbol.dispose](): void {
    for (const { scratch } of this.#private.values()) removeScratch(scratch);
    for (const scratch of this.#savedIn.values()) removeScratch(scratch);
  }

  #accept(top: string, contents: HookContents): void {
    const isSaved = isDeepStrictEqual(this.#accepted.get(top), contents);
    this.#accepted.set(top, contents);
    this.#lastKnown.set(top, new Map([...(this.#lastKnown.get(top) ?? []), ...contents]));
    const root = this.#rootOf(top) ?? this.#roots.find((each) => isInside(top, each));
    if (isSaved || !root || !this.#hookFilesAt(top)?.exist) return;
    const scratch = this.#savedIn.get(top) ?? this.#makeScratch(root);
    this.#savedIn.set(top, scratch);
    replaceFile(join(scratch, 'hooks'), serialize({ top, contents } satisfies SavedHooks));
  }

  #makeScratch(root: string): string {
    const parent = parentOf(this.#ctx.home, root);
    mkdirSync(parent, { recursive: true, mode: 0o700 });
    return realpathSync(mkdtempSync(join(parent, `${process.pid}-`)));
  }

  /** Finds a repository again if its folder was moved. False if it is gone. */
  #follow(identity: string, each: PrivateRepository, { repositories }: TrackedFolder): boolean {
    const isIt = ({ own }: Repository) => identityOf(lstatIfPresent(own)) === identity;
    if (isIt(each.repository)) return true;
    const repository = repositories.all().find(([, other]) => isIt(other))?.[1];
    if (repository) Object.assign(each, { repository, hookFiles: new HookFiles(repository) });
    return !!repository;
  }

  /** It does not name the command, or a rule that is kept from the answer would let that out of the sandbox. */
  async #consents(ctx: Context, { mayAsk }: Moment, files: readonly string[]): Promise<boolean> {
    if (!mayAsk || ctx.signal.aborted) return false;
    return !(await ask(ctx, { command: 'git hooks', input: { files } }, files).catch(() => true));
  }

  #create(repository: Repository, root: string): PrivateRepository {
    const made = PrivateRepository.create(repository, this.#makeScratch(root));
    this.#hookFiles.set(repository.top, made.hookFiles);
    return made;
  }

  #hookFilesAt(top: string): HookFiles | undefined {
    const repository = this.#hookFiles.has(top) ? undefined : Repository.open(top, this.#ctx);
    if (repository) this.#hookFiles.set(top, new HookFiles(repository));
    return this.#hookFiles.get(top);
  }

  #rootOf(path: string): string | undefined {
    return this.#roots.find((root) => isInside(root, path));
  }
}
