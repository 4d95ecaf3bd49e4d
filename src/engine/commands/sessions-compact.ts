import * as z from 'zod';
import { defineCommand } from '../../kernel/index.ts';
import { formatCount } from '../../lib/format.ts';
import { modelFlag } from '../../models/models.ts';
import { nothing, produced } from '../../protocol/index.ts';
import { runName } from '../../store/find.ts';

export const sessionsCompact = defineCommand({
  name: 'sessions compact',
  description: 'Summarise a session now, to make room in the window. Its journals stay whole.',
  permissions: ['write'],
  input: () =>
    z.strictObject({
      session: runName.default('last'),
      model: modelFlag,
    }),
  async run(input, ctx) {
    const sizes = await (await import('../window/compact-session.ts')).compactSession(input, ctx);
    return sizes ? produced(sizes) : nothing('A summary would make this session no shorter.');
  },
  render: ({ before, after }) => `Compacted from about ${formatCount(before)} tokens to ${formatCount(after)}.`,
  cli: { positional: ['session'] },
});
