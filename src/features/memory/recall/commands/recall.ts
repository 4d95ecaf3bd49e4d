import { type Context, CurrentRun, defineCommand, Journal, oncePerRun, queryText } from 'heddle/pack';
import * as z from 'zod';
import { observe, render } from '../show.ts';

export const maxChars = z.int().min(1).max(1_000_000);

const day = (description: string) =>
  z
    .string()
    .refine((text) => z.regexes.date.test(text), 'expected a date such as 2025-03-31')
    .optional()
    .meta({ description, valueName: 'date' });

const input = () =>
  z.strictObject({
    query: queryText.describe("Words, a question, or a turn's id"),
    maxChars: maxChars.optional().describe('Most characters; 4,000 by default'),
    session: z
      .string()
      .trim()
      .min(1)
      .optional()
      .meta({ description: 'Only this session: an id, a prefix of one, or "last"', valueName: 'id', model: false }),
    thisSession: z
      .boolean()
      .optional()
      .meta({ description: 'Only the current session', forClients: 'Only the latest session' }),
    speaker: z
      .string()
      .trim()
      .min(1)
      .max(200)
      .optional()
      .meta({ description: 'Only user, assistant, tool, or a name', valueName: 'name' }),
    since: day('First day, YYYY-MM-DD'),
    until: day('Last day, YYYY-MM-DD'),
    embed: z
      .boolean()
      .optional()
      .meta({ description: 'First embed all that was said, fetching the embedder if need be', cliOnly: true }),
  });

export type RecallInput = z.output<ReturnType<typeof input>>;

const hasPast = oncePerRun(async (ctx) => {
  const { runId, sessionId } = await ctx.require(CurrentRun);
  const journal = await ctx.require(Journal);
  const { workspace } = ctx.place;
  for (const filter of workspace === null ? [{ sessionId }] : [{ sessionId }, { workspace }])
    if ((await journal.list({ ...filter, before: runId, limit: 1 })).length > 0) return true;
  return false;
});

function available(ctx: Context): boolean | Promise<boolean> {
  const run = ctx.bound(CurrentRun);
  return !run || run.recall('compacted') !== undefined || hasPast(ctx);
}

export const recall = defineCommand({
  name: 'recall',
  description: 'Search what was said and done earlier, in any session.',
  permissions: ['read'],
  surfaces: ['cli', 'model', 'mcp', 'http'],
  available,
  input,
  run: async (given, ctx) => (await import('../search/recall.ts')).recallPassages(given, ctx),
  render,
  observe,
  cli: { positional: ['query'] },
});
