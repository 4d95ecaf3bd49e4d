import * as z from 'zod';
import { defineCommand } from '../../kernel/index.ts';
import { collectionName } from '../../lib/search-text.ts';
import { produced } from '../../protocol/index.ts';
import { renderReport } from './report.ts';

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
  run: async (input, ctx) => produced(await (await import('./copy.ts')).copyStore(input, ctx)),
  render: renderReport,
  cli: { exitCode: ({ leftOut }) => (leftOut.length > 0 ? 1 : 0) },
});
