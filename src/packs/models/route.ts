import * as z from 'zod';
import { type ChatRole, Journal, type ModelCall, ROLES } from '../../contracts/index.ts';
import { type Context, defineCommand, produced } from '../../kernel/index.ts';
import { columns, formatTime, plural } from '../../text/format.ts';
import { checkChain } from './chain.ts';
import { Health } from './health.ts';

const RECENT_RUNS = 100;

async function recentCalls(role: ChatRole, ctx: Context): Promise<{ runs: number; calls: ModelCall[] }> {
  const journal = await ctx.require(Journal);
  const runs = await journal.list({ limit: RECENT_RUNS });
  const calls: ModelCall[] = [];
  for (const { id } of runs) {
    for (const { event } of await journal.read(id))
      if (event.type === 'model.finished' && event.role === role) calls.push(event);
  }
  return { runs: runs.length, calls };
}

function summarise(calls: readonly ModelCall[]) {
  const byOutcome = Map.groupBy(calls, ({ error }) => error?.code ?? 'ok');
  const times = (byOutcome.get('ok') ?? []).map(({ ms }) => ms).sort((a, b) => a - b);
  return {
    outcomes: Object.fromEntries(Array.from(byOutcome, ([code, group]) => [code, group.length])),
    medianMs: times[times.length >> 1] ?? null,
  };
}

export const route = defineCommand({
  name: 'route',
  description: "Show a role's fallback chain, each model's health, and how its recent requests went.",
  permissions: ['read'],
  input: z.strictObject({
    role: z
      .enum(ROLES)
      .default('agent')
      .describe(`One of ${ROLES.join(', ')}`),
  }),
  async run({ role }, ctx) {
    const health = new Health(ctx);
    const { runs, calls } = await recentCalls(role, ctx);
    const chain = (await checkChain(role, ctx)).map(async (model) => {
      // Requests are recorded under the model that `local/auto` stood for.
      const own = calls.filter(
        (call) => call.model === model.id || (model.id === 'local/auto' && call.model.startsWith('local/')),
      );
      const about = { model: model.id, ...summarise(own) };
      if ('error' in model) return { ...about, health: 'not_ready', reason: model.error.message, until: null };
      const rest = await health.resting(model);
      return {
        ...about,
        health: rest?.kind ?? 'ok',
        reason: rest?.code ?? null,
        until: rest ? new Date(rest.until).toISOString() : null,
      };
    });
    return produced({ role, runs, chain: await Promise.all(chain) });
  },
  render({ runs, chain }) {
    const rows = chain.map(({ model, outcomes, medianMs, health, reason, until }) => [
      model,
      Object.entries(outcomes)
        .map(([code, count]) => `${count} ${code}`)
        .join(', ') || 'none',
      medianMs === null ? '-' : `${medianMs} ms`,
      [health.replace('_', ' '), until && ` until ${formatTime(until)}`, reason && `: ${reason}`]
        .filter(Boolean)
        .join(''),
    ]);
    return `${columns([['MODEL', 'REQUESTS', 'MEDIAN', 'HEALTH'], ...rows])}\n\nRequests are counted over the last ${plural(runs, 'run')}.`;
  },
  cli: { positional: ['role'] },
});
