import {
  CallHook,
  Cleanup,
  type Context,
  definePack,
  defineService,
  HealthCheck,
  provide,
  Veto,
} from '../kernel/index.ts';
import { gitFolderOf } from './git/gitdir-pointer.ts';
import { Runner } from './runner.ts';
import { checkSandbox, createRunner } from './sandbox/index.ts';
import { sandboxSettings } from './sandbox/settings.ts';
import { refuseMarkers, secretSettings } from './secrets/secrets.ts';
import { runsDiff, runsRecover, runsRedo, runsUndo } from './snapshots/commands.ts';
import { recordWrites, scheduleFirstSnapshot } from './snapshots/index.ts';
import { snapshotSettings } from './snapshots/settings.ts';
import { CopiedFrom, LentFolders, openWorkspace, Workspace } from './workspace.ts';

const maintenance = () => import('./snapshots/store/maintenance.ts');

const checkWorkspace: HealthCheck = ({ place }) =>
  `${place.workspace ?? 'none'}${place.readOnly ? ' (read-only, because it holds the whole home folder)' : ''}`;

/** The history of a submodule or a linked worktree is outside it, and git in the sandbox must read that. */
const lendGitFolders: LentFolders = async (ctx) => {
  const roots = [ctx.bound(CopiedFrom)?.root ?? ctx.place.workspace ?? [], ctx.place.extraDirs].flat();
  const paths: string[] = [];
  for (const root of roots.filter(gitFolderOf))
    paths.push(...(await (await import('./git/outside-folders.ts')).outsideGitPaths(root, ctx)));
  return paths;
};

/** Makes private copies of the workspace. */
export const copies = defineService('host', () => import('./copies/copy.ts'));

/** The workspace's files, as they were when the run first asked. */
export const projectFiles = defineService('run', async (ctx) =>
  (await import('./project-files.ts')).listProjectFiles(ctx),
);

/** Finds how the workspace differs from a commit. */
export const gitChanges = defineService('host', () => import('./git/changes-since.ts'));

/** Writes a file's change as a patch. */
export const patches = defineService('host', () => import('./snapshots/patch.ts'));

/** Called before each start and resume of a run. */
export async function prepareWorkspace(ctx: Context): Promise<void> {
  await scheduleFirstSnapshot(ctx);
  // The evidence for a separate git folder must be seen before the run edits any file.
  await lendGitFolders(ctx);
}

export const workspacePack = definePack({
  name: 'workspace',
  settings: [snapshotSettings, secretSettings, sandboxSettings],
  commands: [runsDiff, runsUndo, runsRedo, runsRecover],
  provides: [
    provide(Workspace, openWorkspace, { lifetime: 'run' }),
    provide(Runner, createRunner, { lifetime: 'run' }),
    provide(LentFolders, () => lendGitFolders, { name: 'git' }),
    provide(Veto, () => refuseMarkers, { name: 'secrets' }),
    provide(CallHook, () => recordWrites, { name: 'snapshots' }),
    provide(HealthCheck, () => () => `${process.version} on ${process.platform}-${process.arch}`, { name: 'node' }),
    provide(HealthCheck, () => checkWorkspace, { name: 'workspace' }),
    provide(HealthCheck, async () => (await maintenance()).checkSnapshots, { name: 'snapshots' }),
    provide(HealthCheck, () => checkSandbox, { name: 'sandbox' }),
    provide(Cleanup, async () => (await maintenance()).cleanUpSnapshots, { name: 'snapshots' }),
    provide(Cleanup, async () => (await import('./sandbox/layout.ts')).cleanUpSandboxes, { name: 'sandbox' }),
  ],
});
