// Views of the changes that are recorded for a run.

import { join } from 'node:path';
import type { StoredChange } from './store/records.ts';
import type { SnapshotStore } from './store/snapshot-store.ts';
import { type Change, changesContent, type FileVersion, fileOf, hasContent } from './store/version.ts';

/** What one step did to one file. */
export interface FileChange extends FilePair {
  /** Grows with each change in one `root`. */
  readonly id: number;
  /** False if it was made while a background job ran, or after a crash, and so may be someone else's. */
  readonly certain: boolean;
  /** False if it was only seen to change while a command ran, and so may be someone else's too. */
  readonly named: boolean;
  readonly root: string;
  /** Relative to `root`, with forward slashes. */
  readonly path: string;
}

/** A file that a run has left otherwise than it found it. */
export interface ChangedFile {
  /** Its real path. */
  readonly path: string;
  readonly existed: boolean;
  readonly exists: boolean;
  /** Output that git ignores, which is not the run's work. */
  readonly ignored: boolean;
  /** As the run found it, and as the run left it. */
  versions(): FilePair;
  /** The `id` of its last change. */
  readonly lastChange: number;
  /** If it changed between steps, as a background job's files do, the last step before that. */
  readonly uncertainSince?: number;
}

export interface FilePair {
  readonly before: FileVersion | undefined;
  readonly after: FileVersion | undefined;
}

export const filePairOf = (
  { before, after }: Change,
  contents: { read(digest: string): Buffer | undefined },
): FilePair => ({
  before: fileOf(before, (digest) => contents.read(digest)),
  after: fileOf(after, (digest) => contents.read(digest)),
});

export const pathsOf = (changes: readonly { readonly path: string }[]): Set<string> =>
  new Set(changes.map(({ path }) => path));

/** Each file that some changes leave otherwise than they found it, as one change. */
export function netChanges<C extends Change>(changes: readonly C[]): (Change & { readonly steps: C[] })[] {
  return [...Map.groupBy(changes, ({ path }) => path)]
    .map(([path, steps]) => ({ path, steps, before: steps[0]?.before ?? null, after: steps.at(-1)?.after ?? null }))
    .filter(changesContent);
}

/** As `netChanges`, but a file has one change for each time that someone else came between. */
export function unbrokenChanges(changes: readonly Change[]): Change[] {
  const joined = [...Map.groupBy(changes, ({ path }) => path).values()].flatMap((own) => {
    const runs: Change[] = [];
    for (const change of own) {
      const last = runs.at(-1);
      if (last?.after === change.before) runs.splice(-1, 1, { ...change, before: last.before });
      else runs.push(change);
    }
    return runs;
  });
  return joined.filter(changesContent);
}

/** The changes of a run that have not been undone. */
export const appliedChanges = (store: SnapshotStore, runId: string): StoredChange[] =>
  store.changesOf(runId).filter(({ undone }) => !undone);

/** Less those to files that are only ever output which git ignores. */
export function withoutOutput(changes: readonly StoredChange[]): StoredChange[] {
  const work = pathsOf(changes.filter(({ ignored }) => !ignored));
  return changes.filter(({ path }) => work.has(path));
}

export const uncertainPaths = (changes: readonly StoredChange[]): string[] => [
  ...pathsOf(changes.filter((change) => !change.certain && !change.undone && changesContent(change))),
];

export function fileChangesIn(store: SnapshotStore, runId: string): FileChange[] {
  const changes = withoutOutput(store.changesOf(runId)).filter((change) => !change.undone && changesContent(change));
  return changes.map((change) => {
    const { id, certain, named, path } = change;
    return { id, certain, named, path, root: store.root, ...filePairOf(change, store.contents) };
  });
}

export function changedFilesIn(store: SnapshotStore, runId: string): ChangedFile[] {
  return netChanges(appliedChanges(store, runId)).map(({ path, steps, before, after }) => ({
    path: join(store.root, path),
    existed: hasContent(before),
    exists: hasContent(after),
    ignored: steps.every(({ ignored }) => ignored),
    versions: () => filePairOf({ path, before, after }, store.contents),
    lastChange: steps.at(-1)?.id ?? 0,
    uncertainSince: steps.findLast(({ certain }) => !certain)?.step,
  }));
}
