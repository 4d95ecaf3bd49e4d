import { defineCommand, produced } from 'heddle/pack';
import * as z from 'zod';
import { columns, formatCount, plural } from '../../../lib/format.ts';
import type { Report } from './evaluate.ts';

const input = () =>
  z.strictObject({
    turns: z.int().min(60).max(10_000).default(300).describe('The length of the session'),
    window: z.int().min(8000).max(2_000_000).default(8000).describe("The agent's window, in tokens"),
    model: z
      .union([z.string().trim().min(1), z.literal(false)])
      .optional()
      .meta({
        description: 'The model that summarises and picks instructions, in place of the fast role',
        negated: 'Measure what is kept when that model fails',
        valueName: 'provider/name',
      }),
  });

function render({ turns, window, model, modelCalls, compactions, largestRequest, plants }: Report): string {
  const rows = plants.map(({ kind, planted, inRequest, recalled, either }) =>
    [kind, planted, inRequest, recalled, either].map(String),
  );
  const lost = plants.flatMap(({ lost }) => lost.map((text) => `Lost: ${text}`));
  return [
    `${plural(turns, 'turn')} in a window of ${formatCount(window)} tokens: ${plural(compactions, 'compaction')}, and ${model ? `${plural(modelCalls, 'request')} to ${model}` : 'no model'}.`,
    `The largest request had ${formatCount(largestRequest)} tokens, by estimate.`,
    '',
    columns([['', 'PLANTED', 'IN THE LAST REQUEST', 'RECALLED', 'EITHER'], ...rows]),
    ...lost,
  ].join('\n');
}

export const evalCompaction = defineCommand({
  name: 'eval compaction',
  description:
    'Plant instructions and facts in a long session, and report what stays in view and what can be recalled.',
  permissions: ['write'],
  input,
  run: async (given, ctx) => produced(await (await import('./evaluate.ts')).evaluate(given, ctx)),
  render,
});
