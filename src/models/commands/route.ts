import * as z from 'zod';
import { type Context, defineCommand } from '../../kernel/index.ts';
import { columns, formatTime, plural } from '../../lib/format.ts';
import { type ChatRole, type ModelCall, produced, ROLES } from '../../protocol/index.ts';
import { checkChain } from '../routing/chain.ts';
import { cooldownOf, healthiestFirst } from '../routing/health.ts';
import {
  fromRecentRuns,
  isRecordOf,
  judgedIn,
  MIN_JUDGED,
  rank,
  tallyOf,
  type VerdictTally,
} from '../routing/ranking.ts';
import { orderOf } from '../settings.ts';

async function recent(role: ChatRole, ctx: Context) {
  const runs = await fromRecentRuns(ctx, (run) => ({
    calls: run.events.flatMap((event) => (event.type === 'model.finished' && event.role === role ? [event] : [])),
    judged: judgedIn(run),
  }));
  return { runs: runs.length, calls: runs.flatMap(({ calls }) => calls), judged: runs.flatMap(({ judged }) => judged) };
}

function describeVerdicts({ verified, rejected, score }: VerdictTally): string {
  if (verified + rejected === 0) return 'none';
  return `${verified} verified, ${rejected} rejected${score === null ? '' : ` (score ${score.toFixed(2)})`}`;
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
  description: "Show a role's fallback chain and its order, with each model's health, recent requests and verdicts.",
  permissions: ['read'],
  input: () =>
    z.strictObject({
      role: z
        .enum(ROLES)
        .default('agent')
        .describe(`One of ${ROLES.join(', ')}`),
    }),
  async run({ role }, ctx) {
    const { runs, calls, judged } = await recent(role, ctx);
    const checked = await checkChain(role, ctx);
    const chain = checked.map(async (model) => {
      const own = calls.filter((call) => isRecordOf(model, call.model));
      const about = {
        model: model.id,
        ...summarise(own),
        verdicts: role === 'agent' ? tallyOf(model, judged) : null,
      };
      if ('error' in model) return { ...about, health: 'not_ready', reason: model.error.message, until: null };
      const cooldown = await cooldownOf(model, ctx);
      return {
        ...about,
        health: cooldown?.kind ?? 'ok',
        reason: cooldown?.code ?? null,
        until: cooldown ? new Date(cooldown.until).toISOString() : null,
      };
    });
    const order = await orderOf(role, ctx);
    const ready = checked.filter((model) => 'where' in model);
    const inForce = await healthiestFirst(order === 'verdicts' ? rank(ready, judged) : ready, ctx);
    return produced({ role, runs, chain: await Promise.all(chain), order, inForce: inForce.map(({ id }) => id) });
  },
  render({ runs, chain, order, inForce }) {
    const rows = chain.map(({ model, outcomes, medianMs, verdicts, health, reason, until }) => [
      model,
      Object.entries(outcomes)
        .map(([code, count]) => `${count} ${code}`)
        .join(', ') || 'none',
      medianMs === null ? '-' : `${medianMs} ms`,
      verdicts ? describeVerdicts(verdicts) : '-',
      [health.replace('_', ' '), until && ` until ${formatTime(until)}`, reason && `: ${reason}`]
        .filter(Boolean)
        .join(''),
    ]);
    const basis = order === 'given' ? 'as given' : `by score, among models with ${MIN_JUDGED} verdicts or more`;
    return [
      columns([['MODEL', 'REQUESTS', 'MEDIAN', 'VERDICTS', 'HEALTH'], ...rows]),
      '',
      `Order in force: ${inForce.join(', ') || 'no model is ready'} (healthy first, then ${basis}).`,
      `Requests and verdicts are counted over the last ${plural(runs, 'run')}.`,
    ].join('\n');
  },
  cli: { positional: ['role'] },
});
