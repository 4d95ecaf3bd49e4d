import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename, relative, sep } from 'node:path';
import { rgPath } from '@vscode/ripgrep';
import { type Context, HeddleError, type Secrets, secretsFrom, Workspace } from 'heddle/pack';
import picomatch from 'picomatch';
import { head, oneLine } from '../../../lib/clip.ts';
import { GLOB_OPTIONS, isSimpleGlob, toPicomatch } from '../../../lib/glob.ts';
import { isInside } from '../../../lib/paths.ts';
import { ignoreFlags } from '../../../lib/ripgrep.ts';
import { isSecretFile } from '../../../lib/secrets/files.ts';
import { plainSpelling } from '../../../lib/spelling.ts';
import { notFound, statIfPresent } from './text-file.ts';

export { rgPath };

const EXCERPT_LENGTH = 300;
/** What may be a line of a private key, which only the lines around it can tell. */
const KEY_LINE = /[A-Za-z\d+/]{40}/;
const FORMAT = [
  '--null',
  '--line-number',
  '--with-filename',
  '--no-heading',
  '--color=never',
  '--column',
  '--max-columns=5000000',
  '--max-columns-preview',
  '--crlf',
  '--smart-case',
  '--engine=auto',
];

export interface Hit {
  readonly real: string;
  /** As it is shown. */
  readonly path: string;
  readonly line: number;
  readonly text: string;
  /** Whether its line had a byte that is not UTF-8, or a line end that ripgrep does not know. */
  readonly isGarbled: boolean;
}

export interface Search {
  /** The real path of the file or folder. */
  readonly target: string;
  /** The lines that match, in the target or else in `input`. `isBinary` says that a match had no line to show. */
  find(pattern: string, input?: string): Promise<{ hits: Hit[]; isBinary?: boolean }>;
  /** Runs ripgrep over the target, and gives its output record by record. Leaving early ends it. */
  records(args: readonly string[], separator: string, input?: string): AsyncGenerator<string>;
  /** How to show a file that ripgrep found, or undefined if it is hidden or the glob excludes it. */
  admit(realPath: string): string | undefined;
}

/** A long line is cut to the part around its first match. `column` counts bytes from 1. */
function excerpt(line: string, column: number, secrets: Secrets | undefined): string {
  const slice = (from: number, to: number) => secrets?.slice(line, from, to) ?? line.slice(from, to);
  if (line.length <= EXCERPT_LENGTH) return slice(0, line.length);
  const start = Math.max(0, Buffer.from(line).toString('utf8', 0, column - 1).length - EXCERPT_LENGTH / 3);
  const end = start + EXCERPT_LENGTH;
  return `${start > 0 ? '…' : ''}${slice(start, end).toWellFormed()}${end < line.length ? '…' : ''}`;
}

/** An accented letter may be stored as one character or as several. Escapes and classes are left as they are. */
const inEitherForm = (pattern: string) =>
  pattern.replace(/\\.|\[\^?\]?(?:\\.|\[:\w+:\]|[^\]\\])*\]|(\p{L}\p{M}*)/gu, (part, letter?: string) => {
    const forms = new Set(letter ? [letter, letter.normalize('NFC'), letter.normalize('NFD')] : []);
    return forms.size > 1 ? `(?:${[...forms].join('|')})` : part;
  });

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

export async function openSearch(
  ctx: Context,
  path: string,
  glob: string | undefined,
  maxHits = Infinity,
): Promise<Search> {
  const workspace = await ctx.require(Workspace);
  const target = workspace.resolve(path, 'read');
  const stats = statIfPresent(target);
  if (!stats) throw notFound(target, workspace.display(target));
  if (!stats.isFile() && !stats.isDirectory())
    throw new HeddleError('not_a_file', `${path} is not a file or a folder.`);

  const root =
    [ctx.place.workspace, ...ctx.place.extraDirs].find((folder) => folder && isInside(folder, target)) ?? target;
  // The caller's glob is applied here, because ripgrep lets its own --glob overrule .gitignore.
  const matches = glob ? globMatcher(glob) : () => true;

  const secrets = await secretsFrom(ctx);
  const inspected = new Set<string>();

  const search: Search = {
    target,

    async find(pattern, input) {
      const hits: Hit[] = [];
      for await (const record of search.records([...FORMAT, `--regexp=${inEitherForm(pattern)}`], '\n', input)) {
        const [, real, line, column, whole = ''] = /^([^\0]+)\0(\d+):(\d+):(.*?)\r?$/s.exec(record) ?? [];
        if (!real && record.includes('binary file matches')) return { hits, isBinary: true };
        const shown = real && (input === undefined ? search.admit(real) : real);
        if (!shown) continue;
        if (input === undefined && !inspected.has(real) && (isSecretFile(real) || KEY_LINE.test(whole))) {
          inspected.add(real);
          secrets?.inspect(real);
        }
        const [text, isGarbled] = [excerpt(whole, Number(column), secrets), /[\uFFFD\r]/.test(whole)];
        if (hits.push({ real, path: shown, line: Number(line), text, isGarbled }) === maxHits) break;
      }
      return { hits };
    },

    admit(realPath) {
      if (workspace.isHidden(realPath)) return undefined;
      const shown = workspace.display(realPath);
      return !glob || matches([shown, relative(target, realPath).replaceAll(sep, '/')]) ? shown : undefined;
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
        // With --no-messages, an unreadable file sets the code but prints nothing.
        if (code === 2 && errors) {
          const problem = oneLine(
            /^error: (.*)/m.exec(errors)?.[1] ?? errors.replace(/^rg: /, '').split('\n')[0] ?? '',
            300,
          );
          const advice =
            'The pattern is a regular expression for one line: put a backslash before ( [ { * + ? to match them.';
          throw new HeddleError('invalid_input', `Bad pattern: ${problem}. ${advice}`);
        }
      } finally {
        child.kill();
      }
    },
  };
  return search;
}
