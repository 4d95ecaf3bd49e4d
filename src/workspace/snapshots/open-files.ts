import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { lstatIfPresent, tryRead } from '../../lib/file-system.ts';
import { isInside } from '../../lib/paths.ts';
import { relativeTo } from './paths.ts';

function openOnLinux(): string[] {
  const of = (pid: string) =>
    (tryRead(() => readdirSync(`/proc/${pid}/fd`)) ?? []).flatMap(
      (fd) => tryRead(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) ?? [],
    );
  return readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) ? of(name) : []));
}

function openByLsof(): string[] {
  const { stdout } = spawnSync('lsof', ['-nP', '-Fn', '-d', '0-9999'], { encoding: 'utf8', maxBuffer: 1e9 });
  return stdout?.match(/(?<=^n)\/.*/gm) ?? [];
}

/** The files in a folder that programs have open. One would go on from what it remembers, and damage whatever was put there. */
export class OpenFiles {
  readonly #root: string;
  #paths: string[] | undefined;

  constructor(root: string) {
    this.#root = root;
  }

  /** Whether it is this file, or one in this folder. */
  has(path: string): boolean {
    const root = this.#root;
    this.#paths ??= (process.platform === 'linux' ? openOnLinux() : openByLsof())
      .filter(
        (real) => real.startsWith('/') && isInside(root, real) && !tryRead(() => lstatIfPresent(real))?.isDirectory(),
      )
      .map((real) => relativeTo(root, real.replace(/ \(deleted\)$/, '')));
    if (this.#paths.some((open) => open === path || open.startsWith(`${path}/`))) return true;
    // Another user's files cannot be listed, but their locks can.
    const stats = lstatIfPresent(join(root, path));
    return !!stats && !!tryRead(() => readFileSync('/proc/locks', 'utf8'))?.includes(`:${stats.ino} `);
  }
}
