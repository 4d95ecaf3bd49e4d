import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename, relative, sep } from 'node:path';
import { rgPath } from '@vscode/ripgrep';
import { type Context, HeddleError, Workspace } from 'heddle/pack';
import picomatch from 'picomatch';
import { head, oneLine } from '../../../lib/clip.ts';
import { GLOB_OPTIONS, isSimpleGlob, toPicomatch } from '../../../lib/glob.ts';
import { ignoreFlags } from '../../../lib/ripgrep.ts';
import { plainSpelling } from '../../../lib/spelling.ts';
import { locate, rootOf } from '../tool.ts';
import { statOf } from './text-file.ts';

export const ripgrepVersion = (): string =>
  execFileSync(rgPath, ['--version'], { encoding: 'utf8' }).replace(/\n.*/s, '');

/** The files under a path, less those that are ignored, hidden or outside a glob. */
export interface Search {
  /** The real path of the file or folder. */
  readonly target: string;
  /** Runs ripgrep over the target, and gives its output record by record. Leaving early ends it. */
  records(args: readonly string[], separator: string, input?: string): AsyncGenerator<string>;
  /** How to show a file that ripgrep found, or undefined if it is hidden or the glob excludes it. */
  admit(realPath: string): string | undefined;
}

/** A glob with no slash is matched against the name alone, as in `.gitignore`. */
function globMatcher(glob: string): (paths: readonly string[]) => boolean {
  if (glob.startsWith('!')) {
    const matches = globMatcher(glob.slice(1));
    return (paths) => !matches(paths);
  }
  if (!isSimpleGlob(glob))
    throw new HeddleError(
      'invalid_input',
      'That glob is too complex. Use up to three "*" in a name, and 11 wildcards and 500 characters in all.',
    );
  const matches = picomatch(toPicomatch(plainSpelling(glob)), GLOB_OPTIONS);
  return (paths) => paths.some((path) => matches(plainSpelling(glob.includes('/') ? path : basename(path))));
}

export async function openSearch(ctx: Context, path: string, glob: string | undefined): Promise<Search> {
  const workspace = await ctx.require(Workspace);
  const { real: target, shown } = await locate(ctx, path, 'read');
  const stats = statOf({ real: target, shown });
  if (!stats.isFile() && !stats.isDirectory())
    throw new HeddleError('not_a_file', `${path} is not a file or a folder.`);
  const root = rootOf(ctx, target);
  // The caller's glob is applied here, because ripgrep lets its own --glob overrule .gitignore.
  const matches = glob ? globMatcher(glob) : () => true;

  return {
    target,

    admit(realPath) {
      if (workspace.isHidden(realPath)) return undefined;
      const found = workspace.display(realPath);
      return !glob || matches([found, realPath, relative(target, realPath).replaceAll(sep, '/')]) ? found : undefined;
    },

    async *records(args, separator, input) {
      const common = ['--no-config', '--no-messages', '--hidden', '--glob=!.git', ...ignoreFlags(root, target)];
      const source = input === undefined ? ['--', target] : ['--text', '--', '-'];
      const child = spawn(rgPath, [...common, ...args, ...source], { cwd: root, signal: ctx.signal });
      // It stops reading if the pattern is bad, or the caller leaves early.
      child.stdin.on('error', () => {}).end(input);
      const closed = once(child, 'close');
      closed.catch(() => {}); // Awaited below, unless the caller leaves early.
      let errors = '';
      child.stderr.setEncoding('utf8').on('data', (text: string) => {
        errors = head(errors + text, 2000);
      });
      try {
        let rest = '';
        for await (const chunk of child.stdout.setEncoding('utf8')) {
          const records = (rest + chunk).split(separator);
          rest = records.pop() ?? '';
          yield* records;
        }
        const [code] = await closed;
        if (code === null) throw new HeddleError('search_failed', 'ripgrep was killed before it finished. Try again.');
        // With --no-messages, an unreadable file sets the code but prints nothing.
        if (code === 2 && errors) {
          const [, cause = ''] = /^error: (.*)/m.exec(errors) ?? /^(?:rg: )?(.*)/.exec(errors) ?? [];
          const advice =
            'The pattern is a regular expression for one line: put a backslash before ( [ { * + ? to match them.';
          throw new HeddleError('invalid_input', `Bad pattern: ${oneLine(cause, 300)}. ${advice}`);
        }
      } finally {
        child.kill();
      }
    },
  };
}
