import { defineCommand, produced } from 'heddle/pack';
import * as z from 'zod';
import { formatCount, plural } from '../../../lib/format.ts';
import { collectionFlag, collectionOf, inCollection } from '../collections.ts';
import type { IndexReport } from '../indexing/index-paths.ts';

const MAX_LISTED = 20;

/** With these, the person has chosen to do without an embedder. */
const BY_CHOICE = ['no_embedder', 'not_downloaded', 'consent_refused'];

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
      collection: collectionFlag,
      prune: z.boolean().default(false).describe('Drop the files of a collection that this workspace does not have'),
    }),
  run: (input, outer) =>
    inCollection(input.collection, outer, async (ctx) =>
      produced(await (await import('../indexing/index-paths.ts')).indexPaths(input, ctx)),
    ),
  render,
  cli: {
    positional: ['paths'],
    stdin: 'password',
    exitCode: ({ embeddingFault }) => (embeddingFault && !BY_CHOICE.includes(embeddingFault.code) ? 1 : 0),
  },
});
