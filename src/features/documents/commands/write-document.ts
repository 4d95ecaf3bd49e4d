import {
  type Context,
  defineCommand,
  failed,
  hasSmallModel,
  produced,
  type Run,
  type RunHooks,
  remember,
  runOf,
} from 'heddle/pack';
import * as z from 'zod';
import { ownWords } from '../../../lib/piped.ts';

const LONG_LENGTH = /(\d[,. ]?\d{3}|\dk|thousand)\+?[\s-]*(words?\b|characters?\b|字)/;
const LONG_FORM =
  /\b(write|draft|compose|prepare)\b.{0,120}\b(([3-9]|\d\d+)[\s-]*pages?|sections|chapters|handbook|white ?paper|long (document|report|essay|article|guide|story))\b/;

const LONG = new RegExp(`${LONG_LENGTH.source}|${LONG_FORM.source}`, 'i');
const WORD = /\.docx\b|\bword (file|doc|report)|\b(in|as|into|to|for) (ms |microsoft )?word\b(?![ -]\w)/;
const REPORT = /\b(write|draft|compose|prepare)( me| us| up)? an? ([\w,-]+ ){0,4}(report|memo|briefing)\b/;

export const WRITING_GROUP = {
  name: 'writing',
  description: 'long texts, Word',
  cue: new RegExp(`${LONG.source}|${WORD.source}|${REPORT.source}`, 'i'),
};

/** A small model cannot hold a long document in one reply, and does not know that of itself. */
export const urgeSections: RunHooks['reminder'] = async ({ goal }, ctx) =>
  LONG.test(ownWords(goal)) && !ctx.guards.withheld?.includes('write_document') && (await hasSmallModel(ctx))
    ? 'To write a long document, call write_document. Do not write it yourself.'
    : undefined;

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
    'Write a new document that is too long for one reply, such as over 3,000 words. It looks up facts in the files, plans, writes each section to length, and saves, at a request a section. Write a shorter one yourself.',
  permissions: ['read'],
  permissionsFor: (_input, ctx) => (canSave(ctx) ? ['write'] : []),
  paths: () => [],
  nests: true,
  resumable: true,
  surfaces: ['model'],
  group: WRITING_GROUP,
  // Where nothing can be saved it is the group's only tool, and its line would lengthen every request.
  available: (ctx) => canSave(ctx) || LONG.test(ownWords(runOf(ctx)?.state.start.goal ?? '')),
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
