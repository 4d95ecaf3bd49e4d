import type { Context } from '../../kernel/index.ts';
import { rootsOf } from '../workspace.ts';
import { type Layout, layOut } from './layout.ts';
import type { Toolchains } from './toolchains/toolchains.ts';

/** The run's layout with nothing writable but the sandbox's own home, /tmp and caches. */
export async function layOutReadOnly(ctx: Context, toolchains: Toolchains): Promise<Layout> {
  // A new scope would look at the workspace afresh, and trust what the run has since written there.
  const { copy, ...layout } = await layOut({ ...ctx, place: { ...ctx.place, readOnly: true } }, toolchains);
  if (copy) return { ...layout, mapped: [copy, ...layout.mapped] };
  // Seatbelt lets commands write to the temporary folders, where a workspace may be.
  return process.platform === 'darwin' ? { ...layout, protected: rootsOf(ctx.place) } : layout;
}
