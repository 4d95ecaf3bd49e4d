import * as z from 'zod';
import { defineCommand } from '../kernel/index.ts';
import { produced } from '../protocol/index.ts';
import { renderReport } from './copy/report.ts';
import { collectionName } from './search-stage.ts';

export const storeCopy = defineCommand({
  name: 'store copy',
  description: "Copy this machine's sessions, lessons and indexes into Postgres. It is safe to repeat.",
  permissions: ['write'],
  input: () =>
    z.strictObject({
      collection: collectionName
        .optional()
        .meta({ description: "Copy this workspace's documents as a named collection", valueName: 'name' }),
    }),
  run: async (input, ctx) => produced(await (await import('./copy/copy.ts')).copyStore(input, ctx)),
  render: renderReport,
  cli: { exitCode: ({ leftOut }) => (leftOut.length > 0 ? 1 : 0) },
});
