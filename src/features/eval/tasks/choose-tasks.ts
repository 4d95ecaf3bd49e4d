import { existsSync, readdirSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { type Context, HeddleError } from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { indent, plural } from '../../../lib/format.ts';
import { realFolder } from '../../../lib/paths.ts';
import { suggest } from '../../../lib/suggest.ts';
import { type EvalInput, LEVELS } from './options.ts';
import { isFolder, MANIFEST, readTask, type Task } from './read-task.ts';

const MAX_LISTED = 20;

const invalid = (message: string) => new HeddleError('invalid_input', message);

function foldersIn(dir: string): string[] {
  if (existsSync(join(dir, MANIFEST))) return [dir];
  const names = readdirSync(dir).filter((name) => !/^[._]/.test(name));
  const folders = names.sort().map((name) => join(dir, name));
  if (folders.some((folder) => existsSync(join(folder, MANIFEST)))) return folders.filter(isFolder);
  throw invalid(`${dir} holds no task. A task is a folder with ${MANIFEST}, files/, checker/ and solution/.`);
}

async function readAll(folders: readonly string[]): Promise<Task[]> {
  const problems: string[] = [];
  const tasks: Task[] = [];
  for (const folder of folders) {
    try {
      tasks.push(await readTask(folder));
    } catch (error) {
      problems.push(`${basename(folder)}: ${messageOf(error)}`);
    }
  }
  if (problems.length === 0) return tasks;
  const listed = indent(problems.slice(0, MAX_LISTED).join('\n'));
  throw invalid(`${plural(problems.length, 'task')} cannot be used, so nothing was run.\n${listed}`);
}

/** The tasks that the input chooses, by level and then by name. */
export async function chooseTasks({ dir, task: named, level: levels }: EvalInput, ctx: Context): Promise<Task[]> {
  const folders = foldersIn(realFolder(resolve(ctx.cwd, dir)));
  const names = folders.map((folder) => basename(folder));
  const unknown = named.find((name) => !names.includes(name));
  if (unknown !== undefined) throw invalid(`There is no task "${unknown}" in ${dir}. ${suggest(unknown, names)}`);

  const tasks = (await readAll(folders.filter((folder) => named.length === 0 || named.includes(basename(folder)))))
    .filter(({ level }) => levels.length === 0 || levels.includes(level))
    .sort((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level));
  if (tasks.length === 0) throw invalid(`None of these tasks is ${levels.join(' or ')}. Choose another --level.`);
  return tasks;
}
