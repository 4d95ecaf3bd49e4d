import {
  type Context,
  definePack,
  defineService,
  hasSmallModel,
  isRemote,
  provide,
  providePrompts,
  RunHooks,
  renderPrompt,
} from 'heddle/pack';
import { exercise } from './exercise/index.ts';
import { verifyPrompts } from './prompts.ts';
import { runsVerify } from './runs-verify.ts';
import { verifySettings } from './settings.ts';
import { verificationTerms } from './terms.ts';
import { verify } from './verify-command.ts';

const planner = defineService('run', async () => new (await import('./planner.ts')).Planner());

async function testInstructions(ctx: Context): Promise<string | undefined> {
  if (ctx.place.workspace === null || ctx.guards.tools?.includes('shell') === false || (await hasSmallModel(ctx)))
    return undefined;
  const commands = await (await import('./runners/workspace-commands.ts')).workspaceTestCommands(ctx);
  return commands.length > 0 ? renderPrompt(ctx, 'verify.tests', { commands: commands.join('\n') }) : undefined;
}

const hooks: RunHooks = {
  async aroundRun(request, ctx, next) {
    return next(
      isRemote(ctx.caller) ? await (await import('./untrusted-requests.ts')).heldToServer(request, ctx) : request,
    );
  },
  terms: verificationTerms,
  async instructions(ctx, { terms }) {
    const checks = terms.checks?.map((check) => `- ${check}`).join('\n');
    const mayChange = terms.verify && ctx.place.workspace !== null && !terms.guards.readOnly;
    const sections = [
      mayChange && renderPrompt(ctx, 'verify.proof'),
      checks && renderPrompt(ctx, 'verify.checks', { checks }),
    ];
    return (await Promise.all(sections)).filter(Boolean).join('\n') || undefined;
  },
  async beforeRequest(run) {
    const { terms, files } = run.state;
    if (terms.verify && files.length > 0 && !run.parent) await (await run.ctx.require(planner)).keepUp(run);
    return undefined;
  },
  async beforeFinish(finishing, run) {
    const { terms, attempt } = run.state;
    // A job that is still running may have changed files that no call has shown.
    const mayHaveChanged = run.state.files.length > 0 || run.state.live !== undefined;
    const canAssess = (terms.verify && mayHaveChanged) || terms.checks?.length || attempt.reviewed?.citations;
    if (!canAssess || run.parent) return undefined;
    return (await import('./assess.ts')).assess(run, finishing, await run.ctx.require(planner));
  },
};

/** Tests a change with and without itself, has it judged by the user's words, and sets the verdict. */
export const verifyPack = definePack({
  name: 'verify',
  settings: [verifySettings],
  commands: [verify, runsVerify, exercise],
  provides: [
    provide(RunHooks, () => ({ instructions: testInstructions }), { name: 'tests' }),
    provide(RunHooks, () => hooks, { name: 'checks' }),
    ...providePrompts(verifyPrompts),
  ],
});
