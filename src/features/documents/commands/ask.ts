import { defineCommand, failed, produced } from 'heddle/pack';
import * as z from 'zod';
import { describeUsage } from '../../../lib/run.ts';
import { queryText } from '../../../lib/search-text.ts';
import { type AskResult, renderAnswer } from '../ask/result.ts';
import { collectionFlag, hasDocuments, inCollection, nothingIndexed } from '../collections.ts';
import { pipelineName } from './search.ts';

function exitCode(result: AskResult): number {
  if ('remaining' in result && result.remaining > 0) return 1;
  const replies = 'documents' in result ? result.documents : [result];
  return replies.some((reply) => 'citations' in reply && reply.citations.some(({ supported }) => !supported)) ? 5 : 0;
}

export const ask = defineCommand({
  name: 'ask',
  description: 'Answer a question from the indexed documents, with citations that are checked.',
  permissions: ['read'],
  // The answers so far are kept, for a resume.
  permissionsFor: ({ each }) => (each ? ['write'] : []),
  surfaces: ['cli', 'mcp', 'http'],
  input: () =>
    z.strictObject({
      question: queryText.meta({ description: 'What to ask; "-" reads it from stdin', forClients: 'What to ask' }),
      path: z.string().min(1).optional().meta({ description: 'Only this file or folder', valueName: 'path' }),
      each: z.boolean().default(false).meta({
        description: 'Put the question to every document in turn. Repeat the command to resume',
        cliOnly: true,
      }),
      limit: z
        .int()
        .min(1)
        .max(200)
        .optional()
        .describe('The most passages to give the model, of documents too long to read whole (8)'),
      collection: collectionFlag,
      pipeline: pipelineName,
      model: z
        .string()
        .trim()
        .min(1)
        .optional()
        .meta({ description: 'The model that answers', valueName: 'provider/name', cliOnly: true }),
      maxCost: z
        .number()
        .positive()
        .optional()
        .meta({ description: 'With --each, stop once this much is spent', valueName: 'dollars', cliOnly: true }),
    }),
  run: (input, outer) =>
    inCollection(input.collection, outer, async (ctx) => {
      if (input.maxCost && !input.each) return failed('invalid_input', '--max-cost applies only with --each.');
      if (!(await hasDocuments(ctx))) return nothingIndexed(ctx);
      return produced(await (await import('../ask/ask.ts')).askDocuments(input, ctx));
    }),
  render: renderAnswer,
  observe: renderAnswer,
  cli: {
    positional: ['question'],
    stdin: 'question',
    piped: 'warn',
    exitCode,
    summary: ({ model, usage }) => `${model} · ${describeUsage(usage)}`,
  },
});
