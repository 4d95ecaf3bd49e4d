import { type Context, defineCommand, failed, produced, type Run, remember, runOf } from 'heddle/pack';
import * as z from 'zod';
import { ownWords } from '../../../lib/piped.ts';

const LONG_LENGTH = /(\d[,. ]?\d{3}|\dk|thousand)\+?[\s-]*(words?\b|characters?\b|字)/;
const LONG_FORM =
  /\b(write|draft|compose|prepare)\b.{0,120}\b(([3-9]|\d\d+)[\s-]*pages?|sections|chapters|handbook|white ?paper|long (document|report|essay|article|guide|story))\b/;

export const WRITING_GROUP = {
  name: 'writing',
  description: 'long texts, Word',
  cue: new RegExp(`${LONG_LENGTH.source}|${LONG_FORM.source}`, 'i'),
};

const canSave = ({ place, guards }: Context) => place.workspace !== null && !place.readOnly && !guards.readOnly;

/** It names the step, so the answer is given once: giving it starts another step. */
const answerKey = ({ state }: Run) => `document answer ${state.steps}`;

/** A document that was not saved is the answer, so that the model need not write it out again. */
export function answerWithDocument(run: Run): void {
  const document = run.state.memory[answerKey(run)];
  if (document) run.answer(document);
}

export const writeDocument = defineCommand({
  name: 'write_document',
  description:
    'Write a new document of over 1,000 words, or of several sections. Use this, and do not write it yourself: it looks up facts in the files, plans, writes each section to length, and saves.',
  permissions: ['read'],
  permissionsFor: (_input, ctx) => (canSave(ctx) ? ['write'] : []),
  paths: () => [],
  nests: true,
  resumable: true,
  surfaces: ['model'],
  group: WRITING_GROUP,
  // Where nothing can be saved it is the group's only tool, and its line would lengthen every request.
  available: (ctx) => canSave(ctx) || WRITING_GROUP.cue.test(ownWords(runOf(ctx)?.state.start.goal ?? '')),
  input: () =>
    z.strictObject({
      brief: z.string().trim().min(1).max(20_000).describe('Its subject, readers, length and sources'),
      path: z
        .string()
        .trim()
        .optional()
        .describe('A .md or .docx file, or a folder. Without it, the document is your final answer'),
    }),
  async run(request, ctx) {
    const run = runOf(ctx);
    if (!run) return failed('invalid_input', 'Only a run can write a document. Start one with: heddle run "GOAL"');
    const { write } = await import('../writing/write-document.ts');
    const { report, unsaved } = await write(request, run, ctx, { canSave: canSave(ctx) });
    const key = answerKey(run);
    if (unsaved) remember(ctx, key, [run.state.memory[key], unsaved].filter(Boolean).join('\n\n'));
    return produced(report);
  },
});
