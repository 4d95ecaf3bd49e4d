import type { FileChange, FileVersion } from './types.ts';
import type { StoredChange, Vault } from './vault.ts';
import { changesContent, hasContent, partsOf, type Version } from './version.ts';

export function fileOf(vault: Vault, version: Version): FileVersion | undefined {
  const { kind, mode } = partsOf(version);
  return hasContent(version)
    ? { kind: kind === 'link' ? 'link' : 'file', mode, content: vault.content(version) }
    : undefined;
}

/** Joins each file's changes where one began as the one before had ended, and so nobody else came between. */
export function netChanges(vault: Vault, changes: readonly StoredChange[]): FileChange[] {
  const byPath = [...Map.groupBy(changes, ({ path }) => path)].sort(([a], [b]) => (a < b ? -1 : 1));
  return byPath.flatMap(([path, own]) => {
    const segments: StoredChange[] = [];
    for (const change of own) {
      const last = segments.at(-1);
      if (last?.after === change.before) segments.splice(-1, 1, { ...change, before: last.before });
      else segments.push(change);
    }
    const real = segments.filter(changesContent);
    return real.map(({ id, certain, named, before, after }) => ({
      id,
      certain,
      named,
      root: vault.root,
      path,
      before: fileOf(vault, before),
      after: fileOf(vault, after),
    }));
  });
}

/** Less those to files that are only ever output which git ignores. */
export function withoutOutput(changes: readonly StoredChange[]): StoredChange[] {
  const work = new Set(changes.filter(({ ignored }) => !ignored).map(({ path }) => path));
  return changes.filter(({ path }) => work.has(path));
}

/** Each file that a run has left otherwise than it found it, with its changes. */
export function originalsOf(vault: Vault, runId: string) {
  const changes = vault.changesOf(runId).filter(({ undone }) => !undone);
  return Array.from(
    Map.groupBy(changes, ({ path }) => path),
    ([path, own]) => ({ path, own, original: own[0]?.before ?? null, latest: own.at(-1)?.after ?? null }),
  ).filter(({ original, latest }) => original !== latest && (hasContent(original) || hasContent(latest)));
}

export const uncertainPaths = (changes: readonly StoredChange[]): string[] => [
  ...new Set(
    changes.filter((change) => !change.certain && !change.undone && changesContent(change)).map(({ path }) => path),
  ),
];
