import { constants, copyFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { type Context, HeddleError } from '../../kernel/index.ts';
import { isInside } from '../../lib/paths.ts';
import { givenPath, relativeTo } from './relative-paths.ts';
import { RunFolders } from './run-folders.ts';
import type { SnapshotStore } from './store/snapshot-store.ts';
import { kindOf, partsOf, type Version } from './store/version.ts';

/** Each content that a file is known to have had, once, oldest first. */
function versionsOf(store: SnapshotStore, path: string) {
  const midStep = store.db.query<{ run: string; step: number; version: Version; at: number }>(
    'SELECT * FROM interim WHERE path = ?',
    path,
  );
  const all = [
    ...store.changes('path = ?', path).flatMap(({ run, step, at, before, after }) => {
      const first = Math.min(at, ...midStep.filter((row) => row.run === run && row.step === step).map((row) => row.at));
      return [
        { run, step, at: first, version: before, when: 'before' as const },
        { run, step, at, version: after, when: 'after' as const },
      ];
    }),
    ...midStep.map((row) => ({ ...row, when: 'during' as const })),
  ].sort((a, b) => a.at - b.at);
  const kept = all
    .filter(({ version }) => kindOf(version) === 'file' && store.contents.has(partsOf(version).content))
    .map(({ run, version, ...rest }) => ({ ...rest, runId: run, digest: partsOf(version).content }));
  return [...Map.groupBy(kept, ({ digest }) => digest).values()].flatMap(([first]) => first ?? []);
}

export async function recover(input: { path: string; version?: number; out?: string }, ctx: Context) {
  const real = givenPath(input.path, ctx.cwd, ctx.place.workspace ?? ctx.cwd);
  await using folders = await RunFolders.of(ctx);
  const root = folders.recordedRoots.find((folder) => isInside(folder, real));
  if (!root) return undefined;
  return await folders.useSettled(root, ({ store }) => {
    const kept = versionsOf(store, relativeTo(root, real));
    const versions = kept.map(({ at, runId, step, when }, i) => ({
      version: i + 1,
      at: new Date(at).toISOString(),
      runId,
      step,
      when,
    }));
    if (input.version === undefined || kept.length === 0) return kept.length > 0 ? { versions } : undefined;

    const { digest } = kept[input.version - 1] ?? {};
    if (!digest) throw new HeddleError('invalid_input', `${input.path} has the versions 1 to ${kept.length}.`);
    const out = input.out ? resolve(ctx.cwd, input.out) : `${real}.v${input.version}`;
    if (existsSync(out)) throw new HeddleError('invalid_input', `${out} exists already. Give --out a new file's name.`);
    mkdirSync(dirname(out), { recursive: true });
    const bytes = store.contents.read(digest);
    if (bytes) writeFileSync(out, bytes, { flag: 'wx', mode: 0o600 });
    else
      copyFileSync(store.contents.largeFile(digest) ?? '', out, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    return { versions, saved: out };
  });
}
