import { type Context, findProgram } from '../../kernel/index.ts';

/** The program that makes a sandbox on this system, or why there is none. It starts nothing. */
export function findConfiner(ctx: Context): { program: string } | { problem: string } {
  if (process.platform === 'darwin') return { program: '/usr/bin/sandbox-exec' };
  if (process.platform !== 'linux')
    return { problem: 'this system has no sandbox. On Windows, run Heddle inside WSL 2.' };
  const program = findProgram('bwrap', ctx);
  return program
    ? { program }
    : { problem: 'bubblewrap is not installed. Install it, as with: apt-get install bubblewrap' };
}
