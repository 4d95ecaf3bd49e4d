import { constants, copyFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { type Context, HeddleError } from '../../kernel/index.ts';
import { isInside } from '../../lib/paths.ts';
import { explainDamage } from './damage.ts';
import { lockFolders } from './lock.ts';
import { givenPath, relativeTo } from './paths.ts';
import { Recorder } from './recorder.ts';
import type { Vault } from './vault.ts';
import { kindOf, partsOf, type Version } from './version.ts';

interface Kept {
  readonly digest: string;
  readonly at: number;
  readonly runId: string;
  readonly step: number;
  readonly when: 'before' | 'during' | 'after';
}

/** Each content that a file is known to have had, once, oldest first. */
function versionsOf(vault: Vault, path: string): Kept[] {
  const interim = vault.db.query<{ run: string; step: number; version: Version; at: number }>(
    'SELECT * FROM interim WHERE path = ?',
    path,
  );
  const all = [
    ...vault.changes('path = ?', path).flatMap(({ run, step, at, before, after }) => {
      const first = Math.min(at, ...interim.filter((row) => row.run === run && row.step === step).map((row) => row.at));
      return [
        { run, step, at: first, version: before, when: 'before' as const },
        { run, step, at, version: after, when: 'after' as const },
      ];
    }),
    ...interim.map((row) => ({ ...row, when: 'during' as const })),
  ].sort((a, b) => a.at - b.at);
  const kept = all
    .filter(({ version }) => kindOf(version) === 'file' && vault.contents.has(partsOf(version).content))
    .map(({ run, version, ...rest }) => ({ ...rest, runId: run, digest: partsOf(version).content }));
  return [...Map.groupBy(kept, ({ digest }) => digest).values()].flatMap(([first]) => first ?? []);
}

export async function recover(input: { path: string; version?: number; out?: string }, ctx: Context) {
  const real = givenPath(input.path, ctx.cwd, ctx.place.workspace ?? ctx.cwd);
  await using recorder = await Recorder.open(ctx);
  const root = recorder.recordedRoots.find((folder) => isInside(folder, real));
  if (!root) return undefined;
  try {
    const folder = await recorder.folder(root);
    using _lock = await lockFolders(ctx, [root], ctx.signal);
    await folder.settle().catch(() => {}); // What is recorded can be recovered even if no more can be.
    const { vault } = folder;
    const kept = versionsOf(vault, relativeTo(root, real));
    const versions = kept.map(({ digest: _, at, runId, step, when }, i) => ({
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
    const bytes = vault.contents.read(digest);
    if (bytes) writeFileSync(out, bytes, { flag: 'wx', mode: 0o600 });
    else
      copyFileSync(vault.contents.largeFile(digest) ?? '', out, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    return { versions, saved: out };
  } catch (error) {
    throw explainDamage(error, ctx, root);
  }
}
