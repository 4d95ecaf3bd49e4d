import { hash } from 'node:crypto';
import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { HeddleError } from '../../kernel/index.ts';
import { lstatIfPresent } from '../../lib/file-system.ts';
import type { Cargo, CarriedChange } from '../../store/queue.ts';
import { isDiverted } from './paths.ts';
import { type FileChange, type FileVersion, GIVEN } from './types.ts';
import { hasContent, partsOf, type Version, versionOf } from './version.ts';

export function pack(folder: string): Cargo {
  const contents = new Map<string, Buffer>();
  const entries = lstatIfPresent(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : [];
  const changes = entries.map((entry): CarriedChange => {
    const real = join(entry.parentPath, entry.name);
    const bytes = entry.isDirectory() ? undefined : readFileSync(real);
    const digest = bytes ? hash('sha256', bytes, 'base64url') : '';
    if (bytes) contents.set(digest, bytes);
    const after = versionOf(bytes ? 'file' : 'folder', statSync(real).mode, digest);
    return { step: GIVEN, path: relative(folder, real).replaceAll(sep, '/'), before: null, after, certain: true };
  });
  return { changes, contents };
}

const damaged = (path: string) =>
  new HeddleError('store_failed', `The stored change to ${JSON.stringify(path)} is damaged, so it was not made.`);

function put(root: string, path: string, version: Version, { contents }: Cargo): void {
  const { kind, mode, content } = partsOf(version);
  const [real, bytes] = [join(root, path), contents.get(content)];
  if (isDiverted(root, path)) throw damaged(path);
  mkdirSync(kind === 'folder' ? real : dirname(real), { recursive: true });
  if (kind === 'folder') return;
  if (!bytes) throw damaged(path);
  if (kind === 'link') symlinkSync(bytes, real);
  else {
    writeFileSync(real, bytes, { flag: 'wx' });
    chmodSync(real, mode & 0o777);
  }
}

/** Brings each path to its last version. Another machine wrote them, so none may lead out of `root` or into a `.git`. */
export function unpack(cargo: Cargo, root: string): void {
  const last = [...new Map(cargo.changes.map(({ path, after }) => [path, after]))].sort(([a], [b]) => (a < b ? -1 : 1));
  const stray = last.find(([path]) => path.split('/').some((part) => /^(\.{0,2}|\.git)$/i.test(part)));
  if (stray) throw damaged(stray[0]);
  const isFolder = (version: Version) => partsOf(version).kind === 'folder';
  for (const [path, version] of last) {
    const there = isDiverted(root, path) ? undefined : lstatIfPresent(join(root, path));
    if (there && !(there.isDirectory() && isFolder(version))) rmSync(join(root, path), { recursive: true });
  }
  for (const [path, version] of last) if (version) put(root, path, version, cargo);
  for (const [path, version] of last.toReversed())
    if (isFolder(version)) chmodSync(join(root, path), partsOf(version).mode & 0o777);
}

/** Each file that a run has left otherwise than it found it. Nobody else works in its checkout, so every change is its own. */
export function netOf({ changes, contents }: Cargo): Pick<FileChange, 'path' | 'before' | 'after'>[] {
  const fileOf = (version: Version = null): FileVersion | undefined => {
    const { kind, mode, content } = partsOf(version);
    return hasContent(version)
      ? { kind: kind === 'link' ? 'link' : 'file', mode, content: contents.get(content) }
      : undefined;
  };
  const own = changes.filter(({ step }) => step !== GIVEN);
  return [...Map.groupBy(own, ({ path }) => path)]
    .filter(([, all]) => all[0]?.before !== all.at(-1)?.after)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([path, all]) => ({ path, before: fileOf(all[0]?.before), after: fileOf(all.at(-1)?.after) }))
    .filter(({ before, after }) => before || after);
}
