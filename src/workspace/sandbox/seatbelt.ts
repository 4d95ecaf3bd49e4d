// The sandbox of macOS: the profile that makes sandbox-exec allow only a layout.

import { realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { ancestorsOf, isInside } from '../../lib/paths.ts';
import type { Layout } from './layout.ts';

const SYSTEM = ['/System', '/Library', '/Applications/Xcode.app', '/private/var/db', '/private/var/select', '/dev'];
const SERVICES = [
  // Users and groups.
  'com.apple.system.opendirectoryd.libinfo',
  'com.apple.system.opendirectoryd.membership',
  'com.apple.system.DirectoryService.libinfo_v1',
  // The names of the user's temporary and cache folders.
  'com.apple.bsd.dirhelper',
  'com.apple.logd',
  'com.apple.system.logger',
  'com.apple.system.notification_center',
  'com.apple.PowerManagement.control',
];
const NETWORK_SERVICES = [
  'com.apple.SystemConfiguration.configd',
  'com.apple.SystemConfiguration.DNSConfiguration',
  'com.apple.networkd',
  'com.apple.ocspd',
  'com.apple.trustd.agent',
  'com.apple.SecurityServer',
];
const DEVICES = ['null', 'zero', 'tty', 'ptmx', 'dtracehelper'].map((name) => `(literal "/dev/${name}")`);
const TERMINALS = '(regex #"^/dev/ttys[0-9]+$")';

/** With no mounts there is no private /tmp, and Apple's compilers and Java use the user's folder whatever TMPDIR says. */
function temporaryFolders(): string[] {
  const [, user] = /^(?:\/private)?(\/var\/folders\/[^/]+\/[^/]+)\/T$/.exec(tmpdir()) ?? [];
  return ['/private/tmp', ...(user ? [`/private${user}/T`, `/private${user}/C`] : [])];
}

/** The arguments for macOS's `sandbox-exec`. Paths go as parameters, so none is ever read as part of the profile. */
export function seatbeltArgs(layout: Layout, network: boolean): string[] {
  const parameters: string[] = [];
  const filter = (kind: string) => (path: string) => `(${kind} (param "P${parameters.push(path) - 1}"))`;
  const rule = (head: string, paths: readonly string[], each = filter('subpath')) =>
    paths.length === 0 ? '' : `(${head} ${paths.map(each).join(' ')})`;
  const socket = (end: string) => (path: string) => `(${end} unix-socket ${filter('subpath')(path)})`;

  const services = [...SERVICES, ...(network ? NETWORK_SERVICES : [])].map((name) => `(global-name "${name}")`);
  const readable = [...layout.readable, ...layout.mapped.map(({ source }) => source)].map((path) => realpathSync(path));
  const hidden = [...layout.hidden, ...layout.redacted.map(({ target }) => target)];
  const lent = readable.filter((path) => hidden.some((folder) => path !== folder && isInside(folder, path)));
  const own = Object.values(layout.own);
  // Of the rules that match, the last one counts.
  const profile = [
    '(version 1) (deny default)',
    '(allow process-fork process-exec file-map-executable sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm)',
    '(allow signal process-info* mach-priv-task-port (target same-sandbox))',
    // Java and V8 ask about the processor by calls that count as writes.
    '(allow sysctl-write (sysctl-name "kern.grade_cputype") (sysctl-name "kern.tcsm_enable"))',
    '(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))',
    `(allow mach-lookup ${services.join(' ')})`,
    '(allow file-read* (literal "/"))',
    rule('allow file-read*', [...SYSTEM, ...readable]),
    `(allow file-write* file-ioctl ${DEVICES.join(' ')} (subpath "/dev/fd"))`,
    // Only a terminal that was opened in the sandbox has this extension, so the user's own stay out of reach.
    `(allow pseudo-tty) (deny file-read-data ${TERMINALS})`,
    `(allow file-read-data file-write* file-ioctl (require-all ${TERMINALS} (extension "com.apple.sandbox.pty")))`,
    rule('allow file-read* file-write*', [...temporaryFolders(), ...layout.writable]),
    rule('deny file-write*', layout.protected),
    rule('deny file-read* file-write*', hidden),
    // Rules go by path, so a folder above could be renamed to get round one.
    rule(
      'deny file-write-unlink',
      [...new Set([...layout.protected, ...hidden].flatMap(ancestorsOf)), ...(layout.pinned ?? [])],
      filter('literal'),
    ),
    rule('allow file-read*', lent),
    rule('allow file-read* file-write*', own),
    '(allow system-socket (socket-domain AF_UNIX))',
    rule('allow network-bind network-inbound', [...own, ...layout.writable], socket('local')),
    rule('allow network-outbound', [...own, ...layout.writable], socket('remote')),
    '(allow network-bind network-inbound (local ip "localhost:*")) (allow network-outbound (remote ip "localhost:*"))',
    network
      ? '(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder")) (allow system-socket)'
      : '',
  ];
  return ['-p', profile.join('\n'), ...parameters.flatMap((path, index) => ['-D', `P${index}=${path}`])];
}
