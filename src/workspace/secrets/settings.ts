import * as z from 'zod';
import { defineSettings } from '../../kernel/index.ts';

export const secretSettings = defineSettings({
  section: 'secrets',
  schema: z.strictObject({
    show: z
      .array(z.string().min(1))
      .max(100)
      .default([])
      .describe('Files or folders, from the top of the workspace, whose secrets the model may see'),
  }),
  joined: ['show'],
  pinned: true,
  needsTrust: () => true,
});
