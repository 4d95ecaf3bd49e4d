import { checkCommand, defineSettings } from 'heddle/pack';
import * as z from 'zod';
import { isSimpleGlob } from '../../lib/glob.ts';

export const verifySettings = defineSettings({
  section: 'verify',
  schema: z.strictObject({
    enabled: z.boolean().optional().describe('Test and judge each change; on by default, but for local/auto'),
    checks: z.array(checkCommand).default([]).describe('Commands that must pass on the final tree, as --check gives'),
    check_seconds: z.number().positive().max(86_400).default(600).describe('The time allowed for one check'),
    test_seconds: z
      .number()
      .positive()
      .max(86_400)
      .default(600)
      .describe('The time for all the runs of tests with and without a change'),
    mutation_seconds: z
      .number()
      .min(0)
      .max(86_400)
      .default(15)
      .describe('The time spent breaking a proven change, to find the lines that no test pins'),
    picture_percent: z
      .number()
      .min(0)
      .max(50)
      .default(5)
      .describe("How much of a page's content may differ from a picture that it is to look like"),
    protect: z
      .array(
        z
          .string()
          .min(1)
          .max(200)
          .refine(
            isSimpleGlob,
            'that glob is too complex. Use up to three "*" in a name and 11 wildcards in all, or split it',
          ),
      )
      .default([])
      .describe('Globs of the tests whose expectations may not change: the checks must pass with their originals too'),
  }),
  env: { HEDDLE_VERIFY: 'enabled' },
  pinned: true,
  joined: ['checks'],
  needsTrust: (key, value) => !(key === 'enabled' && value === true),
});
