import { defineSettings } from 'heddle/pack';
import * as z from 'zod';

export const skillSettings = defineSettings({
  section: 'skills',
  schema: z.strictObject({
    enabled: z.boolean().default(true).describe('Offer skills to the model'),
    user: z.boolean().optional().describe("Offer your own skills as well as the workspace's; on by default"),
  }),
  env: { HEDDLE_SKILLS: 'enabled' },
  needsTrust: (_key, value, usersOwn) => value === true && usersOwn === false,
});
