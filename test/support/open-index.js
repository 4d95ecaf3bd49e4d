import { defineCommand, definePack, open, produced } from 'heddle';
import { Index, indexLocks } from 'heddle/pack';
import * as z from 'zod';

/** The `Index` of a home, or of the database at `url`, as a pack gets it. */
export async function openIndex(home, url) {
  let index;
  let locks;
  const command = defineCommand({
    name: 'take_index',
    description: 'Hands the index to the test.',
    permissions: ['read'],
    input: z.strictObject({}),
    async run(_, ctx) {
      index = await ctx.require(Index);
      locks = await ctx.require(indexLocks);
      return produced('taken');
    },
  });
  const heddle = await open({
    workspace: home,
    home,
    config: url ? { store: { database_url: url, lease_seconds: 10 } } : {},
    packs: [definePack({ name: 'test', commands: [command] })],
  });
  await heddle.invoke('take_index', {});
  return { index, locks, close: () => heddle.close() };
}
