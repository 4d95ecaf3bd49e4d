// The files of a work tree that the user's own git runs, or takes its settings from.

import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { entriesOf, lstatIfPresent, tryRead, walk } from '../../lib/file-system.ts';
import { blobIdOf, gitModeOf, type HostGit } from '../../lib/git.ts';
import { ancestorsOf, expandHome, isInside, realPath } from '../../lib/paths.ts';
import { isInRebuildable } from '../../lib/rebuildable.ts';
import { type GitSetting, listGitSettings } from '../sandbox/toolchains/git-settings.ts';
import { isClaudeFolder, isProtectedPath } from '../workspace.ts';
import { UntrustedFolder } from './private/untrusted-folder.ts';
import type { Repository } from './repository.ts';

/** A path from the top of the work tree, with a mode and an id as git gives them. */
export interface PathVersion {
  readonly path: string;
  readonly mode: string;
  readonly id: string;
}

/** Some files' modes and contents, by their paths from the top. */
export type HookContents = ReadonlyMap<string, { readonly mode: string; readonly bytes: Buffer }>;

const [LINK, SUBMODULE] = ['120000', '160000'];

/** The files from which a hook manager takes its commands, by what its installed hooks say. */
const MANAGERS: readonly (readonly [RegExp, readonly string[]])[] = [
  [/pre-commit\.com|pre_commit|\bprek\b/, ['.pre-commit-config.yaml', '.pre-commit-config.yml', 'prek.toml']],
  [
    /lefthook/i,
    ['lefthook', '.lefthook', '.config/lefthook']
      .flatMap((name) => [name, `${name}-local`])
      .flatMap((name) => ['', '.yml', '.yaml', '.toml', '.json', '.jsonc'].map((ending) => name + ending)),
  ],
];

/** What some commits, given one to a line, add or change. */
export function versionsIn(git: HostGit, commits: string, paths: readonly string[] = []): PathVersion[] {
  if (!commits) return [];
  const args = ['diff-tree', '--stdin', '-r', '-m', '-z', '--root', '--no-renames', '--ignore-submodules=none'];
  const { text } = git.with({ GIT_LITERAL_PATHSPECS: '1' }).run([...args, '--', ...paths], { input: `${commits}\n` });
  const found = [...text.matchAll(/:\d+ (\d+) \w+ (\w+) \w\0([^\0]+)\0/g)];
  return found.flatMap(([, mode = '', id = '', path = '']) => (Number(mode) ? { path, mode, id } : []));
}

function findPaths({ top, common, git }: Repository, settings: readonly GitSetting[]): string[] {
  const named = settings.findLast(({ key }) => key === 'core.hookspath')?.value;
  const folder = named ? resolve(top, expandHome(named)) : join(common, 'hooks');
  // Husky's hooks are in .husky/_, and each runs its namesake in the folder above.
  const folders = basename(folder) === '_' ? [folder, dirname(folder)] : [folder];
  const hooks = folders
    .flatMap((each) => entriesOf(each).map(({ name }) => join(each, name)))
    .filter((path) => !path.endsWith('.sample'));
  const texts = hooks.map(
    (path) => (lstatIfPresent(path)?.isFile() && tryRead(() => readFileSync(path, 'latin1'))) || '',
  );
  const managed = MANAGERS.flatMap(([mark, names]) => (texts.some((text) => mark.test(text)) ? names : []));
  const included = settings
    .filter(({ key }) => /^include(if\..*)?\.path$/.test(key))
    .map(({ origin, value }) => resolve(top, dirname(origin), expandHome(value)));
  // Git enters a submodule, and the sandbox does not protect a .git in a folder that tools clear out.
  const submodules = Array.from(git.ask('ls-files', '--stage', '-z').matchAll(/160000 \w+ \d\t([^\0]+)/g))
    .map(([, path = '']) => join(top, path, '.git'))
    .filter(isInRebuildable)
    .flatMap((path) => ['config', 'config.worktree', 'commondir', 'hooks'].map((name) => join(path, name)));
  const paths = [...folders, ...hooks, ...included, ...submodules, ...managed.map((name) => join(top, name))]
    .flatMap((path) => [path, tryRead(() => realPath(path)) ?? path])
    .filter(
      (path) => path !== top && isInside(top, path) && !isInside(join(top, '.git'), path) && !isInside(common, path),
    );
  const unique = [...new Set(paths)];
  return unique
    .filter((path) => !ancestorsOf(path).some((above) => unique.includes(above)))
    .map((path) => relative(top, path));
}

export class HookFiles {
  readonly #repository: Repository;
  #found: { stamp: string; settings: readonly GitSetting[]; paths: readonly string[] } | undefined;

  constructor(repository: Repository) {
    this.#repository = repository;
  }

  /** All that apply in the repository. */
  get settings(): readonly GitSetting[] {
    return this.#current().settings;
  }

  /** Whether git would look for any in the work tree. */
  get exist(): boolean {
    return this.#current().paths.length > 0;
  }

  /** Whether a path is one of them, or leads to one. Compared without case, as some file systems do. */
  covers(path: string, paths = this.#current().paths): boolean {
    const given = `${path.toLowerCase()}/`;
    return paths.map((each) => `${each.toLowerCase()}/`).some((own) => given.startsWith(own) || own.startsWith(given));
  }

  /** What they hold now, with `more` paths. A link or a file in the place of a folder above stands for what is below. */
  read(more: readonly string[] = []): HookContents {
    const { top } = this.#repository;
    const found = new Map<string, { mode: string; bytes: Buffer }>();
    const take = (real: string) => {
      const stats = lstatIfPresent(real);
      const kind = stats?.isSymbolicLink() ? 'link' : 'file';
      // Git can run what is in a folder that cannot be listed, so that counts as a change in itself.
      if (!stats || (stats.isDirectory() && tryRead(() => readdirSync(real)))) return !!stats;
      const bytes = tryRead(() =>
        kind === 'link' ? readlinkSync(real, 'buffer') : stats.isFile() ? readFileSync(real) : undefined,
      );
      found.set(relative(top, real), { mode: gitModeOf({ kind, mode: stats.mode }), bytes: bytes ?? Buffer.alloc(0) });
      return false;
    };
    for (const path of [...this.#current().paths, ...more]) {
      const way = path.split('/').map((_, index, parts) => join(top, ...parts.slice(0, index + 1)));
      if (way.every(take)) walk(join(top, path), take);
    }
    return found;
  }

  /** Those that are new or changed, other than to a version from the project's history. */
  changedBetween(before: HookContents, now: HookContents): string[] {
    const changed = [...now].filter(
      ([path, { mode, bytes }]) => before.get(path)?.mode !== mode || !before.get(path)?.bytes.equals(bytes),
    );
    const history = this.#history(changed.map(([path]) => path));
    return changed
      .filter(([path, file]) => !history.some((old) => old.path === path && isVersion(file, old)))
      .map(([path]) => path);
  }

  /** The paths of those versions, staged or committed, that a checkout would arm, and that the project has never had. */
  unknownAmong(versions: readonly PathVersion[], accepted: HookContents): string[] {
    const { top } = this.#repository;
    const { paths } = this.#current();
    const isOfBareRepository = (path: string) => {
      const folder = /^(.*?)\/?\b(config|commondir|hooks\/[^/]+)$/.exec(path)?.[1];
      return basename(path) === 'HEAD' || (folder !== undefined && !!lstatIfPresent(join(top, folder, 'HEAD')));
    };
    const isArmed = ({ path, mode }: PathVersion) =>
      mode === SUBMODULE ||
      isClaudeFolder(path) ||
      isOfBareRepository(path) ||
      isProtectedPath(path) ||
      this.covers(path, paths);
    const isAccepted = (version: PathVersion) => {
      const file = accepted.get(version.path);
      return !!file && isVersion(file, version);
    };
    const armed = versions.filter((version) => isArmed(version) && !isAccepted(version));
    const history = this.#history(armed.map(({ path }) => path));
    const isOld = ({ path, mode, id }: PathVersion) =>
      history.some((old) => old.path === path && old.mode === mode && (old.id === id || mode === SUBMODULE));
    return [...new Set(armed.filter((version) => !isOld(version)).map(({ path }) => path))];
  }

  /** Puts some back as they were. What they hold is moved to a new folder, which is given. */
  restore(paths: readonly string[], before: HookContents): string {
    const { top } = this.#repository;
    const aside = mkdtempSync(join(top, 'hooks.set-aside-'));
    for (const path of paths) renameSync(join(top, path), join(aside, path.replaceAll('/', '_')));
    for (const [path, { mode, bytes }] of before) {
      const real = join(top, path);
      if (!this.covers(path, paths) || lstatIfPresent(real) || realPath(real) !== real) continue;
      mkdirSync(dirname(real), { recursive: true });
      if (mode === LINK) symlinkSync(bytes, real);
      else writeFileSync(real, bytes, { flag: 'wx', mode: Number.parseInt(mode.slice(3), 8) });
    }
    return aside;
  }

  #history(paths: readonly string[]): PathVersion[] {
    if (paths.length === 0) return [];
    const git = this.#repository.gitAtTop.with({ GIT_LITERAL_PATHSPECS: '1' });
    const unique = [...new Set(paths)];
    return versionsIn(git, git.ask('rev-list', '--all', '--full-history', '--', ...unique), unique);
  }

  #current() {
    const repository = this.#repository;
    const stamp = new UntrustedFolder(repository.common).stamp(['config', 'hooks']);
    if (this.#found?.stamp === stamp) return this.#found;
    // Heddle's own git is given settings that turn the hooks off.
    const settings = (listGitSettings(repository.gitAtTop) ?? []).filter(({ scope }) => scope !== 'command');
    this.#found = { stamp, settings, paths: findPaths(repository, settings) };
    return this.#found;
  }
}

/** A checkout may have given the file other line ends than git stores. */
function isVersion({ mode, bytes }: { mode: string; bytes: Buffer }, version: PathVersion): boolean {
  const forms = [bytes, Buffer.from(bytes.toString('latin1').replaceAll('\r\n', '\n'), 'latin1')];
  const algorithm = version.id.length === 40 ? 'sha1' : 'sha256';
  return mode === version.mode && forms.some((form) => blobIdOf(form, algorithm) === version.id);
}
