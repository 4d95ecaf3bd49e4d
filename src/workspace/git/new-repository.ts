// Judges a git directory that a command has made in the workspace.

import { existsSync, rmSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { type Context, findProgram } from '../../kernel/index.ts';
import { entriesOf, lstatIfPresent, tryRead, walk } from '../../lib/file-system.ts';
import { HostGit } from '../../lib/git.ts';
import { settingsInFile } from '../sandbox/toolchains/git-settings.ts';
import { Repository } from './repository.ts';

/** What `git init` and `git clone` write, and the user's name. */
const INERT_SETTING =
  /^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf)|extensions\.objectformat|user\.(name|email)|remote\..+\.(url|fetch|tagopt|mirror)|branch\..+\.(remote|merge))$/;

const INERT_FILE =
  /^(HEAD|(ORIG|FETCH)_HEAD|AUTO_MERGE|COMMIT_EDITMSG|config|description|index|packed-refs|shallow|info\/exclude|hooks\/[\w-]+\.sample|logs\/.+|refs\/(stash|(heads|tags|remotes)\/.+)|objects\/([\da-f]{2}\/[\da-f]+|pack\/pack-[\da-f]+\.(pack|idx|rev)))$/;

function isInertConfig(file: string, ctx: Context): boolean {
  const program = findProgram('git', ctx);
  const settings =
    program && lstatIfPresent(file)?.isFile() && settingsInFile(new HostGit(program, '/', ctx.env), file);
  // "NAME::" in an address runs a helper.
  return !!settings && settings.every(({ key, value }) => INERT_SETTING.test(key) && !value.includes('::'));
}

/** Whether a new `.git` holds only history, and so can stay. Its index is made anew. No command may be running. */
export function adoptRepository(path: string, ctx: Context): boolean {
  let isPlain = lstatIfPresent(path)?.isDirectory() ?? false;
  walk(path, (inner, entry) => {
    const name = relative(path, inner);
    // Git takes even an empty folder for a rebase that is under way.
    const isInert = entry.isDirectory()
      ? /^(branches|hooks|info|(logs|objects|refs)(\/.+)?)$/.test(name)
      : entry.isFile() && lstatIfPresent(inner)?.nlink === 1 && INERT_FILE.test(name);
    isPlain &&= isInert;
    return isPlain;
  });
  if (!isPlain || !isInertConfig(join(path, 'config'), ctx)) return false;
  const repository = Repository.open(dirname(path), ctx);
  if (repository?.own !== path) return false;
  const check = ({ git }: Repository) => {
    const { bytes, text } = git.run(['ls-files', '--stage', '-z']);
    if (/(^|\0)160000 /.test(text) || git.ask('for-each-ref', 'refs/replace')) return false;
    rmSync(join(path, 'index'), { force: true });
    git.run(['update-index', '-z', '--index-info'], { input: bytes });
    git.run(['fsck', '--strict', '--no-dangling']);
    repository.refreshIndex(ctx.home);
    return true;
  };
  return tryRead(() => check(repository)) ?? false;
}

/** If git would take a folder for a repository's own, whatever its name: the parts that could make git run a program. */
export function armedPartsOf(folder: string, ctx: Context): string[] {
  const has = (name: string) => existsSync(join(folder, name));
  if (!lstatIfPresent(join(folder, 'HEAD')) || !(has('commondir') || (has('objects') && has('refs')))) return [];
  const isArmed = {
    commondir: () => true,
    config: (path: string) => !isInertConfig(path, ctx),
    hooks: (path: string) => entriesOf(path).some(({ name }) => !name.endsWith('.sample')),
  };
  return Object.entries(isArmed).flatMap(([name, test]) =>
    has(name) && test(join(folder, name)) ? join(folder, name) : [],
  );
}
