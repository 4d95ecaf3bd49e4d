import { defineCommand, nothing, produced } from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../../lib/clip.ts';
import { columns, formatCount, plural } from '../../../lib/format.ts';
import { collectionFlag, inCollection, nothingIndexed, unknownCollection } from '../collections.ts';

export const sourcesList = defineCommand({
  name: 'sources list',
  description: 'List the files in the index, with any that could not be read.',
  permissions: ['read'],
  input: () =>
    z.strictObject({
      path: z.string().min(1).optional().describe('Only this file or folder'),
      problems: z.boolean().default(false).describe('Only files that are unreadable, changed or deleted'),
      collection: collectionFlag,
    }),
  run: ({ path, problems, collection }, outer) =>
    inCollection(collection, outer, async (ctx) => {
      const unknown = await unknownCollection(ctx);
      if (unknown) return unknown;
      const all = await (await import('../sources.ts')).listSources(path, ctx);
      const sources = all.filter(({ problem, stale }) => !problems || problem || stale);
      if (sources.length > 0) return produced({ sources });
      if (all.length > 0) return nothing('No indexed file has a problem.');
      return path ? nothing(`No document is indexed at ${path}.`) : nothingIndexed(ctx);
    }),
  render: ({ sources }) =>
    columns([
      ['SOURCE', 'PASSAGES', 'NOTE'],
      ...sources.map(({ source, passages, problem, stale }) => [
        source,
        formatCount(passages),
        stale && stale !== 'reader updated'
          ? `It has been ${stale} since it was indexed.`
          : (problem?.reason ?? (stale ? 'An older reader read it. "heddle index" reads it again.' : '')),
      ]),
    ]),
  cli: { positional: ['path'] },
});

export const sourcesCollections = defineCommand({
  name: 'sources collections',
  description: 'List the named collections in the store.',
  permissions: ['read'],
  input: () => z.strictObject({}),
  async run(_input, ctx) {
    const collections = await (await import('../sources.ts')).listCollections(ctx);
    return collections.length > 0
      ? produced({ collections })
      : nothing('This store has no named collection. Make one with: heddle index PATH --collection NAME');
  },
  render: ({ collections }) =>
    columns([
      ['COLLECTION', 'PASSAGES', 'EMBEDDER', 'PATHS'],
      ...collections.map(({ name, passages, embedder, paths }) => [
        name,
        formatCount(passages),
        embedder ?? 'none',
        oneLine(paths.join(', '), 60),
      ]),
    ]),
});

export const sourcesRemove = defineCommand({
  name: 'sources remove',
  description: 'Remove files or folders from the index. The files themselves stay.',
  permissions: ['destroy'],
  input: () =>
    z.strictObject({
      paths: z.array(z.string().min(1)).min(1, 'name a file or a folder').describe('What to remove'),
      collection: collectionFlag,
    }),
  run: ({ paths, collection }, outer) =>
    inCollection(collection, outer, async (ctx) => {
      const unknown = await unknownCollection(ctx);
      return unknown ?? produced(await (await import('../sources.ts')).removeSources(paths, ctx));
    }),
  render: ({ removed, stillUnder }) =>
    `Removed ${plural(removed, 'file')} from the index.${
      stillUnder.length > 0
        ? ` The next "heddle index" of ${stillUnder.join(' or ')} adds them again, unless a .gitignore or .ignore file there lists them.`
        : ''
    }`,
  cli: { positional: ['paths'] },
});
