import { defineCommand, failed, produced } from 'heddle/pack';
import * as z from 'zod';
import { formatCost, formatCount, plural } from '../../../lib/format.ts';
import { collectionFlag, collectionOf, inCollection } from '../collections.ts';
import type { IndexReport } from '../indexing/index-paths.ts';

const MAX_LISTED = 20;

/** With these, the person has chosen to do without an embedder. */
const BY_CHOICE = ['no_embedder', 'not_downloaded', 'consent_refused'];

function renderFigures({ figures, undescribed }: IndexReport): string | undefined {
  if (undescribed)
    return `${plural(undescribed, 'figure')} can be found by ${undescribed > 1 ? 'their' : 'its'} labels only. "heddle index --describe" has a model describe figures, and states the cost first.`;
  if (!figures) return undefined;
  const { described, remaining, costUsd, stopped } = figures;
  if (described + remaining === 0) return 'There is no new figure to describe.';
  const rest = remaining > 0 && `Run this again for the other ${formatCount(remaining)}.`;
  return [`Described ${plural(described, 'figure')}${costUsd ? ` for ${formatCost(costUsd)}` : ''}.`, stopped, rest]
    .filter(Boolean)
    .join(' ');
}

function render(report: IndexReport): string {
  const { collection, kept, problems, passages, embedded, embedder, embeddingFault } = report;
  const counts = (['added', 'updated', 'unchanged', 'removed'] as const)
    .filter((kind) => report[kind] > 0)
    .map((kind) => `${formatCount(report[kind])} ${kind}`);
  if (report.skipped > 0) counts.push(`${formatCount(report.skipped)} skipped as not text`);
  if (problems.length > 0) counts.push(`${formatCount(problems.length)} with a problem`);
  const vectors =
    embedded === 0
      ? 'searchable by keyword only'
      : `${embedded === passages ? 'all' : formatCount(embedded)} embedded with ${embedder}`;
  return [
    counts.length > 0
      ? `Files: ${counts.join(', ')}.`
      : !kept && 'No files were found. Ignored and hidden ones are left out.',
    ...problems.slice(0, MAX_LISTED).map(({ source, reason }) => `  ${source}: ${reason}`),
    problems.length > MAX_LISTED && `  "heddle sources list --problems" shows all ${formatCount(problems.length)}.`,
    kept && `Kept ${plural(kept, 'file')} that this workspace does not have. To drop them, add --prune.`,
    `The ${collection ? `collection ${collection}` : 'index'} has ${plural(passages, 'passage')}${passages > 0 ? `, ${vectors}` : ''}.`,
    embeddingFault?.reason,
    renderFigures(report),
  ]
    .filter(Boolean)
    .join('\n');
}

export const indexDocuments = defineCommand({
  name: 'index',
  description: 'Index files and folders for search. Only what has changed is read again.',
  permissions: ['write'],
  // Both take from a collection what other people put there.
  async permissionsFor({ collection, prune, reembed }, ctx) {
    if (!(prune || reembed) || !(collection ?? (await collectionOf(ctx)))) return [];
    return prune ? ['destroy'] : ['overwrite'];
  },
  input: () =>
    z.strictObject({
      paths: z.array(z.string().min(1)).default([]).describe('By default those indexed before, or else the workspace'),
      password: z
        .string()
        .overwrite((text) => text.replace(/\r?\n$/, ''))
        .min(1)
        .optional()
        .describe('Tried on encrypted PDFs, and not stored; "-" reads it from stdin'),
      embed: z.boolean().default(true).describe('Index keywords only, for now'),
      reembed: z.boolean().default(false).describe('Replace every vector, with the embedder that is configured now'),
      force: z.boolean().default(false).describe('Read every file again, changed or not'),
      describe: z
        .boolean()
        .optional()
        .describe('Have a model describe figures, so that they can be searched. It states the cost and asks'),
      maxCost: z
        .number()
        .positive()
        .optional()
        .meta({ description: 'With --describe, stop once this much is spent', valueName: 'dollars' }),
      collection: collectionFlag,
      prune: z.boolean().default(false).describe('Drop the files of a collection that this workspace does not have'),
    }),
  run: (input, outer) =>
    inCollection(input.collection, outer, async (ctx) =>
      input.maxCost && !input.describe
        ? failed('invalid_input', '--max-cost applies only with --describe.')
        : produced(await (await import('../indexing/index-paths.ts')).indexPaths(input, ctx)),
    ),
  render,
  cli: {
    positional: ['paths'],
    stdin: 'password',
    exitCode: ({ embeddingFault, figures }) =>
      figures?.remaining || (embeddingFault && !BY_CHOICE.includes(embeddingFault.code)) ? 1 : 0,
  },
});
