import * as z from 'zod';
import { defineCommand } from '../../kernel/index.ts';
import { nothing, produced } from '../../protocol/index.ts';
import { findRun, runName } from '../../store/find.ts';
import { Journal } from '../../store/journal.ts';
import { cancelRun } from '../lease.ts';

export const runsCancel = defineCommand({
  name: 'runs cancel',
  description: 'Stop a run, from any terminal. It can still be resumed.',
  permissions: ['write'],
  surfaces: ['cli', 'http'],
  input: () => z.strictObject({ run: runName }),
  async run({ run: name }, ctx) {
    const { id } = await findRun(name, ctx);
    const stop = await cancelRun(await ctx.require(Journal), id, ctx.signal);
    return stop === 'cancelled' ? produced({ cancelled: id }) : nothing(`Run ${id} had already stopped: ${stop}.`);
  },
  render: ({ cancelled }) => `Cancelled ${cancelled}. To go on with it: heddle resume ${cancelled}`,
  cli: { positional: ['run'] },
});
