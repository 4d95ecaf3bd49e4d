// Where a run keeps its private git directories, and how another process finishes what a killed one left there.

import { hash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { deserialize } from 'node:v8';
import { type Context, tellModel } from '../../../kernel/index.ts';
import { entriesOf, tryRead } from '../../../lib/file-system.ts';
import { hasEnded, removeScratch } from '../../../lib/scratch.ts';
import { warning } from '../../../protocol/index.ts';
import { type HookContents, HookFiles } from '../../git/hook-files.ts';
import { PrivateRepository, savedIn } from '../../git/private/private-repository.ts';
import { Repository } from '../../git/repository.ts';
import type { Author } from '../store/records.ts';

export interface SavedHooks {
  readonly top: string;
  readonly contents: HookContents;
}

export const parentOf = (home: string, root: string) => join(home, 'git', hash('sha256', root).slice(0, 16));

export function report(ctx: Context, message: string | undefined): void {
  if (!message) return;
  ctx.emit(warning(message));
  tellModel(ctx, message);
}

export function putBack(files: HookFiles, changed: readonly string[], before: HookContents, ctx: Context): void {
  const [names, aside] = [changed.join(', '), basename(files.restore(changed, before))];
  report(ctx, `A change to ${names} needs the user's consent, since git would run it. It was moved to ${aside}.`);
}

function leftByKilled(ctx: Context, root: string): string[] {
  const parent = parentOf(ctx.home, root);
  return entriesOf(parent).flatMap(({ name }) => (hasEnded(Number.parseInt(name, 10)) ? join(parent, name) : []));
}

/** Puts back the hooks that were changed while a killed process had a command running. */
export function recoverHooks(root: string, ctx: Context): void {
  for (const scratch of leftByKilled(ctx, root)) {
    const saved: SavedHooks | undefined = tryRead(() => deserialize(readFileSync(join(scratch, 'hooks'))));
    const repository = saved && Repository.open(saved.top, ctx);
    if (!repository) continue;
    const files = new HookFiles(repository);
    const changed = files.changedBetween(saved.contents, files.read());
    if (changed.length > 0) putBack(files, changed, saved.contents, ctx);
  }
}

interface RecordedFolder {
  readonly store: { readonly root: string };
  recordGit(author: Author, change: () => void, how: { readonly certain: boolean }): void;
}

/** Takes back what a killed process left in its private directories. Like its files, that is uncertain. With no `author`, no command was running. */
export async function recoverGit(folder: RecordedFolder, author: Author | undefined, ctx: Context): Promise<void> {
  for (const scratch of leftByKilled(ctx, folder.store.root)) {
    const top = savedIn(scratch)?.top;
    const repository = author && top && Repository.open(top, ctx);
    if (repository) {
      const record = (change: () => void) => folder.recordGit(author, change, { certain: false });
      const left = new PrivateRepository(repository, scratch);
      report(ctx, await left.takeBack(author, { accepted: () => new Map(), consents: async () => false, record }));
    }
    removeScratch(scratch);
  }
}
