// A program of its own, which fills one of the sandbox's caches with links to the user's. It runs inside the sandbox,
// because commands can put links of their own in that cache, and on the host it would write through them.

import { chmodSync, copyFileSync, type Dirent, mkdirSync, statSync, symlinkSync, unlinkSync } from 'node:fs';
import { messageOf, systemCode } from '../../../lib/errors.ts';
import { entriesOf } from '../../../lib/file-system.ts';
import type { MirrorRules } from '../toolchains/table.ts';

export interface Mirror {
  readonly target: string;
  /** Where the user's cache is seen, read-only. */
  readonly seen: string;
  readonly rules: MirrorRules;
}

const list = (folder: string) => new Map(entriesOf(folder).map((entry) => [entry.name, entry]));

function fill({ target, seen, rules }: Mirror): void {
  const [whole, copied, skipped] = [rules.whole, rules.copied, rules.skipped].map((rule) => new RegExp(rule ?? '^$'));

  function update(path: string, theirs: Dirent | undefined, ours: Dirent | undefined, copyAll: boolean): void {
    const [from, to] = [`${seen}/${path}`, `${target}/${path}`];
    if (!theirs && ours?.isSymbolicLink()) {
      // The user has cleaned their cache.
      if (!statSync(to, { throwIfNoEntry: false })) unlinkSync(to);
    } else if ((theirs ?? ours)?.isDirectory() && !whole?.test(path)) {
      if (!ours) mkdirSync(to, { recursive: true });
      if (!ours || ours.isDirectory()) visit(`${path}/`, copyAll);
    } else if (theirs?.isFile() && (copyAll || copied?.test(path))) {
      if (ours?.isFile() && statSync(from).mtimeMs <= statSync(to).mtimeMs) return;
      if (ours) unlinkSync(to);
      copyFileSync(from, to);
      chmodSync(to, 0o644);
    } else if (theirs && !ours) symlinkSync(from, to);
  }

  function visit(folder: string, inherited: boolean): void {
    const [theirs, ours] = [list(`${seen}/${folder}`), list(`${target}/${folder}`)];
    const copyAll = inherited || theirs.has(rules.copiedWith ?? '');
    for (const name of new Set([...theirs.keys(), ...ours.keys()])) {
      try {
        if (!skipped?.test(folder + name)) update(folder + name, theirs.get(name), ours.get(name), copyAll);
      } catch (error) {
        // The user's tools, or another run, may be at work on the same entry.
        if (!/^(EEXIST|ENOENT|EACCES)/.test(systemCode(error) ?? '')) throw error;
      }
    }
  }
  visit('', false);
}

try {
  for (const mirror of JSON.parse(process.argv[2] ?? '[]')) fill(mirror);
} catch (error) {
  process.stderr.write(messageOf(error));
  process.exitCode = 1;
}
