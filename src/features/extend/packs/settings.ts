import { defineSettings } from 'heddle/pack';
import * as z from 'zod';

export const packSettings = defineSettings({
  section: 'packs',
  schema: z.strictObject({
    load: z
      .record(z.string(), z.string().min(1))
      .default({})
      .describe('The packs to load, each with its version, tarball or folder. "heddle packs add" writes them'),
    sections: z
      .array(z.string())
      .default([])
      .describe('Sections that belong to packs, and so are no error while their pack is absent'),
  }),
  joined: ['sections'],
  needsTrust: () => true,
});
