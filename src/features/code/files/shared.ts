import { type Context, outputLimitOf, Workspace } from 'heddle/pack';

export const fileTool = {
  surfaces: ['model'],
  available: (ctx: Context) => ctx.place.workspace !== null,
} as const;

export async function locate(ctx: Context, path: string, access: 'read' | 'write') {
  const workspace = await ctx.require(Workspace);
  const real = workspace.resolve(path, access);
  return { real, shown: workspace.display(real) };
}

// Leaves room for the note that says how to see more.
export const outputRoom = (ctx: Context): number => outputLimitOf(ctx) - 200;

/** How many of the first lines fit in `room` characters. */
export function fitting(lines: readonly string[], room: number): number {
  let used = 0;
  const over = lines.findIndex((line) => {
    used += line.length + 1;
    return used > room;
  });
  return over === -1 ? lines.length : over;
}
