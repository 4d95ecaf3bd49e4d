import { defineCommand, produced } from 'heddle/pack';
import * as z from 'zod';
import { columns, formatCount } from '../../../lib/format.ts';
import type { Score } from './evaluate.ts';

const row = (name: string, { questions, any, all, meanChars }: Score) => [
  name,
  formatCount(questions),
  ...[any, all].map((share) => `${(share * 100).toFixed(1)}%`),
  formatCount(Math.round(meanChars)),
];

export const evalMemory = defineCommand({
  name: 'eval memory',
  description: "Score recall on conversations in LoCoMo's format.",
  permissions: ['write'],
  input: () =>
    z.strictObject({
      file: z.string().min(1).describe('A JSON file of conversations and their questions'),
      maxChars: z.int().min(1).max(1_000_000).default(11_500).describe('Characters recalled for each question'),
    }),
  run: async (input, ctx) => produced(await (await import('./evaluate.ts')).evaluateMemory(input, ctx)),
  render(report) {
    const table = columns([
      ['', 'QUESTIONS', 'ANY EVIDENCE', 'ALL EVIDENCE', 'MEAN CHARACTERS'],
      row('Overall', report),
      ...report.categories.map((score) => row(`Category ${score.name}`, score)),
      ...report.conversations.map((score) => row(score.name, score)),
    ]);
    const method = report.embedder ? `by keyword and ${report.embedder}` : 'by keyword only';
    return `${formatCount(report.maxChars)} characters a question, ${method}\n\n${table}`;
  },
  cli: { positional: ['file'] },
});
