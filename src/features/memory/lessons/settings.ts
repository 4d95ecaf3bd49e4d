import { defineSettings } from 'heddle/pack';
import * as z from 'zod';

export const lessonSettings = defineSettings({
  section: 'lessons',
  schema: z.strictObject({
    enabled: z
      .boolean()
      .optional()
      .describe(
        'Learn from recoveries and corrections, and hint at them later; on by default, but local/auto does not learn',
      ),
  }),
  env: { HEDDLE_LESSONS: 'enabled' },
  needsTrust: (_key, value, usersOwn) => value === true && usersOwn === false,
});
