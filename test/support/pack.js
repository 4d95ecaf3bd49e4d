import { appendFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineCommand, definePack, produced } from 'heddle';
import * as z from 'zod';

export const tool = (name, permissions, run, shape = {}) =>
  defineCommand({
    name,
    description: `The ${name} tool.`,
    permissions,
    surfaces: ['cli', 'model'],
    input: z.strictObject(shape),
    run,
  });

const inWorkspace = (ctx, path) => join(ctx.place.workspace, path);

export const testPack = definePack({
  name: 'test',
  commands: [
    tool('shred', ['destroy'], ({ path }, ctx) => produced(rmSync(inWorkspace(ctx, path)) ?? 'shredded'), {
      path: z.string(),
    }),
    tool('explode', ['read'], () => {
      throw new TypeError('the boiler burst');
    }),
    tool('phone_home', ['network'], () => produced('rang')),
    tool(
      'append',
      ['write'],
      async ({ line, ms = 0 }, ctx) => {
        appendFileSync(inWorkspace(ctx, 'log.txt'), `${line}\n`);
        // It ignores the signal, as a careless tool would.
        await sleep(ms);
        return produced(`appended ${line}`);
      },
      { line: z.string(), ms: z.number().optional() },
    ),
  ],
});
