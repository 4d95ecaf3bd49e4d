import { defineCommand, definePack, produced } from 'heddle';
import { Readers } from 'heddle/pack';
import * as z from 'zod';

/** Opens Heddle in a world, and gives the readers as a pack gets them. */
export async function borrowReaders(w, { packs = [], ...options } = {}) {
  let readers;
  const borrow = defineCommand({
    name: 'borrow',
    description: 'Hand the readers to the test.',
    permissions: ['read'],
    input: z.strictObject({}),
    async run(_, ctx) {
      readers = await ctx.require(Readers);
      return produced('lent');
    },
  });
  const heddle = await w.open({ ...options, packs: [...packs, definePack({ name: 'borrower', commands: [borrow] })] });
  await heddle.invoke('borrow');
  return { heddle, readers };
}
