import * as z from 'zod';
import { defineSettings } from '../../kernel/index.ts';

export const agentSettings = defineSettings({
  section: 'agent',
  schema: z.strictObject({
    max_steps: z.int().min(1).default(100).describe('The most decisions that a run may take'),
    max_calls: z.int().min(1).default(150).describe('The most model requests that a run may make, retries included'),
  }),
  env: { HEDDLE_MAX_STEPS: 'max_steps', HEDDLE_MAX_CALLS: 'max_calls' },
});
