import { type Context, failed, nothing, type Outcome, produced, Workspace } from 'heddle/pack';
import { MapCache } from './cache.ts';
import { Mapper } from './mapper.ts';
import { type Entry, fitting, type Report } from './report.ts';
import { excerpt, linesOf, type Source } from './source.ts';

async function importsOf(mapper: Mapper, source: Source): Promise<Entry[]> {
  return (await mapper.read(source, 'imports')).map(([text, line]) => ({ path: source.shown, line, text }));
}

async function outlineOf(mapper: Mapper, source: Source, ctx: Context): Promise<Entry[]> {
  const definitions = await mapper.read(source, 'definitions');
  const lines = await linesOf(source, ctx);
  return definitions.map((found) => ({ path: source.shown, ...found, text: excerpt(lines, found.line, found.name) }));
}

export async function describeFile(ctx: Context, find: 'imports' | 'outline', path?: string): Promise<Outcome<Report>> {
  if (!path) return failed('invalid_input', `To list a file's ${find}, give the file as "path".`);
  const workspace = await ctx.require(Workspace);
  const real = workspace.resolve(path, 'read');
  const source = { real, shown: workspace.display(real) };
  const mapper = new Mapper(ctx, await ctx.require(MapCache));
  const all = await (find === 'imports' ? importsOf : outlineOf)(mapper, source, ctx);
  if (all.length === 0) return nothing(`${source.shown} ${find === 'imports' ? 'imports' : 'defines'} nothing.`);

  const entries = fitting(ctx, find, all);
  const next = all[entries.length];
  const cut = next ? [`${entries.length} of ${all.length}. read_file shows the rest, from line ${next.line}.`] : [];
  return produced({ find, entries, notes: [...cut, ...mapper.notes], parsed: mapper.parsed });
}
