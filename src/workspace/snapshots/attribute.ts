import { isSecretFile } from '../../lib/secrets/files.ts';
import { copyBorrowed } from './borrowed.ts';
import { dataFilesOf, isDatabase, isDatabaseContent, mainFileOf } from './database.ts';
import type { FolderRepositories, Heads, States } from './repositories.ts';
import type { AttributedChange, Author, Vault } from './vault.ts';
import { type Change, changesContent, hasContent, type Version } from './version.ts';

/** A step that has begun and not ended. */
export interface OpenStep extends Author {
  /** If set, it touches only these paths. */
  readonly before?: Readonly<Record<string, Version>>;
  /** Set for a step that can change repositories. */
  readonly states?: States;
  /** The step is a tool's own change to git, and no command of the model's. */
  readonly namesGit?: boolean;
  /** Set for a step that cannot change them, so that whoever moves a HEAD meanwhile is someone else. */
  readonly heads?: Heads;
}

interface Sources {
  readonly vault: Vault;
  readonly repositories: FolderRepositories;
}

const isInRepositoryFolder = (path: string): boolean => /(^|\/)\.git(\.set-aside(-\d+)?)?\//i.test(path);

/** The files of a changed database that stayed as they were. Undo needs to know that they still are. */
function restOfDatabases(changes: readonly Change[], vault: Vault, versionAt: (path: string) => Version): Change[] {
  const changed = new Map(changes.map((change) => [change.path, change]));
  const mains = new Set(changes.filter(changesContent).map(({ path }) => mainFileOf(path)));
  return [...mains].flatMap((main) => {
    const others = dataFilesOf(main).filter((path) => !changed.has(path) && hasContent(versionAt(path)));
    const wasOne = () => isDatabaseContent(vault.content(changed.get(main)?.before ?? null));
    if (others.length === 0 || !(isDatabase(vault.root, main) || wasOne())) return [];
    return others.map((path) => ({ path, before: versionAt(path), after: versionAt(path) }));
  });
}

/** Works out what to record of the changes that a scan found, and makes sure that what they replaced is kept. */
export function attribute(
  changes: readonly Change[],
  step: OpenStep,
  how: { readonly certain: boolean; versionAt(path: string): Version },
  { vault, repositories }: Sources,
): AttributedChange[] {
  const ofGit = repositories.changesSince(step.states ?? {}).map((change) => ({
    ...change,
    certain: how.certain,
    named: step.namesGit,
  }));
  if (changes.length === 0) return ofGit;

  copyBorrowed(
    vault,
    repositories.at(''),
    changes.flatMap(({ path }) => dataFilesOf(mainFileOf(path)).concat(path)),
  );
  const all = [...changes, ...restOfDatabases(changes, vault, how.versionAt)];
  const moved = repositories.filesMovedSince(step.heads ?? {});
  const isOriginal = (rules: string) =>
    !changes.some(({ path }) => path === rules) &&
    vault.changes('run = ? AND path = ?', step.runId, rules).length === 0;
  // Git ignores a file of secrets because it is private, and not because it is output.
  const files = all.filter(
    ({ path, before, after }) => (hasContent(before) || hasContent(after)) && !isSecretFile(path),
  );
  const ignored = repositories.ignored(
    files.map(({ path }) => path).filter((path) => !isInRepositoryFolder(path)),
    isOriginal,
  );
  return [
    ...all.map((change) => ({
      ...change,
      certain: how.certain && !moved.has(change.path),
      ignored: ignored.has(change.path) || isInRepositoryFolder(change.path),
    })),
    ...ofGit,
  ];
}
