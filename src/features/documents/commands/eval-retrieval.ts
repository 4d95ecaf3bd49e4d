import { defineCommand, produced } from 'heddle/pack';
import * as z from 'zod';
import { columns, plural } from '../../../lib/format.ts';

const signed = (value: number) => `${value < 0 ? '' : '+'}${value.toFixed(3)}`;

export const evalRetrieval = defineCommand({
  name: 'eval retrieval',
  description: "Score retrieval pipelines on a collection in BEIR's layout, against the default one.",
  permissions: ['write'],
  input: () =>
    z.strictObject({
      dir: z.string().min(1).describe('A folder with corpus.jsonl, queries.jsonl and qrels/'),
      pipeline: z
        .array(z.string())
        .default([])
        .meta({ description: 'One to compare; by default keyword and vector', valueName: 'name' }),
      split: z
        .string()
        .regex(/^[\w-]+$/, 'expected a name such as test')
        .default('test')
        .meta({ description: 'The file in qrels/', valueName: 'name' }),
    }),
  run: async (input, ctx) => produced(await (await import('../eval/retrieval.ts')).evaluateRetrieval(input, ctx)),
  render({ documents, queries, split, embedder, results }) {
    const rows = results.map(({ pipeline, ndcg10, recall10, recall100, medianMs, againstDefault: against }) => [
      pipeline,
      ...[ndcg10, recall10, recall100].map((score) => score.toFixed(3)),
      `${medianMs.toFixed(1)} ms`,
      against ? `${signed(against.difference)} (${against.interval.map(signed).join(' to ')})` : 'the default',
    ]);
    const heading = `${plural(documents, 'document')}, ${plural(queries, `${split} query`, `${split} queries`)}${embedder ? `, ${embedder}` : ''}`;
    return `${heading}\n\n${columns([['PIPELINE', 'NDCG@10', 'RECALL@10', 'RECALL@100', 'MEDIAN', 'NDCG@10 AGAINST THE DEFAULT (95%)'], ...rows])}`;
  },
  cli: { positional: ['dir'] },
});
