import { providePrompts, Workflow } from '../../contracts/index.ts';
import { definePack, provide } from '../../kernel/index.ts';
import { prompts } from './prompts.ts';
import { writeDocx } from './write-docx.ts';

const document: Workflow = {
  description: 'writing a new long document, of over about 1,000 words or of several sections',
  isLikely: (goal) => /\d[\s-]*(words?|pages?)\b|\b(sections|chapters)\b/i.test(goal),
  run: async (job, ctx) => (await import('./workflow.ts')).writeDocument(job, ctx),
};

export const writingPack = definePack({
  name: 'writing',
  commands: [writeDocx],
  provides: [provide(Workflow, () => document, { name: 'document' }), ...providePrompts(prompts)],
});
