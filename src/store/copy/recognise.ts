import { dirname, isAbsolute } from 'node:path';
import { messageOf } from '../../kernel/index.ts';
import type { CollectionOwner, LocalStore, StoredCollection } from './types.ts';

type File = LocalStore['collections'][number];

function foldersAbove(path: string): string[] {
  return dirname(path) === path ? [path] : [path, ...foldersAbove(dirname(path))];
}

/** The paths that a collection mentions. One of them, or a folder above it, is likely to be some collection's workspace. */
async function pathsIn(stored: StoredCollection): Promise<string[]> {
  const mentioned = [stored.sample ?? '', ...(await stored.notes('')).values()];
  return mentioned.filter((text) => isAbsolute(text)).flatMap(foldersAbove);
}

/** The collections that hold anything, in order of name. For a file that records none, the likely names are tried. */
export async function recognise(
  files: readonly File[],
  owners: readonly CollectionOwner[],
  knownWorkspaces: Iterable<string | null>,
  leftOut: string[],
): Promise<{ name: string; file: File }[]> {
  const workspaces = new Set(knownWorkspaces);
  const named: { name: string; file: File }[] = [];
  const unnamed: (Pick<StoredCollection, 'isNamed' | 'sample'> & { file: File })[] = [];
  for (const file of files) {
    try {
      await using stored = await file.open();
      const { name, sample, isNamed } = stored;
      if (sample === undefined) continue;
      if (name !== undefined) named.push({ name, file });
      else {
        unnamed.push({ isNamed, sample, file });
        for (const path of await pathsIn(stored)) workspaces.add(path);
      }
    } catch (error) {
      leftOut.push(messageOf(error));
    }
  }
  const guesses = [...workspaces].flatMap((workspace) => owners.flatMap((owner) => owner.namesFor(workspace)));
  for (const { isNamed, sample, file } of unnamed) {
    const name = guesses.find(isNamed);
    if (name !== undefined) named.push({ name, file });
    else
      leftOut.push(
        `${file.path}, which holds "${sample}", does not say what it is the index of. Copy again from its workspace, or use it once without Postgres.`,
      );
  }
  return named.sort((a, b) => (a.name < b.name ? -1 : 1));
}
