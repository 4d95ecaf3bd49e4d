import { canRun, definePack, provide, RunHooks, Runner, warning } from 'heddle/pack';
import { job } from './job.ts';
import { Jobs, JobTable } from './jobs.ts';
import { Interpreter, Python, python } from './python.ts';
import { shell } from './shell.ts';

/** Says at the start if the shell is known to be missing, so that neither the user nor the model has to guess why. */
const briefing: Required<RunHooks>['instructions'] = async (ctx) => {
  if (ctx.place.workspace === null || ctx.guards.readOnly || ctx.guards.tools?.includes(shell.name) === false)
    return undefined;
  const problem = await (await ctx.require(Runner)).problem({ start: false });
  if (!problem) return undefined;
  const effect = (await canRun(ctx, shell.name)) ? 'Each command needs approval' : 'The shell is withheld';
  ctx.emit(warning(`${effect}, because ${problem}`));
  return `${effect}, because ${problem}`;
};

export const shellPack = definePack({
  name: 'shell',
  commands: [shell, job, python],
  provides: [
    provide(Jobs, () => new JobTable(), { lifetime: 'run' }),
    provide(Python, () => new Interpreter(), { lifetime: 'run' }),
    provide(RunHooks, () => ({ instructions: briefing }), { name: 'shell' }),
  ],
});
