import { definePack, HealthCheck, provide } from 'heddle/pack';
import { editFile } from './edit-file.ts';
import { grep } from './grep.ts';
import { listFiles } from './list-files.ts';
import { readFile } from './read-file.ts';
import { writeFile } from './write-file.ts';

const checkRipgrep: HealthCheck = async () => {
  const [{ execFileSync }, { rgPath }] = await Promise.all([import('node:child_process'), import('./ripgrep.ts')]);
  return execFileSync(rgPath, ['--version'], { encoding: 'utf8' }).replace(/\n.*/s, '');
};

export const filesPack = definePack({
  name: 'files',
  commands: [readFile, listFiles, grep, writeFile, editFile],
  provides: [provide(HealthCheck, () => checkRipgrep, { name: 'search' })],
});
