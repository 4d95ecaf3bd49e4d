// Named collections: which one is in use, and the catalogue of those that there are.
import { type Context, failed, Index, nothing, type Outcome } from 'heddle/pack';
import { collectionName } from '../../lib/search-text.ts';
import { suggest } from '../../lib/suggest.ts';
import { searchSettings } from './settings.ts';

/** Has a source for each named collection, since an `Index` cannot list what it holds. */
export const CATALOGUE = 'collections';

export const NAMED = 'collection ';
export const OF_WORKSPACE = 'documents ';

export const collectionOf = async (ctx: Context): Promise<string | undefined> =>
  (await ctx.settings(searchSettings)).collection;

/** The name in the `Index` of a named collection, or else of the workspace's own documents. */
export function indexName(collection: string | undefined, { place }: Context): string | undefined {
  if (collection) return NAMED + collection;
  return place.workspace === null ? undefined : OF_WORKSPACE + place.workspace;
}

export async function hasDocuments(ctx: Context): Promise<boolean> {
  const name = indexName(await collectionOf(ctx), ctx);
  return name !== undefined && (await ctx.require(Index)).has(name);
}

export const collectionFlag = collectionName
  .optional()
  .meta({ description: "A named collection, in place of this workspace's index", valueName: 'name', cliOnly: true });

/** Does a command's work with its `--collection` as the setting. */
export async function inCollection<T>(
  collection: string | undefined,
  outer: Context,
  work: (ctx: Context) => Promise<T>,
): Promise<T> {
  if (collection === undefined) return work(outer);
  await using ctx = outer.scope({ settings: [{ values: { search: { collection } }, origin: () => '--collection' }] });
  return await work(ctx);
}

export async function collectionNames(ctx: Context): Promise<string[]> {
  const index = await ctx.require(Index);
  return (await index.has(CATALOGUE)) ? (await (await index.open(CATALOGUE)).sources()).map(({ name }) => name) : [];
}

export async function enterInCatalogue(name: string, ctx: Context): Promise<void> {
  if ((await collectionNames(ctx)).includes(name)) return;
  const catalogue = await (await ctx.require(Index)).open(CATALOGUE);
  await catalogue.put([{ name, facts: null, chunks: [{ text: name, context: '', where: null, terms: [] }] }]);
}

/** The failure for a collection that nobody has made. A client of a server is not told of the others. */
export async function unknownCollection(ctx: Context): Promise<Outcome<never> | undefined> {
  const name = await collectionOf(ctx);
  if (name === undefined) return undefined;
  const names = await collectionNames(ctx);
  if (names.includes(name)) return undefined;
  const others = ctx.caller === 'cli' && names.length > 0 ? `${suggest(name, names)} ` : '';
  const advice = `To make it: heddle index PATH --collection ${name}`;
  return failed('invalid_input', `There is no collection "${name}" in this store. ${others}${advice}`);
}

export async function nothingIndexed(ctx: Context): Promise<Outcome<never>> {
  const name = await collectionOf(ctx);
  if (name) {
    const advice = `Add some with: heddle index PATH --collection ${name}`;
    return (await unknownCollection(ctx)) ?? nothing(`The collection ${name} has no readable document. ${advice}`);
  }
  const names = ctx.caller === 'cli' ? await collectionNames(ctx) : [];
  const others = names.length > 0 ? `\nOr pass --collection with one of: ${names.join(', ')}` : '';
  const { workspace } = ctx.place;
  return nothing(
    workspace === null
      ? `There is no workspace, and so no index. Name one with --workspace.${others}`
      : `No readable document is indexed for ${workspace}. Add some with: heddle index PATH${others}`,
  );
}
