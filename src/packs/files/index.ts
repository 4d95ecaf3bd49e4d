import { HealthCheck, Workspace } from '../../contracts/index.ts';
import { definePack, provide } from '../../kernel/index.ts';
import { editFile } from './edit-file.ts';
import { grep } from './grep.ts';
import { listFiles } from './list-files.ts';
import { readFile } from './read-file.ts';
import { openWorkspace } from './workspace.ts';
import { writeFile } from './write-file.ts';

const checkWorkspace: HealthCheck = ({ place }) =>
  `${place.workspace ?? 'none'}${place.readOnly ? ' (read-only, because it holds the whole home folder)' : ''}`;

const checkRipgrep: HealthCheck = async () => {
  const [{ execFileSync }, { rgPath }] = await Promise.all([import('node:child_process'), import('./ripgrep.ts')]);
  return execFileSync(rgPath, ['--version'], { encoding: 'utf8' }).replace(/\n.*/s, '');
};

export const filesPack = definePack({
  name: 'files',
  commands: [readFile, listFiles, grep, writeFile, editFile],
  provides: [
    provide(Workspace, openWorkspace, { lifetime: 'run' }),
    provide(HealthCheck, () => checkWorkspace, { name: 'workspace' }),
    provide(HealthCheck, () => checkRipgrep, { name: 'search' }),
  ],
});
