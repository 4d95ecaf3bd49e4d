import * as z from 'zod';
import { defineSettings } from '../../kernel/index.ts';

export const snapshotSettings = defineSettings({
  section: 'snapshots',
  schema: z.strictObject({
    max_file_mb: z.number().positive().max(500).default(100).describe('The largest file that a snapshot keeps'),
    max_total_mb: z.number().positive().default(2000).describe("The most that a workspace's files may add up to"),
    max_files: z.int().positive().default(200_000).describe('The most files that a workspace may have'),
    keep_days: z.number().positive().default(30).describe('How long a run can be undone'),
    exclude: z
      .array(z.string().min(1))
      .default([])
      .describe('Names, or paths in the workspace, that undo need not cover'),
  }),
  pinned: true,
  joined: ['exclude'],
  needsTrust: (key) => key === 'exclude' || key === 'keep_days',
});

export type SnapshotSettings = z.output<typeof snapshotSettings.schema>;
