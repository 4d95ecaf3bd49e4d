import { type Context, HeddleError, Runner, warning } from 'heddle/pack';
import { execute } from './execute.ts';
import type { Task } from './task.ts';

const PROBE_SECONDS = 60;
const FIRST_VISIBLE = 'for path; do if [ -e "$path" ]; then echo "$path"; exit 1; fi; done';

/** Whether commands run in the sandbox. Throws if no checker could run. */
export async function isSandboxed(ctx: Context): Promise<boolean> {
  const runner = await ctx.require(Runner);
  if (runner.kind === 'container') {
    const advice = 'Pass --sandbox auto, or run Heddle inside the container with --sandbox none.';
    throw new HeddleError('not_ready', `Trials cannot share a container, because each needs a fresh start. ${advice}`);
  }
  const problem = await runner.problem({ start: true });
  if (problem) throw new HeddleError('not_ready', `No checker can run, because ${problem}`);
  return runner.kind === 'sandbox';
}

/**
 * Whether the checkers and solutions are out of the agent's sight. A sandbox shows the system's folders, toolchains
 * and `sandbox.read`, so it is asked, and one that shows a task is refused.
 */
export async function hidesCheckers(tasks: readonly Task[], ctx: Context): Promise<boolean> {
  if (!(await isSandboxed(ctx))) {
    ctx.emit(warning('There is no sandbox, so the shell can read and change the checkers and the solutions.'));
    return false;
  }
  const secret = new Set(tasks.flatMap(({ folder, checker }) => [folder, ...checker.folders]));
  const argv = ['sh', '-c', FIRST_VISIBLE, 'sh', ...secret];
  const { exitCode, output } = await execute({ argv, seconds: PROBE_SECONDS }, ctx);
  if (exitCode === 0) return true;
  const advice = 'Move the tasks out of the system folders, the folders on the PATH, and those in sandbox.read.';
  throw new HeddleError(
    'not_ready',
    exitCode === 1
      ? `The sandbox shows ${output}, so the agent could read its checker. ${advice}`
      : `The sandbox could not run sh. See "heddle doctor". ${output}`,
  );
}
