import { type Context, CurrentRun, defineCommand, Journal, oncePerRun } from 'heddle/pack';
import { recallInput } from './input.ts';
import { observe, render } from './passages.ts';

const hasPast = oncePerRun(async (ctx) => {
  const run = ctx.bound(CurrentRun);
  if (!run) return true;
  const { runId, sessionId } = run;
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
  paths: () => [],
  surfaces: ['cli', 'model', 'mcp', 'http'],
  available,
  input: recallInput,
  run: async (given, ctx) => (await import('./search/search.ts')).recallPassages(given, ctx),
  render,
  observe,
  cli: { positional: ['query'] },
});
