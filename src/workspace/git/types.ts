import { type Context, defineContract } from '../../kernel/index.ts';
import type { Revision } from '../../protocol/index.ts';

/** A repository's refs, its index, and the files of a merge or a rebase that is under way, each by its name. */
export type GitState = ReadonlyMap<string, Buffer>;

/** What it takes to make some changes of state again, or to take them back. */
export interface GitMove {
  /** The files that must go along, or the work tree would no longer match. */
  readonly paths: ReadonlySet<string>;
  /** What would change, for a person. Empty if nothing would. */
  readonly summary: readonly string[];
  /** Why it cannot be done. */
  readonly obstacle?: string;
  /** Safe to call again after a crash. */
  apply(): Promise<void>;
}

/** A git repository, as seen from one folder of its work tree. Paths are relative to that folder. No method runs a hook or a filter. */
export interface Repository {
  /** Differs whenever `state` would. It starts no process. */
  stamp(): string;
  state(): Promise<GitState>;
  /** The id of the commit that is checked out. */
  head(): Promise<string | undefined>;
  tracked(): Promise<ReadonlySet<string>>;
  /** The blob of each file in a commit. */
  filesAt(commit: string): Promise<ReadonlyMap<string, string>>;
  /** The files that differ between two commits. Undefined if a commit is gone. */
  differences(from: string | undefined, to: string | undefined): Promise<readonly string[] | undefined>;
  /** Those of some blobs that it has, by id. */
  blobs(ids: readonly string[]): Promise<ReadonlyMap<string, Buffer>>;
  /** Those of some paths that are ignored and not tracked, each with the file whose rule says so. */
  ignored(paths: readonly string[]): Promise<ReadonlyMap<string, string>>;
  /** Any commit that would lose its ref gets one under `refs/heddle/KEEP_AS/`. */
  planMove(moves: readonly { from: GitState; to: GitState }[], keepAs: string): Promise<GitMove>;
}

/** The repository that tracks a folder's files, if there is one that git will open. */
export const OpenRepository =
  defineContract<(folder: string, ctx: Context) => Promise<Repository | undefined>>('OpenRepository');

export interface Repositories {
  /** What a person's flags mean. With no `repo`, it is the workspace's own repository. */
  resolve(wanted: { readonly repo?: string; readonly commit?: string }, ctx: Context): Promise<Revision>;
  /** Whether some files of a repository's folder are, or are missing, as at a commit. */
  areAsAt(commit: string, folder: string, paths: readonly string[], ctx: Context): Promise<boolean>;
  /** Makes an empty folder a checkout. */
  checkOut(revision: Revision, folder: string, ctx: Context): Promise<void>;
  /** Those of some paths in a checkout that git ignores. */
  ignored(folder: string, paths: readonly string[], ctx: Context): Promise<Set<string>>;
}

export const Repositories = defineContract<Repositories>('Repositories');
