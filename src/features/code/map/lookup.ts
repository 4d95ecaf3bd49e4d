import { statSync } from 'node:fs';
import {
  type Context,
  failed,
  HeddleError,
  nothing,
  type Outcome,
  produced,
  secretsFrom,
  Workspace,
} from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { plural } from '../../../lib/format.ts';
import { runRipgrep } from '../../../lib/ripgrep.ts';
import { LANGUAGE_NAMES, LANGUAGES } from '../syntax/languages.ts';
import { locate, rootOf, type WorkspaceFile } from '../tool.ts';
import { Mapper, textOf, Unmappable, withSource } from './mapper.ts';
import { type Entry, fittingEntries, type Report } from './report.ts';

// Answers code_map's questions: what one file imports or defines, and where a name is defined or used.

const EXCERPT_LENGTH = 200;

type Place = Omit<Entry, 'path' | 'text'>;

/** Places in a file, each with its line. A long one is cut to the part around the name. */
async function quoted(places: readonly Place[], source: WorkspaceFile, ctx: Context, name = ''): Promise<Entry[]> {
  if (places.length === 0) return [];
  const whole = await textOf(source);
  const lines = ((await secretsFrom(ctx))?.hide(whole) ?? whole).split('\n');
  return places.map((place) => {
    const line = lines[place.line - 1]?.trim() ?? '';
    const start = line.length > EXCERPT_LENGTH ? line.indexOf(place.name ?? name) - EXCERPT_LENGTH / 2 : 0;
    const text = oneLine(start > 0 ? `…${line.slice(start).toWellFormed()}` : line, EXCERPT_LENGTH);
    return { path: source.shown, ...place, text };
  });
}

export async function describeFile(ctx: Context, find: 'imports' | 'outline', path?: string): Promise<Outcome<Report>> {
  if (!path) return failed('invalid_input', `To list a file's ${find}, give the file as "path".`);
  const source = await locate(ctx, path, 'read');
  const mapper = new Mapper(ctx);
  const all =
    find === 'imports'
      ? (await mapper.read(source, 'imports')).map(([text, line]) => ({ path: source.shown, line, text }))
      : await quoted(await mapper.read(source, 'definitions'), source, ctx);
  if (all.length === 0) return nothing(`${source.shown} ${find === 'imports' ? 'imports' : 'defines'} nothing.`);

  const entries = fittingEntries(ctx, find, all);
  const next = all[entries.length];
  const cut = next ? [`${entries.length} of ${all.length}. read_file shows the rest, from line ${next.line}.`] : [];
  return produced({ find, entries, notes: [...cut, ...(await mapper.notes())], parsed: mapper.parsed });
}

const RIPGREP_FLAGS = [
  '--no-messages',
  '--hidden',
  '--glob=!.git',
  // A type, unlike a glob, does not overrule .gitignore.
  ...LANGUAGES.flatMap(({ extensions }) => extensions).map((extension) => `--type-add=mapped:*${extension}`),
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
async function filesMentioning(ctx: Context, folder: string, name: string): Promise<string[]> {
  const flags = [...RIPGREP_FLAGS, ...patternFlags(name)];
  const { output, errors, code } = await runRipgrep(flags, { root: rootOf(ctx, folder), target: folder }, ctx);
  // With --no-messages, an unreadable file sets the code but prints nothing.
  if (code === null || (code === 2 && errors)) {
    const cause = oneLine(errors, 300) || 'it was killed';
    throw new HeddleError('search_failed', `ripgrep did not finish: ${cause}. Try again, or name one file as "path".`);
  }
  return output.split('\0').slice(0, -1).sort();
}

const MAX_SHOWN = 200;
const IDENTIFIER = /^(r?#)?[\p{ID_Continue}$]+$/u;

type Find = 'definitions' | 'uses';

async function placesIn(
  mapper: Mapper,
  source: WorkspaceFile,
  find: Find,
  name: string,
  owner?: string,
): Promise<Place[]> {
  if (find === 'uses') {
    const [, ...lines] = (await mapper.read(source, find, name)).find(([used]) => used === name) ?? [name];
    return lines.map((line) => ({ line }));
  }
  // An `impl` block belongs in an outline, but its type is defined elsewhere.
  return (await mapper.read(source, find, name)).filter(
    (found) => found.name === name && found.kind !== 'impl' && (!owner || found.owner === owner),
  );
}

function skippedNote([first, ...others]: readonly string[]): string[] {
  if (!first) return [];
  return [`Skipped ${plural(others.length + 1, 'file')}${others.length ? ', such as' : ''}: ${oneLine(first, 200)}`];
}

export async function findName(ctx: Context, find: Find, given = '', path: string): Promise<Outcome<Report>> {
  const [name = '', owner] = given.trim().split(/\.|::/).reverse();
  if (!IDENTIFIER.test(name)) {
    const advice = 'such as parse or Reader.parse. Use grep for a pattern or a phrase';
    return failed('invalid_input', `To find ${find}, give one identifier as "name", ${advice}.`);
  }
  const workspace = await ctx.require(Workspace);
  const target = await locate(ctx, path, 'read');
  const { real } = target;
  const isFolder = withSource(target, (folder) => statSync(folder).isDirectory());
  const mapper = new Mapper(ctx);
  const files = isFolder
    ? (await filesMentioning(ctx, real, name)).filter((file) => !workspace.isHidden(file))
    : [real];

  const found: Entry[] = [];
  const skipped: string[] = [];
  for (const file of files) {
    if (found.length > MAX_SHOWN) break;
    const source = {
      real: file,
      // Most candidates are never shown, and working out thousands of relative paths is slow.
      get shown() {
        return workspace.display(file);
      },
    };
    try {
      const places = (await placesIn(mapper, source, find, name, owner)).slice(0, MAX_SHOWN + 1);
      found.push(...(await quoted(places, source, ctx, name)));
    } catch (error) {
      if (!(isFolder && error instanceof Unmappable)) throw error;
      if (error.code !== 'not_found') skipped.push(error.message);
    }
  }

  const notes = [...skippedNote(skipped), ...(await mapper.notes())];
  if (found.length === 0) {
    const where = path === '.' ? 'the workspace' : target.shown;
    const advice =
      owner && find === 'definitions'
        ? `Try ${name} alone.`
        : `Names match exactly, in ${LANGUAGE_NAMES}; grep searches all text.`;
    return nothing([`No ${find} of ${given} in ${where}.`, advice, ...notes].join(' '));
  }
  if (owner && find === 'uses') notes.push(`These are the uses of every ${name}, whatever it belongs to.`);
  const entries = fittingEntries(ctx, find, found.slice(0, MAX_SHOWN));
  if (entries.length < found.length) {
    notes.unshift(
      `The first ${entries.length}; the name is in ${plural(files.length, 'file')}. Narrow the search with path.`,
    );
  }
  return produced({ find, entries, notes, parsed: mapper.parsed });
}
