import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, realpathSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Cleanup, type Context, CurrentRun } from '../../kernel/index.ts';
import { builtFile } from '../../lib/built-file.ts';
import { tryRead } from '../../lib/file-system.ts';
import { holdsHome, isInside } from '../../lib/paths.ts';
import { removeScratch, sweepScratch } from '../../lib/scratch.ts';
import type { GitMount } from '../git/private/private-repository.ts';
import { runRecorder } from '../snapshots/index.ts';
import { CopiedFrom, isClaudeFolder, lentFolders, MountedCopy, requireRoot, rootsOf, Workspace } from '../workspace.ts';
import { folderOfUv } from './environment.ts';
import { findPty, SUPERVISOR } from './supervisor-client.ts';
import type { Mapping, OwnFolders, Toolchains } from './toolchains/toolchains.ts';

/** What a sandbox can see, whatever confines it. Nothing else is there. */
export interface Layout {
  readonly readable: readonly string[];
  readonly writable: readonly string[];
  /** Inside the writable folders. */
  readonly protected: readonly string[];
  /** Private git directories, shown in place of the protected ones, and what they borrow from those. */
  readonly git?: readonly GitMount[];
  /** Writable folders that cannot themselves be renamed or removed. */
  readonly pinned?: readonly string[];
  /** Those of every protected path, by which a new one is told from one that moved. */
  readonly inodes: readonly number[];
  readonly hidden: readonly string[];
  /** Folders of the sandbox's own, under Heddle's home. */
  readonly own: OwnFolders;
  /** Writable, at the workspace's path. */
  readonly copy?: Mapping;
  /** Readable, at another path. */
  readonly mapped: readonly Mapping[];
  /** Readable, and what is written to them is thrown away. */
  readonly overlays: readonly Mapping[];
  /** Copies that are shown in place of files with credentials. */
  readonly redacted: readonly Mapping[];
}

const SYSTEM = [
  '/usr',
  '/bin',
  '/sbin',
  '/lib',
  '/lib32',
  '/lib64',
  '/etc',
  '/opt',
  '/nix/store',
  '/sys/devices/system/cpu',
];
/** These matter when Heddle runs as root, who owns them. */
const SYSTEM_SECRETS = ['shadow', 'shadow-', 'gshadow', 'gshadow-', 'sudoers', 'sudoers.d', 'ssh', 'ssl/private'].map(
  (name) => `/etc/${name}`,
);

export const MIRROR = builtFile('mirror.js');
export const BREAK_LINKS = builtFile('break-links.js');

function supervisorParts(): string[] {
  const parts = [process.execPath, SUPERVISOR, MIRROR, BREAK_LINKS, builtFile('../package.json')];
  const pty = findPty();
  if (!pty) return parts;
  // Its build for this platform is a package beside it, which may be a link.
  const scope = pty.slice(0, pty.lastIndexOf('@lydell') + '@lydell'.length);
  const beside = readdirSync(scope).map((name) => join(scope, name));
  return [...parts, scope, ...beside.filter(existsSync).map((path) => realpathSync(path))];
}

export const inodesOf = (paths: readonly string[]): number[] =>
  paths.filter(existsSync).map((path) => statSync(path).ino);

/** Holds each run's private home and /tmp. */
export const scratchOf = (home: string): string => join(home, 'scratch');

const cachesOf = (home: string, root: string): string => join(home, 'caches', hash('sha256', root).slice(0, 16));

/** The record of a workspace's folders that have no hard links out of it. It is beside the caches, which commands can write to. */
export const linkRecordOf = (caches: string): string => `${caches}.links.json`;

/** The folders that a model can write to. For a copy of a workspace, the original is the first. */
export const untrustedFolders = (ctx: Context): string[] =>
  [ctx.bound(CopiedFrom)?.root ?? [], rootsOf(ctx.place)].flat();

export function makeOwnFolders(ctx: Context, scratch: string): OwnFolders {
  const caches = cachesOf(join(scratch, '../..'), untrustedFolders(ctx)[0] ?? '');
  const own = { home: join(scratch, 'home'), tmp: join(scratch, 'tmp'), caches };
  for (const folder of Object.values(own)) mkdirSync(folder, { recursive: true, mode: 0o700 });
  return own;
}

/** Shows a copy in the workspace's place. Nothing real is writable then. */
function withCopy(layout: Layout, ctx: Context): Layout {
  const copy = ctx.bound(MountedCopy);
  if (!copy) return layout;
  const root = requireRoot(ctx.place);
  const shared = copy.shared
    .map(({ path, as }) => ({ source: join(root, path), target: join(root, path), as }))
    .filter(({ source }) => tryRead(() => realpathSync(source)) === source);
  return {
    ...layout,
    copy: { source: copy.folder, target: root },
    readable: [...layout.readable.filter((path) => path !== root), ...ctx.place.extraDirs],
    writable: [],
    protected: [],
    pinned: [],
    // Where the kernel allows no overlay, they stay read-only.
    mapped: [...layout.mapped, ...shared],
    overlays: [...layout.overlays, ...shared.filter(({ as }) => as === 'overlay')],
  };
}

/** It takes mounts, and a run's steps in which to take the changes back. A copy never writes to the repository. */
async function gitMounts(ctx: Context, protectedPaths: readonly string[], visible: readonly string[]) {
  const isReadOnly = ctx.place.readOnly || ctx.guards.readOnly || ctx.bound(MountedCopy) || ctx.bound(CopiedFrom);
  if (process.platform !== 'linux' || isReadOnly || !ctx.bound(CurrentRun)) return [];
  return (await ctx.require(runRecorder)).git.mountsFor(protectedPaths, visible);
}

export async function layOut(ctx: Context, toolchains: Toolchains): Promise<Layout> {
  const workspace = await ctx.require(Workspace);
  const roots = rootsOf(ctx.place);
  const wanted = [...SYSTEM, ...toolchains.readable, ...toolchains.configured];
  // What is in the workspace is there already, and could be a link that a model made.
  const isOutside = (path: string) => existsSync(path) && !roots.some((folder) => isInside(folder, path));
  const readable = [
    ...wanted.filter((path) => isOutside(path) && !workspace.isHidden(realpathSync(path))),
    // Heddle's own Node may be in its home, which is hidden even where the workspace holds that.
    ...[...supervisorParts(), ...folderOfUv(ctx), ...(await lentFolders(ctx))].filter(
      (path) => isOutside(path) || (existsSync(path) && workspace.isHidden(path)),
    ),
  ];
  const protectedPaths = workspace.findProtected().filter(existsSync);
  const guarded = protectedPaths.map((path) => realpathSync(path));
  // uv deletes an environment whose interpreter it cannot find.
  const isSeen = (path: string) => [...readable, ...roots].some((folder) => isInside(folder, path));
  const withoutInterpreter = [...toolchains.environments]
    .filter(([environment, targets]) => existsSync(environment) && !targets.every(isSeen))
    .map(([environment]) => realpathSync(environment));
  const isOpen = ({ source }: Mapping) => existsSync(source) && !workspace.isHidden(realpathSync(source));
  // A project's own files are shown as they are, as the file tools show them. Git would take a copy for a change.
  const projects = untrustedFolders(ctx).filter(
    (folder) => !holdsHome(folder) && (!ctx.place.extraDirs.includes(folder) || existsSync(join(folder, '.git'))),
  );
  const isProjectFile = (path: string) =>
    projects.some((folder) => isInside(folder, path)) && !workspace.isHidden(path);
  const layout = {
    own: toolchains.own,
    mapped: toolchains.mapped.filter(isOpen),
    overlays: toolchains.overlays.filter(isOpen),
    redacted: toolchains.redacted.filter(({ target }) => existsSync(target) && !isProjectFile(target)),
    readable: [...new Set(ctx.place.readOnly ? [...readable, ...roots] : readable)],
    writable: ctx.place.readOnly ? [] : roots,
    protected: [...guarded, ...withoutInterpreter].filter((path) => roots.some((folder) => isInside(folder, path))),
    // To rename the folder would take the hooks away.
    pinned: [...new Set(guarded.map((path) => dirname(path)))].filter(
      (folder) => isClaudeFolder(folder) && !ctx.place.readOnly && roots.some((root) => isInside(root, folder)),
    ),
    git: await gitMounts(ctx, protectedPaths, [...roots, ...readable]),
    inodes: inodesOf(guarded),
    hidden: [...workspace.hidden, ...toolchains.hidden, ...SYSTEM_SECRETS].filter(existsSync),
  };
  return withCopy(layout, ctx);
}

export const cleanUpSandboxes: Cleanup = {
  session: async (_session, { home }) => void sweepScratch(scratchOf(home)),
  async workspace(workspace, { home }) {
    removeScratch(cachesOf(home, workspace));
    rmSync(linkRecordOf(cachesOf(home, workspace)), { force: true });
  },
};
