import { defineSettings } from 'heddle/pack';
import * as z from 'zod';

export const ruleSettings = defineSettings({
  section: 'rules',
  schema: z.strictObject({
    user: z
      .boolean()
      .optional()
      .describe('Give the model the rules in your home folder; by default not in the library, a server or a worker'),
  }),
  env: { HEDDLE_USER_RULES: 'user' },
  needsTrust: (_key, value) => value === true,
});
