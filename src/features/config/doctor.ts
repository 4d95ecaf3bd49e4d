import { defineCommand, HealthCheck, produced } from 'heddle/pack';
import * as z from 'zod';
import { messageOf } from '../../lib/errors.ts';
import { columns } from '../../lib/format.ts';

export const doctor = defineCommand({
  name: 'doctor',
  description: 'Check the set-up, and say how to fix what is wrong. It calls no model.',
  permissions: ['read'],
  input: () => z.strictObject({}),
  async run(_input, ctx) {
    const checks: { name: string; ok: boolean; missing?: true; detail: string }[] = [];
    for (const name of ctx.names(HealthCheck)) {
      try {
        const found = await (await ctx.require(HealthCheck, name))(ctx);
        checks.push({
          name,
          ok: true,
          ...(typeof found === 'string' ? { detail: found } : { missing: true, detail: found.missing }),
        });
      } catch (error) {
        ctx.signal.throwIfAborted();
        const detail = messageOf(error);
        const first = checks.find((check) => !check.ok && check.detail === detail);
        checks.push({ name, ok: false, detail: first ? `Not checked until "${first.name}" is fixed.` : detail });
      }
    }
    return produced({ ok: checks.every((check) => check.ok), checks });
  },
  render: ({ checks }) =>
    columns(checks.map(({ name, ok, missing, detail }) => [missing ? 'missing' : ok ? 'ok' : 'PROBLEM', name, detail])),
  cli: { exitCode: ({ ok }) => (ok ? 0 : 1) },
});
