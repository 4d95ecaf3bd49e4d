// Finds who listens on a port, so that Heddle connects only to a server of the run's own.

import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { openFilesOf, tryRead } from '../../../lib/file-system.ts';

interface Listener {
  /** `*` is every address of IPv4, and `::` every address of IPv6 and perhaps of IPv4. */
  readonly address: string | undefined;
  readonly own: boolean;
}

/** The addresses as the kernel's tables spell them. */
const ADDRESSES: Readonly<Record<string, string>> = {
  '0100007F': '127.0.0.1',
  '0000000000000000FFFF00000100007F': '127.0.0.1',
  '00000000': '*',
  '0000000000000000FFFF000000000000': '*',
  '00000000000000000000000001000000': '::1',
  '00000000000000000000000000000000': '::',
};

/** Who gets a connection to each loopback address, in the kernel's order of preference. */
const RECEIVERS = { '127.0.0.1': ['127.0.0.1', '*', '::'], '::1': ['::1', '::'] };

function fromProc(port: number, family: () => number[]): Listener[] {
  const rows = ['tcp', 'tcp6']
    .flatMap((table) => tryRead(() => readFileSync(`/proc/net/${table}`, 'latin1').split('\n')) ?? [])
    .map((line) => line.trim().split(/[\s:]+/))
    .filter(([, , at = '', , , state]) => state === '0A' && Number.parseInt(at, 16) === port);
  if (rows.length === 0) return [];
  const held = family().flatMap(openFilesOf);
  return rows.map((row) => ({ address: ADDRESSES[row[1] ?? ''], own: held.includes(`socket:[${row[13]}]`) }));
}

function fromLsof(port: number, family: () => number[]): Listener[] {
  const env = { PATH: `/usr/sbin:/usr/bin:${process.env.PATH}` };
  const { stdout } = spawnSync('lsof', ['-nP', `-iTCP:${port}`, '-sTCP:LISTEN', '-Fgtn'], { env, encoding: 'utf8' });
  const groups = family();
  return (stdout ?? '').split(/^p/m).flatMap((holder) =>
    Array.from(holder.matchAll(/^t(IPv[46])\nn\[?(.*?)\]?:\d+$/gm), ([, type, address]) => ({
      address: address === '*' && type === 'IPv6' ? '::' : address,
      own: groups.includes(-Number(/^g(\d+)/m.exec(holder)?.[1])),
    })),
  );
}

/**
 * On a loopback that is shared with the user: the addresses at which a port leads to the run's own processes and no
 * other, and whether it leads anywhere else. `family` gives their ids on Linux, and their groups, negated, elsewhere.
 */
export function findListeners(port: number, family: () => number[]): { hosts: string[]; foreign: boolean } {
  const listeners = (process.platform === 'linux' ? fromProc : fromLsof)(port, family);
  const reached = Object.entries(RECEIVERS).flatMap(([host, addresses]) => {
    const receivers = addresses
      .map((at) => listeners.filter(({ address }) => address === at))
      .find(({ length }) => length);
    return receivers ? { host, own: receivers.every(({ own }) => own) } : [];
  });
  return { hosts: reached.flatMap(({ host, own }) => (own ? host : [])), foreign: reached.some(({ own }) => !own) };
}
