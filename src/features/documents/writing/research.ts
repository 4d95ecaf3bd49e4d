import { type Context, notice, renderPrompt } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import type { WorkflowJob } from './job.ts';
import type { Outline } from './outline.ts';

const MAX_QUESTIONS = 4;

/** Puts the outline's questions to a child that can read. One that fails is only a note in the answer. */
export async function research(job: WorkflowJob, ctx: Context, { title, questions }: Outline) {
  const findings: string[] = [];
  const notes: string[] = [];
  const asked = [...new Set(questions.filter(Boolean))].slice(0, MAX_QUESTIONS).map((text) => oneLine(text, 500));
  for (const [i, question] of asked.entries()) {
    const { failed, text } = await job.once(`question ${i + 1}`, async () => {
      ctx.emit(notice(`Looking up ${i + 1} of ${asked.length}: ${question}`));
      return job.call('delegate', {
        task: await renderPrompt(ctx, 'document.research', { question, title }),
        mode: 'find',
      });
    });
    if (failed) notes.push(`It was written with no answer to "${question}" (${oneLine(text, 200)})`);
    else findings.push(`${question}\n${text}`);
  }
  return { findings, notes };
}
