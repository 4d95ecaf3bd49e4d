// The real command line, with a pack whose commands are offered to servers' clients.
import { defineCommand, definePack, produced } from 'heddle';
import { provide, Veto } from 'heddle/pack';
import * as z from 'zod';
import { main } from '../../dist/cli.js';

const offer = (name, permissions, run, more) =>
  defineCommand({
    name,
    description: `The ${name} tool.`,
    permissions,
    surfaces: ['model', 'mcp'],
    input: z.strictObject({ hard: z.boolean().optional() }),
    run,
    ...more,
  });

const veto = ({ input }) => (input.command === 'make check' ? 'that target is too costly' : undefined);

const pack = definePack({
  name: 'shop',
  provides: [provide(Veto, () => veto, { name: 'shop' })],
  commands: [
    offer('orders list', ['read'], () => {
      console.log('chatter');
      process.stdout.write('more chatter\n');
      setInterval(() => {}, 1000);
      return produced([1, 2]);
    }),
    offer('later', ['read'], () => produced('here now'), { available: () => false }),
    offer('flood', ['read'], () => produced({ text: `start ${'😀'.repeat(500_000)} end` })),
    offer('leak', ['network'], (_input, { env }) => produced({ key: env.HEDDLE_API_KEY })),
    offer('burst', ['write'], () => {
      throw new TypeError('the boiler burst');
    }),
    offer('shred', ['destroy'], () => produced('shredded')),
    offer('tidy', ['read'], () => produced('tidied'), { permissionsFor: ({ hard }) => (hard ? ['destroy'] : []) }),
  ],
});

process.exitCode = await main(process.argv.slice(2), [pack]);
