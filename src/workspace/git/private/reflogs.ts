import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { replaceFile } from '../../../lib/write-file.ts';
import type { Repository } from '../repository.ts';
import { readLog } from './copy-in.ts';
import { LOG_LINE } from './read-state.ts';
import type { UntrustedFolder } from './untrusted-folder.ts';

/** It is outside `refs/`, so no listing shows it and no push sends it. Git still keeps what its log names. */
export const KEPT = 'HEDDLE_KEPT';

/** Keeps commits from being cleared away, for as long as git keeps a reflog. Each comes with a description. */
export function keepTips({ common }: Repository, tips: readonly (readonly [id: string, what: string])[]): void {
  const last = tips.at(-1)?.[0];
  if (!last) return;
  const who = `Heddle <heddle@localhost> ${Math.floor(Date.now() / 1000)} +0000`;
  mkdirSync(join(common, 'logs'), { recursive: true });
  appendFileSync(join(common, 'logs', KEPT), tips.map(([id, what]) => `${id} ${id} ${who}\t${what}\n`).join(''));
  replaceFile(join(common, KEPT), Buffer.from(`${last}\n`));
}

/** The entries of a private reflog that the real one lacks. */
export function newEntries(repository: Repository, folder: UntrustedFolder, log: string): string[] {
  const known = new Set(readLog(repository, log).split('\n'));
  const lines = folder.read(log)?.toString('latin1').split('\n') ?? [];
  return lines.filter((line) => !known.has(line) && LOG_LINE.test(line));
}

/** Puts git's own account of what happened in place of the one entry that moving the ref has left since `before`. */
export function appendEntries(repository: Repository, log: string, before: string, entries: readonly string[]): void {
  const now = readLog(repository, log);
  if (entries.length === 0 || !now.startsWith(before)) return;
  const others = now.slice(before.length).replace(/^[^\t\n]*(\theddle: run \S+)?\n/gm, '');
  mkdirSync(dirname(repository.pathOf(log)), { recursive: true });
  replaceFile(repository.pathOf(log), Buffer.from(`${before}${entries.join('\n')}\n${others}`, 'latin1'));
}
