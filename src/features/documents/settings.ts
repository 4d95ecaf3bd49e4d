import { defineSettings } from 'heddle/pack';
import * as z from 'zod';
import { collectionName } from '../../lib/search-text.ts';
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

const READER_LIMITS = { max_file_mb: 100, max_unpacked_mb: 300, max_seconds: 60, max_memory_mb: 1500 };

const isLimit = (key: string): key is keyof typeof READER_LIMITS => key in READER_LIMITS;

export const readerSettings = defineSettings({
  section: 'readers',
  schema: z.strictObject({
    max_file_mb: z
      .number()
      .positive()
      .max(2000)
      .default(READER_LIMITS.max_file_mb)
      .describe('The largest file to read'),
    max_unpacked_mb: z
      .number()
      .positive()
      .default(READER_LIMITS.max_unpacked_mb)
      .describe('The most that the text parts of an Office file or EPUB may unpack to'),
    max_seconds: z
      .number()
      .positive()
      .max(86_400)
      .default(READER_LIMITS.max_seconds)
      .describe('The time allowed for one file, or for one scanned page'),
    max_memory_mb: z.number().min(150).default(READER_LIMITS.max_memory_mb).describe('The memory allowed for one file'),
    ocr_languages: z
      .string()
      .regex(/^\w+(\+\w+)*$/, 'Give Tesseract\'s names for languages, such as "eng+deu"')
      .default('eng')
      .describe('The languages of scanned pages'),
  }),
  needsTrust: (key, value, usersOwn) => isLimit(key) && Number(value) > Number(usersOwn ?? READER_LIMITS[key]),
});

export type ReaderSettings = z.output<typeof readerSettings.schema>;
