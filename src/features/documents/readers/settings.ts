import { defineSettings } from 'heddle/pack';
import * as z from 'zod';

const DEFAULTS = { max_file_mb: 100, max_unpacked_mb: 300, max_seconds: 60, max_memory_mb: 1500 };

const isLimit = (key: string): key is keyof typeof DEFAULTS => key in DEFAULTS;

export const readerSettings = defineSettings({
  section: 'readers',
  schema: z.strictObject({
    max_file_mb: z.number().positive().max(2000).default(DEFAULTS.max_file_mb).describe('The largest file to read'),
    max_unpacked_mb: z
      .number()
      .positive()
      .default(DEFAULTS.max_unpacked_mb)
      .describe('The most that the text parts of an Office file or EPUB may unpack to'),
    max_seconds: z
      .number()
      .positive()
      .max(86_400)
      .default(DEFAULTS.max_seconds)
      .describe('The time allowed for one file, or for one scanned page'),
    max_memory_mb: z.number().min(150).default(DEFAULTS.max_memory_mb).describe('The memory allowed for one file'),
    ocr_languages: z
      .string()
      .regex(/^\w+(\+\w+)*$/, 'Give Tesseract\'s names for languages, such as "eng+deu"')
      .default('eng')
      .describe('The languages of scanned pages'),
  }),
  needsTrust: (key, value, usersOwn) => isLimit(key) && Number(value) > Number(usersOwn ?? DEFAULTS[key]),
});

export type ReaderSettings = z.output<typeof readerSettings.schema>;
