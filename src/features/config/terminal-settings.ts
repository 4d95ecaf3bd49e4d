import { defineSettings } from 'heddle/pack';
import * as z from 'zod';

export const terminalSettings = defineSettings({
  section: 'terminal',
  schema: z.strictObject({
    notify: z.boolean().default(true).describe('Ring or notify when the terminal interface needs you'),
  }),
});
