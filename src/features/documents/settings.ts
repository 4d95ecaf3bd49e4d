import { collectionName, defineSettings } from 'heddle/pack';
import * as z from 'zod';

export const searchSettings = defineSettings({
  section: 'search',
  schema: z.strictObject({
    collection: collectionName.optional().describe("A named collection to use in place of the workspace's own index"),
    pipeline: z.string().default('hybrid').describe('The retrieval pipeline to use'),
    pipelines: z
      .record(
        z.string(),
        z.looseObject({
          from: z.string().optional().describe('The pipeline that this one changes'),
          stages: z.array(z.string()).min(1).optional().describe('Its stages, in order'),
        }),
      )
      .default({})
      .describe('Your own pipelines, each with "from" or "stages", and a table of options for any stage'),
    ask_tokens: z
      .int()
      .min(1000)
      .default(12_000)
      .describe('The most text that "ask" gives the model. Documents that fit are read whole'),
  }),
  env: { HEDDLE_PIPELINE: 'pipeline', HEDDLE_COLLECTION: 'collection' },
  // It opens a team's documents to a run, and has `index` write to them.
  needsTrust: (key) => key === 'collection',
});
