import { definePack, provide, providePrompts, RunHooks, Workflow } from 'heddle/pack';
import { prompts } from './prompts.ts';
import { writeDocx } from './write-docx.ts';

const document: Workflow = {
  description: 'writing a new long document, of over about 1,000 words or of several sections',
  isLikely: (goal) => /\d[\s-]*(words?|pages?)\b|\b(sections|chapters)\b/i.test(goal),
};

const hooks: RunHooks = {
  async beforeRequest(run) {
    if (run.state.plan?.workflow !== 'document' || run.state.attempt.isAnswer) return undefined;
    return (await import('./job.ts')).runJob(run, (await import('./workflow.ts')).writeDocument);
  },
};

export const writingPack = definePack({
  name: 'writing',
  commands: [writeDocx],
  provides: [
    provide(Workflow, () => document, { name: 'document' }),
    provide(RunHooks, () => hooks, { name: 'writing' }),
    ...providePrompts(prompts),
  ],
});
