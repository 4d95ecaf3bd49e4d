import { defineCommand, produced, warning } from 'heddle/pack';
import * as z from 'zod';
import { NUMBERS_ARE_CHECKED } from '../../../lib/citing.ts';
import { figuresIn, HOW_TO_LOOK } from '../../../lib/figures.ts';
import { columns, indent } from '../../../lib/format.ts';
import { queryText } from '../../../lib/search-text.ts';
import { describeSource, showPassage } from '../cite/format.ts';
import { collectionFlag, hasDocuments, inCollection, nothingIndexed } from '../collections.ts';
import type { Hit, SearchResult } from '../search/search-documents.ts';

/** A pipeline may download a model or spend money, so it is a person's choice. */
export const pipelineName = z
  .string()
  .optional()
  .meta({ description: 'keyword, vector, hybrid, rerank, or one of your own', valueName: 'name', cliOnly: true });

function renderHit(hit: Hit, index: number): string {
  const ranks = Object.entries(hit.stages ?? {}).map(([name, { rank, score }]) => `${name} #${rank} ${score}`);
  return `${index + 1}. ${describeSource(hit)}\n${indent([hit.snippet, ranks.join(' · ')].join('\n').trim(), '   ')}`;
}

function render({ hits, pipeline, stages }: SearchResult): string {
  const rows = stages?.map(({ name, ms, ranked }) => [
    name,
    `${ms} ms`,
    ranked === null ? 'no change' : `${ranked} ranked`,
  ]);
  return [
    ...(hits.length > 0 ? hits.map(renderHit) : ['Nothing matches.']),
    rows && `Pipeline ${pipeline}\n${indent(columns(rows))}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function observe({ hits, notes, citable }: SearchResult): string {
  const [first] = hits;
  const ending = first
    ? citable && `To cite a passage, write [P${first.id}: "its exact words"] after the claim. ${NUMBERS_ARE_CHECKED}`
    : 'Nothing matches. Try other words.';
  const look = citable && hits.some(({ text }) => figuresIn(text).length > 0) && HOW_TO_LOOK;
  return [...hits.map(showPassage), ...notes, look, ending].filter(Boolean).join('\n\n');
}

export const search = defineCommand({
  name: 'search',
  description: "Search the user's indexed documents by keyword and meaning.",
  permissions: ['read'],
  surfaces: ['cli', 'model', 'mcp', 'http'],
  available: hasDocuments,
  input: () =>
    z.strictObject({
      query: queryText.describe('Words, or a question'),
      limit: z.int().min(1).max(1000).optional().describe('Most passages to give'),
      path: z.string().min(1).optional().meta({ description: 'Only this file or folder', valueName: 'path' }),
      collection: collectionFlag,
      pipeline: pipelineName,
      explain: z.boolean().optional().meta({ description: "Show each stage's scores and time", model: false }),
      exact: z
        .boolean()
        .optional()
        .meta({ description: 'Compare every vector, in place of a shortlist', model: false }),
    }),
  paths: ({ path }) => [path ?? '.'],
  run: (input, outer) =>
    inCollection(input.collection, outer, async (ctx) => {
      if (!(await hasDocuments(ctx))) return nothingIndexed(ctx);
      const result = await (await import('../search/search-documents.ts')).searchDocuments(input, ctx);
      if (ctx.caller !== 'model') for (const note of result.notes) ctx.emit(warning(note));
      return produced(result);
    }),
  render,
  observe,
  cli: { positional: ['query'] },
});
