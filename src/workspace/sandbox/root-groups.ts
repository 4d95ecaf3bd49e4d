import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const SETGROUPS: Readonly<Record<string, { audit: number; call: number }>> = {
  x64: { audit: 0xc000003e, call: 116 },
  arm64: { audit: 0xc00000b7, call: 159 },
};
const [LOAD, SKIP_UNLESS, RETURN] = [0x20, 0x15, 0x06];
const [NOT_MADE, ALLOWED] = [0x00050000, 0x7fff0000];

/**
 * How bubblewrap's command line starts. Root cannot set its groups in the sandbox, and xterm, which tries only as root,
 * gives up there. So root gets a seccomp filter under which that one call does nothing and reports no error.
 */
export function bubblewrapCommand(program: string, scratch: string): string[] {
  const setgroups = SETGROUPS[process.arch];
  if (process.getuid?.() !== 0 || !setgroups || !/^Seccomp:/m.test(readFileSync('/proc/self/status', 'latin1')))
    return [program];
  const step = (code: number, value: number, skip = 0) => [code | (skip << 24), value];
  const filter = [
    step(LOAD, 4),
    step(SKIP_UNLESS, setgroups.audit, 3),
    step(LOAD, 0),
    step(SKIP_UNLESS, setgroups.call, 1),
    step(RETURN, NOT_MADE),
    step(RETURN, ALLOWED),
  ];
  const path = join(scratch, 'filter');
  writeFileSync(path, Uint32Array.from(filter.flat()));
  return ['/bin/sh', '-c', 'exec "$@" 9<"$0"', path, program, '--seccomp', '9'];
}
