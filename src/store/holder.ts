import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { systemCode } from '../kernel/index.ts';

/** The process that holds a lease. */
export interface Holder {
  /** The space in which `pid` means something: a machine, or a container on it. */
  readonly machine: string;
  readonly pid: number;
  /** Tells the process from a later one with the same id. Linux only. */
  readonly birth?: string;
}

function attempt(read: () => string): string | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function birthOf(pid: number): string | undefined {
  const stat = attempt(() => readFileSync(`/proc/${pid}/stat`, 'utf8'));
  if (!stat) return undefined;
  // The fields after the program's name: its state is the first, and its start time the twentieth.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const boot = attempt(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim());
  return fields[0] === 'Z' ? 'dead' : `${boot} ${fields[19]}`;
}

let self: Holder | undefined;

export function thisProcess(): Holder {
  if (self) return self;
  const machine = `${hostname()} ${attempt(() => readlinkSync('/proc/self/ns/pid')) ?? ''}`.trim();
  self = { machine, pid: process.pid, birth: birthOf(process.pid) };
  return self;
}

/** False if the holder lives, and also if that cannot be seen from here. */
export function isDead(holder: Holder): boolean {
  if (holder.machine !== thisProcess().machine) return false;
  try {
    process.kill(holder.pid, 0);
  } catch (error) {
    if (systemCode(error) === 'ESRCH') return true;
  }
  const birth = birthOf(holder.pid);
  return Boolean(birth && holder.birth && birth !== holder.birth);
}
