import { type Context, HeddleError } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { isInside } from '../../../lib/paths.ts';
import { runRipgrep } from '../../../lib/ripgrep.ts';
import { EXTENSIONS } from './languages/index.ts';

const FLAGS = [
  '--no-messages',
  '--hidden',
  '--glob=!.git',
  // A type, unlike a glob, does not overrule .gitignore.
  ...EXTENSIONS.map((extension) => `--type-add=mapped:*${extension}`),
  '--type=mapped',
  '--files-with-matches',
  '--null',
  '--text',
  '--no-unicode',
  '--fixed-strings',
];

/** Only the ASCII in a name has the same bytes in UTF-8 and Windows-1252. */
function patternFlags(name: string): string[] {
  const [longest] = name.split(/\P{ASCII}+/u).sort((a, b) => b.length - a.length);
  if (longest === name) return ['--word-regexp', `--regexp=${name}`];
  const fitsWindows1252 = /^[\p{ASCII}\xA0-\xFFŒœŠšŸŽžƒ]+$/u.test(name);
  return [`--regexp=${fitsWindows1252 ? longest : name}`];
}

/** The real paths, in order, of the source files in a folder that may hold a name. Links are not followed. */
export async function filesMentioning(ctx: Context, folder: string, name: string): Promise<string[]> {
  const root = [ctx.place.workspace, ...ctx.place.extraDirs].find((dir) => dir && isInside(dir, folder)) ?? folder;
  const {
    output: paths,
    errors,
    code,
  } = await runRipgrep([...FLAGS, ...patternFlags(name)], { root, target: folder }, ctx);
  // With --no-messages, an unreadable file sets the code but prints nothing.
  if (code === null || (code === 2 && errors)) {
    const cause = oneLine(errors, 300) || 'it was killed';
    throw new HeddleError('search_failed', `ripgrep did not finish: ${cause}. Try again, or name one file as "path".`);
  }
  return paths.split('\0').slice(0, -1).sort();
}
