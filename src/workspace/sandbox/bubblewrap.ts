// Linux's sandbox: the command lines that make bubblewrap show a layout.

import { existsSync, mkdirSync, readFileSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { tryRead } from '../../lib/file-system.ts';
import { ancestorsOf, isInside } from '../../lib/paths.ts';
import type { Layout } from './layout.ts';
import type { Inside } from './toolchains/toolchains.ts';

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
function commandStart(program: string, scratch: string): string[] {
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

const CACHES = '/var/cache/heddle';

export const insideBubblewrap = (): Inside => ({ home: homedir(), tmp: '/tmp', caches: CACHES, mounts: '/run/host' });

type Mount = readonly [target: string, ...args: string[]];

const bind = (flag: '--bind' | '--ro-bind', source: string, target = source): Mount => [target, flag, source, target];

/** Covers a hidden path wherever a bound folder would show it, under that folder's own name. */
function masks({ readable, writable, mapped, hidden, redacted }: Layout): Mount[] {
  const copies = new Map(redacted.map(({ source, target }) => [target, source]));
  const inPlace = mapped.flatMap(({ source, target }) => (source === target ? source : []));
  return [...readable, ...inPlace, ...writable].flatMap((folder) => {
    const real = realpathSync(folder);
    return [...new Set([...copies.keys(), ...hidden])]
      .filter((path) => isInside(real, path))
      .flatMap((path): Mount[] => {
        const target = join(folder, relative(real, path));
        // A mount point cannot be renamed. Making one of each folder above keeps the hidden path where it is known to be.
        const above = writable.includes(folder)
          ? ancestorsOf(target).filter(({ length }) => length > folder.length)
          : [];
        const mask: Mount = statSync(path).isDirectory()
          ? [target, '--tmpfs', target]
          : bind('--ro-bind', copies.get(path) ?? '/dev/null', target);
        return [...above.map((pinned) => bind('--bind', pinned)), mask];
      });
  });
}

/**
 * Makes a mount point of each folder on the way to a mount in the private home or /tmp. A command could otherwise put a
 * link there, and the next sandbox to start would make its mount points wherever that leads on the host.
 */
function pinPrivateFolders(mounts: readonly Mount[], { own }: Layout): Mount[] {
  const sources = new Map(mounts.map(([target, , source]) => [target, source]));
  const pins = new Map<string, Mount>();
  for (const target of sources.keys()) {
    const between: string[] = [];
    let above = dirname(target);
    for (; above !== '/' && !sources.has(above); above = dirname(above)) between.push(above);
    const source = sources.get(above);
    if (source !== own.home && source !== own.tmp) continue;
    for (const folder of between) {
      const real = join(source, relative(above, folder));
      mkdirSync(real, { recursive: true });
      pins.set(folder, bind('--bind', real, folder));
    }
  }
  return [...pins.values()];
}

/** The arguments that make bubblewrap show a layout and nothing else. */
function bubblewrapArgs(layout: Layout, network: boolean, overlays: readonly Mount[]): string[] {
  const { own, readable, writable } = layout;
  const resolver = network && existsSync('/etc/resolv.conf') ? [realpathSync('/etc/resolv.conf')] : [];
  // Binding a path again inside a folder that already shows it would fail where it passes through a link.
  const isShown = (path: string, folder: string) =>
    folder !== path && isInside(folder, path) && !layout.hidden.some((hidden) => isInside(hidden, path));
  const outermost = [...readable, ...resolver].filter((path) => !readable.some((folder) => isShown(path, folder)));
  const usual: Mount[] = [
    ['/proc', '--proc', '/proc'],
    ['/dev', '--dev', '/dev'],
    ['/run', '--tmpfs', '/run'],
    bind('--bind', own.tmp, '/tmp'),
    bind('--bind', own.caches, CACHES),
    ...(homedir() === '/' ? [] : [bind('--bind', own.home, homedir())]),
    ...[...new Set(outermost)].map((path) => bind('--ro-bind', path)),
    ...(layout.copy ? [bind('--bind', layout.copy.source, layout.copy.target)] : []),
    ...layout.mapped.map(({ source, target }) => bind('--ro-bind', source, target)),
    ...overlays,
    ...writable.map((path) => bind('--bind', path)),
    ...(layout.pinned ?? []).map((path) => bind('--bind', path)),
    // A folder that is pinned above a hidden path would be writable again inside a protected one.
    ...masks(layout).filter(
      ([target, flag]) => flag !== '--bind' || !layout.protected.some((path) => isInside(path, target)),
    ),
    ...layout.protected.map((path) => bind('--ro-bind', path)),
  ];
  const { git = [] } = layout;
  // A mount point in a private git directory would be made wherever a command's link there leads.
  const mounts = [
    ...usual.filter(([path]) => !git.some(({ target, isWritable }) => isWritable && isInside(target, path))),
    ...git.map(({ source, target, isWritable }) => bind(isWritable ? '--bind' : '--ro-bind', source, target)),
  ];
  mounts.push(...pinPrivateFolders(mounts, layout));
  // A later mount covers an earlier one, so the deeper go last. The sort keeps the order of equals.
  const ordered = mounts.sort(([a], [b]) => a.split('/').length - b.split('/').length).flatMap(([, ...args]) => args);
  const namespaces = network ? ['--unshare-all', '--share-net'] : ['--unshare-all'];
  return [
    ...namespaces,
    '--cap-drop',
    'ALL',
    '--die-with-parent',
    '--new-session',
    ...ordered,
    '--remount-ro',
    '/',
    '--',
  ];
}

/** Mounts an overlay in each folder of `$0`, and then runs its arguments. It is not confined, so it has its own PATH. */
const MOUNT_OVERLAYS = `for folder in "$0"/*; do (
  PATH=/usr/bin:/bin && cd "$folder" && mkdir upper work merged &&
    mount -n -t overlay -o lowerdir=lower,upperdir=upper,workdir=work,userxattr overlay merged
) || exit; done
exec "$@"`;

/** The commands that start a sandbox, to be tried in turn. They differ in how they come by overlays. */
export function* bubblewrapCommands(program: string, layout: Layout, network: boolean): Generator<string[]> {
  const { overlays, own } = layout;
  const scratch = dirname(own.home);
  const start = commandStart(program, scratch);
  const native = overlays.map(
    ({ source, target }): Mount => [target, '--overlay-src', source, '--tmp-overlay', target],
  );
  yield [...start, ...bubblewrapArgs(layout, network, native)];
  if (overlays.length === 0) return;

  // Before 0.11 bubblewrap has no overlays, but it can make a namespace in which `mount` may make them.
  const stage = join(scratch, 'overlays');
  const merged = (index: number) => join(stage, String(index), 'merged');
  for (const index of overlays.keys()) mkdirSync(merged(index), { recursive: true });
  const staged = overlays.map(({ target }, index) => bind('--bind', merged(index), target));
  const args = bubblewrapArgs(layout, network, staged);
  const becoming = (uid = 0, gid = 0) => ['--unshare-user', '--uid', String(uid), '--gid', String(gid)];
  yield [
    ...[program, ...becoming(), '--cap-add', 'ALL', '--die-with-parent', '--dev-bind', '/', '/', '--tmpfs', stage],
    ...overlays.flatMap(({ source }, index) => ['--ro-bind', source, join(stage, String(index), 'lower')]),
    ...['/bin/sh', '-c', MOUNT_OVERLAYS, stage],
    ...[...start, ...becoming(process.getuid?.(), process.getgid?.()), ...args],
  ];
  // Before Linux 5.11 only root can mount one, so these caches start empty, and what is mapped too stays read-only.
  const empty = staged.filter(([target]) => !layout.mapped.some((mapping) => mapping.target === target));
  yield [...start, ...bubblewrapArgs(layout, network, empty)];
}

const APPARMOR_SWITCH = '/proc/sys/kernel/apparmor_restrict_unprivileged_userns';

/** Lifts Ubuntu's ban for this one program, as Ubuntu's own profiles do for browsers. */
const appArmorRemedy = (program: string) => `Allow them for bubblewrap alone with this profile:

sudo tee /etc/apparmor.d/bwrap <<'END'
abi <abi/4.0>,
include <tunables/global>
profile bwrap ${JSON.stringify(realpathSync(program))} flags=(unconfined) {
  userns,
}
END
sudo apparmor_parser -r /etc/apparmor.d/bwrap`;

export function explainBubblewrap(errorText: string, program: string): string {
  const said = `bubblewrap could not start (${errorText})`;
  if (!/namespace|uid map|not permitted|permission denied|RTM_NEWADDR/i.test(errorText))
    return `${said}. Check the paths in sandbox.read.`;
  if (existsSync('/.dockerenv') || existsSync('/run/.containerenv') || process.env.KUBERNETES_SERVICE_HOST) {
    return `${said}, because Heddle is inside a container. If the container is disposable, pass --sandbox none.`;
  }
  const blocked = `${said}, because user namespaces are blocked`;
  if (tryRead(() => readFileSync(APPARMOR_SWITCH, 'utf8').trim()) === '1')
    return `${blocked} by AppArmor. ${appArmorRemedy(program)}`;
  return `${blocked}. Allow them with sysctl kernel.unprivileged_userns_clone=1 and user.max_user_namespaces=15000.`;
}
