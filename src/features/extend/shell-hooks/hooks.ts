import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type CallHook, type Context, type LentFolders, type RunHooks, type Veto, warning } from 'heddle/pack';
import { realPath } from '../../../lib/paths.ts';
import { CLAUDE_FILE, type Hook, type HookEvent, hookSettings } from './settings.ts';

const events = () => import('./events.ts');

/** Hooks are for the model's work in a workspace. Where it can change nothing, only the guards have a job. */
async function hooksFor(event: HookEvent, ctx: Context): Promise<readonly Hook[]> {
  if (ctx.caller !== 'model' || ctx.place.workspace === null) return [];
  return ctx.guards.readOnly && event !== 'before_tool' ? [] : (await ctx.settings(hookSettings))[event];
}

export const hooksBeforeTool: Veto = async (call, ctx) => {
  const hooks = await hooksFor('before_tool', ctx);
  return hooks.length > 0 ? (await events()).beforeTool(hooks, call, ctx) : undefined;
};

export const hooksAfterTool: CallHook = async (call, ctx, next) => {
  const hooks = await hooksFor('after_tool', ctx);
  return hooks.length > 0 ? (await events()).afterTool(hooks, call, ctx, next) : next();
};

export const shellHooks: RunHooks = {
  async beforeStart(ctx) {
    if (!(await ctx.layers()).some(({ isLeftOut, origin }) => isLeftOut && origin([]) === CLAUDE_FILE)) return;
    const remedy = 'Read the file, then run "heddle trust", or else "heddle config set hooks.claude false".';
    ctx.emit(warning(`The hooks of ${CLAUDE_FILE} do not run, because it is not trusted as it is now. ${remedy}`));
  },
  async beforeFinish(finishing, run) {
    const hooks = finishing.stop === 'answered' && !run.parent ? await hooksFor('stop', run.ctx) : [];
    return hooks.length > 0 ? (await events()).atStop(hooks, finishing, run) : undefined;
  },
};

/** A place for the user's own scripts, which the sandbox can read and no run can change. */
export const hookFolder: LentFolders = async ({ home }) =>
  [join(home, 'hooks')].filter(existsSync).map((path) => realPath(path));
