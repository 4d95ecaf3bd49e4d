import { type Context, definePack, HealthCheck, provide } from '../kernel/index.ts';
import { lendGitFolders } from './git/index.ts';
import { Installer } from './installer.ts';
import { openWorkspace } from './open-workspace.ts';
import { prepareSnapshots } from './snapshots/index.ts';
import { Workspace } from './workspace.ts';

const checkWorkspace: HealthCheck = ({ place }) =>
  `${place.workspace ?? 'none'}${place.readOnly ? ' (read-only, because it holds the whole home folder)' : ''}`;

/** Called before each start and resume of a run. */
export async function prepareWorkspace(ctx: Context): Promise<void> {
  await prepareSnapshots(ctx);
  // The evidence for a separate git folder must be seen before the run edits any file.
  await lendGitFolders(ctx);
}

export const workspacePack = definePack({
  name: 'workspace',
  provides: [
    provide(Installer, async (ctx) => (await import('./npm-install.ts')).createInstaller(ctx)),
    provide(HealthCheck, () => () => `${process.version} on ${process.platform}-${process.arch}`, { name: 'node' }),
    provide(Workspace, openWorkspace, { lifetime: 'run' }),
    provide(HealthCheck, () => checkWorkspace, { name: 'workspace' }),
  ],
});
