// The ports on which Heddle itself serves. A run that reached one could start runs and answer its own prompts.
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tryRead } from '../../../lib/file-system.ts';
import { hasEnded } from '../../../lib/scratch.ts';

const folderIn = (home: string) => join(home, 'servers');

/** Tells every process with this home that a port is Heddle's, until it is disposed of or this process ends. */
export function markHeddlePort(home: string, port: number): Disposable {
  const file = join(folderIn(home), `${port}-${process.pid}`);
  mkdirSync(folderIn(home), { recursive: true, mode: 0o700 });
  writeFileSync(file, '');
  return { [Symbol.dispose]: () => rmSync(file, { force: true }) };
}

export const isHeddlePort = (home: string, port: number): boolean =>
  (tryRead(() => readdirSync(folderIn(home))) ?? []).some((name) => {
    const [marked, pid = 0] = name.split('-').map(Number);
    return marked === port && !hasEnded(pid);
  });
