import { type Context, failed, nothing, type Outcome, produced, Workspace } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { plural } from '../../../lib/format.ts';
import { MapCache } from './cache.ts';
import { filesMentioning } from './candidates.ts';
import { LANGUAGE_NAMES } from './languages/index.ts';
import { Mapper } from './mapper.ts';
import { type Entry, fitting, type Report } from './report.ts';
import { excerpt, linesOf, type Source, statOf, Unmappable } from './source.ts';

const MAX_SHOWN = 200;
const IDENTIFIER = /^(r?#)?[\p{ID_Continue}$]+$/u;

type Find = 'definitions' | 'uses';
type Place = Omit<Entry, 'path' | 'text'>;

async function placesIn(mapper: Mapper, source: Source, find: Find, name: string, owner?: string): Promise<Place[]> {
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
  const real = workspace.resolve(path, 'read');
  const target = { real, shown: workspace.display(real) };
  const isFolder = statOf(target).isDirectory();
  const mapper = new Mapper(ctx, await ctx.require(MapCache));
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
      const lines = places.length > 0 ? await linesOf(source, ctx) : [];
      found.push(...places.map((place) => ({ path: source.shown, ...place, text: excerpt(lines, place.line, name) })));
    } catch (error) {
      if (!(isFolder && error instanceof Unmappable)) throw error;
      if (error.code !== 'not_found') skipped.push(error.message);
    }
  }

  const notes = [...skippedNote(skipped), ...mapper.notes];
  if (found.length === 0) {
    const where = path === '.' ? 'the workspace' : target.shown;
    const advice =
      owner && find === 'definitions'
        ? `Try ${name} alone.`
        : `Names match exactly, in ${LANGUAGE_NAMES}; grep searches all text.`;
    return nothing([`No ${find} of ${given} in ${where}.`, advice, ...notes].join(' '));
  }
  if (owner && find === 'uses') notes.push(`These are the uses of every ${name}, whatever it belongs to.`);
  const entries = fitting(ctx, find, found.slice(0, MAX_SHOWN));
  if (entries.length < found.length) {
    notes.unshift(
      `The first ${entries.length}; the name is in ${plural(files.length, 'file')}. Narrow the search with path.`,
    );
  }
  return produced({ find, entries, notes, parsed: mapper.parsed });
}
