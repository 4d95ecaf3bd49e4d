import { definePack, isRemote, provide, providePrompts, RunHooks, renderPrompt } from 'heddle/pack';
import { exercise } from './exercise/index.ts';
import { verifyPrompts } from './prompts.ts';
import { runsVerify } from './runs-verify.ts';
import { verifySettings } from './settings.ts';
import { verificationTerms } from './terms.ts';

const hooks: RunHooks = {
  async aroundRun(request, ctx, next) {
    const isTheUsers = !isRemote(ctx.caller) && request.kind === 'start';
    return next(isTheUsers ? request : await (await import('./untrusted-requests.ts')).admit(request, ctx));
  },
  terms: verificationTerms,
  async instructions(ctx, { terms }) {
    const checks = terms.checks?.map((check) => `- ${check}`).join('\n');
    return checks && renderPrompt(ctx, 'verify.checks', { checks });
  },
  async beforeRequest(run) {
    const { terms, plan } = run.state;
    if (terms.verify && !plan && !run.parent) await (await import('./write-criteria.ts')).plan(run);
    return undefined;
  },
  async beforeFinish(finishing, run) {
    const { terms, plan, attempt } = run.state;
    const canAssess = plan?.criteria.length || plan?.failed || terms.checks?.length || attempt.reviewed?.citations;
    return canAssess && !run.parent ? (await import('./assess.ts')).assess(run, finishing) : undefined;
  },
};

/** Criteria before the work, and checks, exercises and a judge after it, from which code sets the verdict. */
export const verifyPack = definePack({
  name: 'verify',
  settings: [verifySettings],
  commands: [runsVerify, exercise],
  provides: [provide(RunHooks, () => hooks, { name: 'checks' }), ...providePrompts(verifyPrompts)],
});
