import { hash } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { type HostGit, linesOf } from '../../../lib/git.ts';
import { replaceFile } from '../../../lib/write-file.ts';
import type { Repository } from '../repository.ts';
import type { UntrustedFolder } from './untrusted-folder.ts';

/** As in git, a few objects are stored loose and many as a pack. */
const MAX_LOOSE = 100;

/** Where a private directory's objects wait, out of any command's reach, until git has checked them. */
export class Quarantine {
  /** The real repository, with these objects too. */
  readonly git: HostGit;
  readonly #repository: Repository;

  constructor(repository: Repository, from: UntrustedFolder, folder: string) {
    this.#repository = repository;
    this.git = repository.git.with({
      GIT_OBJECT_DIRECTORY: folder,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(repository.common, 'objects')),
      GIT_NO_REPLACE_OBJECTS: '1',
    });
    mkdirSync(join(folder, 'pack'), { recursive: true });
    for (const name of from.list('objects')) {
      const [, loose, pack] = /^objects\/(?:([\da-f]{2}\/[\da-f]+)|(pack\/pack-[\da-f]+\.pack))$/.exec(name) ?? [];
      const target = join(folder, loose ?? pack ?? '');
      const bytes = existsSync(target) ? undefined : from.read(name);
      if (!bytes) continue;
      mkdirSync(dirname(target), { recursive: true });
      if (pack) this.git.run(['index-pack', '--stdin'], { input: bytes, mayFail: true });
      else writeFileSync(target, bytes);
    }
  }

  /** The full ids of those that exist. */
  resolve(ids: readonly string[]): string[] {
    if (ids.length === 0) return [];
    const { text } = this.git.run(['cat-file', '--batch-check=%(objectname)'], { input: linesOf(ids) });
    return text.match(/^[\da-f]+$/gm) ?? [];
  }

  /** Brings in all that `wanted` needs, as a fetch from a stranger would. It throws if any is malformed or missing. */
  admit(wanted: readonly string[], known: Iterable<string>): void {
    if (wanted.length === 0) return;
    const { git } = this.#repository;
    const partial = '--missing=allow-promisor';
    const input = linesOf([...wanted, ...Array.from(known, (id) => `^${id}`)]);
    const { bytes } = this.git.run(['pack-objects', '-q', '--revs', '--local', '--stdout', partial], { input });
    const isSmall = bytes.readUInt32BE(8) <= MAX_LOOSE;
    git.run(isSmall ? ['unpack-objects', '-q', '--strict'] : ['index-pack', '--strict', '--stdin'], { input: bytes });
    // That option would pass over a tip that is itself missing.
    if (/ missing$/m.test(git.run(['cat-file', '--batch-check'], { input: linesOf(wanted) }).text))
      throw new Error('an object is not what its name says');
    git.run(['rev-list', '--objects', '--quiet', partial, '--stdin'], { input });
  }
}

/** A commit holds only a pointer to a file in LFS. The file is named for its digest, which is all there is to check. */
export function admitLfsObjects({ common }: Repository, from: UntrustedFolder): void {
  for (const name of from.list('lfs/objects')) {
    const id = basename(name);
    const target = join(common, 'lfs/objects', id.slice(0, 2), id.slice(2, 4), id);
    const bytes = /^[\da-f]{64}$/.test(id) && !existsSync(target) && from.read(name);
    if (!bytes || hash('sha256', bytes) !== id) continue;
    mkdirSync(dirname(target), { recursive: true });
    replaceFile(target, bytes);
  }
}
