import { type Context, projectFiles, Workspace } from 'heddle/pack';
import { readBounded } from '../../../lib/bounded-file.ts';
import { projectTestCommands } from './find-command.ts';

const MAX_MEGABYTES = 2;

/** The project's test commands, from its files as they are now. */
export async function workspaceTestCommands(ctx: Context): Promise<string[]> {
  const [{ paths }, workspace] = await Promise.all([ctx.require(projectFiles), ctx.require(Workspace)]);
  const read = (path: string) => {
    try {
      return readBounded(workspace.resolve(path, 'read'), MAX_MEGABYTES).toString();
    } catch {
      return undefined; // A file that cannot be read names no command.
    }
  };
  return projectTestCommands({ paths, read });
}
