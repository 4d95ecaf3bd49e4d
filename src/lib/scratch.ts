import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { systemCode } from './errors.ts';

/** It never throws. What resists removal is tried again once its process has gone. */
export function removeScratch(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true, maxRetries: 2 });
  } catch {}
}

export function hasEnded(pid: number): boolean {
  try {
    return !process.kill(pid, 0);
  } catch (error) {
    return systemCode(error) === 'ESRCH';
  }
}

/** Removes the scratch folders that killed processes have left in `parent` under a prefix, and says which. */
export function sweepScratch(parent: string, prefix = ''): string[] {
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  const left = readdirSync(parent)
    .filter((name) => name.startsWith(prefix) && hasEnded(Number.parseInt(name.slice(prefix.length), 10)))
    .map((name) => join(realpathSync(parent), name));
  for (const folder of left) removeScratch(folder);
  return left;
}

/** A new private folder, named for this process so that it is cleared away even after a kill. */
export function makeScratchIn(parent: string, prefix = ''): string {
  sweepScratch(parent, prefix);
  return realpathSync(mkdtempSync(join(parent, `${prefix}${process.pid}-`)));
}
