import { readFileSync, type Stats, statSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { entriesOf, settledStampOf, tryRead } from '../../lib/file-system.ts';
import { isInside } from '../../lib/paths.ts';
import { isRebuildable } from '../../lib/rebuildable.ts';
import { defaultsInFile, type Found, isExampleFile, isSecretFile, secretsInFile } from '../../lib/secrets/files.ts';
import { privateKeyLines } from '../../lib/secrets/known-formats.ts';

const MAX_FILE_BYTES = 1_000_000;
const MAX_FOLDERS = 50_000;
/** Those nearest the top are searched before the first request, and checked at every step. */
const TOP_FOLDERS = 32;
const TOP_ENTRIES = 2000;
/** How many of the others a step checks, in turn. */
const FOLDERS_PER_STEP = 300;
const MAX_NAMED_FOLDERS = 100;
const SLICE_MS = 5;

interface Finding extends Pick<Found, 'value' | 'after' | 'name'> {
  readonly path: string;
  /** It is from an example file. */
  readonly isDefault?: boolean;
}

/** What this user cannot read, their commands cannot print. */
const statOf = (path: string) => tryRead(() => statSync(path, { throwIfNoEntry: false }));

/** Windows' tools write UTF-16. A secret in any other encoding is ASCII, and reads the same as UTF-8. */
const textOf = (bytes: Buffer) => bytes.toString(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf16le' : 'utf8');

/** Notes a path's stamp, and says whether it must be read again. */
function restamp(stamps: Map<string, string>, path: string, stats: Stats | undefined): boolean {
  const [known, stamp] = [stamps.get(path), stats ? settledStampOf(stats) : ''];
  stamps.set(path, stamp);
  return !!stats && (!stamp || stamp !== known);
}

/** The secrets in the files under one folder. The tree is walked once. After that, a folder's stamp says when to list it again. */
export class Finder {
  /** It only grows, since a value that has left its file may still be in use. */
  readonly findings: Finding[] = [];
  readonly #root: string;
  readonly #isHidden: (path: string) => boolean;
  readonly #seen = new Set<string>();
  /** From the top down. Those from `#listed` on have yet to be listed. */
  readonly #folders: string[];
  readonly #folderStamps = new Map<string, string>();
  readonly #fileStamps = new Map<string, string>();
  readonly #named = new Set<string>();
  #listed = 0;
  #turn = 0;

  constructor(root: string, isHidden: (path: string) => boolean) {
    this.#root = root;
    this.#isHidden = isHidden;
    this.#folders = [root];
    this.#folderStamps.set(root, '');
  }

  /** Notes a path that a call names. */
  watch(path: string): void {
    if (!isInside(this.#root, path) || this.#isHidden(path)) return;
    if (isSecretFile(path) && !this.#fileStamps.has(path)) this.#fileStamps.set(path, '');
    for (let folder = path; folder !== this.#root; folder = dirname(folder)) {
      if (!this.#folderStamps.has(folder)) continue;
      this.#named.delete(folder);
      this.#named.add(folder);
      break;
    }
    for (const oldest of this.#named) if (this.#named.size > MAX_NAMED_FOLDERS) this.#named.delete(oldest);
  }

  /** Looks for changes, at a cost that does not grow with the tree. */
  check(): void {
    const others = Math.max(0, this.#listed - TOP_FOLDERS);
    const inTurn = Array.from(
      { length: Math.min(others, FOLDERS_PER_STEP) },
      () => TOP_FOLDERS + (this.#turn++ % others),
    );
    const top = this.#folders.slice(0, Math.min(this.#listed, TOP_FOLDERS));
    for (const folder of [...top, ...this.#named, ...inTurn.map((i) => this.#folders[i] as string)]) this.#list(folder);
    for (const path of this.#fileStamps.keys()) this.#checkFile(path);
    for (let count = 0, entries = 0; count < TOP_FOLDERS && entries < TOP_ENTRIES && !this.#isDone; count++)
      entries += this.#listNext();
  }

  /** Lists the folders that are left, without holding up other work. */
  async finish(signal: AbortSignal): Promise<void> {
    while (!this.#isDone && !signal.aborted) {
      const until = performance.now() + SLICE_MS;
      while (!this.#isDone && performance.now() < until) this.#listNext();
      await new Promise(setImmediate);
    }
  }

  /** Any other file than a secret one is read for its private keys, whose lines cannot be known one by one. */
  read(path: string, stats = statOf(path)): void {
    const text = stats?.isFile() && stats.size <= MAX_FILE_BYTES && tryRead(() => textOf(readFileSync(path)));
    if (!text) return;
    const found: readonly Omit<Finding, 'path'>[] = isSecretFile(path)
      ? secretsInFile(path, text)
      : [
          ...privateKeyLines(text).flatMap(({ start, end }) =>
            end - start < 12 ? [] : { value: text.slice(start, end) },
          ),
          ...(isExampleFile(path) ? defaultsInFile(path, text) : []).map((value) => ({ value, isDefault: true })),
        ];
    for (const { value, after, name, isDefault } of found) {
      const key = JSON.stringify([path, value, after]);
      if (!this.#seen.has(key)) this.findings.push({ path, value, after, name, isDefault });
      this.#seen.add(key);
    }
  }

  get #isDone(): boolean {
    return this.#listed === this.#folders.length;
  }

  #listNext(): number {
    return this.#list(this.#folders[this.#listed++] as string);
  }

  #checkFile(path: string): void {
    const stats = statOf(path);
    if (restamp(this.#fileStamps, path, stats)) this.read(path, stats);
  }

  /** Gives the number of entries that it went through. */
  #list(folder: string): number {
    const entries = restamp(this.#folderStamps, folder, statOf(folder)) ? entriesOf(folder) : [];
    const prefix = join(folder, sep);
    for (const entry of entries) {
      const path = prefix + entry.name;
      if (entry.name === '.git') this.#checkFile(join(path, 'config'));
      else if (!entry.isDirectory()) {
        if ((isSecretFile(path) || isExampleFile(path)) && !this.#isHidden(path)) this.#checkFile(path);
      } else if (!this.#folderStamps.has(path) && this.#folders.length < MAX_FOLDERS) {
        if (isRebuildable(path) || this.#isHidden(path)) continue;
        this.#folderStamps.set(path, '');
        this.#folders.push(path);
      }
    }
    return entries.length;
  }
}
