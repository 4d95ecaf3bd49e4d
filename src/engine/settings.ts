import * as z from 'zod';
import { defineSettings } from '../kernel/index.ts';

const UNIT_SECONDS: Readonly<Record<string, number>> = { '': 1, s: 1, m: 60, h: 3600 };
// A timer cannot be set much further ahead.
const MAX_SECONDS = 20 * 86_400;

function toSeconds(value: number | string): number {
  const [, amount, unit = ''] = /^([\d.]+)\s*([smh]?)$/.exec(String(value).trim().toLowerCase()) ?? [];
  return Number(typeof value === 'number' ? value : amount) * (UNIT_SECONDS[unit] ?? 1);
}

export const duration = z
  .union([z.number(), z.string()])
  .transform(toSeconds)
  .refine(
    (seconds) => seconds > 0 && seconds <= MAX_SECONDS,
    'expected seconds, or a time such as 90s, 20m or 2h, up to 20 days',
  );

export const agentSettings = defineSettings({
  section: 'agent',
  schema: z.strictObject({
    max_steps: z.int().min(1).default(100).describe('The most decisions that a run may take'),
    max_calls: z.int().min(1).default(150).describe('The most model requests that a run may make, retries included'),
    max_cost: z.number().positive().optional().describe('The most US dollars that a run may spend'),
    timeout: duration.optional().describe('The longest that a run may work: seconds, or a time such as "20m"'),
  }),
  env: {
    HEDDLE_MAX_STEPS: 'max_steps',
    HEDDLE_MAX_CALLS: 'max_calls',
    HEDDLE_MAX_COST: 'max_cost',
    HEDDLE_TIMEOUT: 'timeout',
  },
  needsTrust: (_key, value, usersOwn) =>
    usersOwn !== undefined && toSeconds(String(value)) > toSeconds(String(usersOwn)),
});
