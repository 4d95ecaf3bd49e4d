import { type Context, CurrentRun } from 'heddle/pack';
import { editSettings } from '../settings.ts';
import { hasWorkspace } from '../tool.ts';

/** The names may follow a provider's, a gateway's or a deployment's own prefix. */
const TRAINED_ON_PATCHES = /(?:^|[/.:_-])(?:gpt-[5-9](?!\d)|codex)[^/]*$/i;

/** Whether a model is offered this one of the two tools for edits. A run that lists its tools gets those that it lists. */
export async function isOffered(name: 'edit_file' | 'apply_patch', ctx: Context): Promise<boolean> {
  // A patch is judged as the edits that it makes.
  if (!hasWorkspace(ctx) || ctx.guards.withheld?.includes('edit_file')) return false;
  if (ctx.guards.tools) return true;
  const { tool } = await ctx.settings(editSettings);
  if (tool !== 'auto') return tool === name;
  return TRAINED_ON_PATCHES.test(ctx.bound(CurrentRun)?.model ?? '') === (name === 'apply_patch');
}
