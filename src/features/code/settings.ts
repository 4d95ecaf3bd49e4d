import { defineSettings } from 'heddle/pack';
import * as z from 'zod';

export const editSettings = defineSettings({
  section: 'edits',
  schema: z.strictObject({
    tool: z
      .enum(['auto', 'edit_file', 'apply_patch'])
      .default('auto')
      .describe('The tool that the model is offered for edits. "auto" is apply_patch for GPT-5 and Codex models.'),
    diagnostics: z
      .boolean()
      .default(true)
      .describe("Tell the model of the new errors that the project's language server finds"),
  }),
});
