import { type Context, outputLimitOf, rootsOf, Workspace } from 'heddle/pack';
import { isInside } from '../../lib/paths.ts';

// What the tools for files and code have in common.

export const hasWorkspace = (ctx: Context): boolean => ctx.place.workspace !== null;

export interface WorkspaceFile {
  /** Its real path. */
  readonly real: string;
  /** Its path in results and errors. */
  readonly shown: string;
}

/** Throws if the path is outside the workspace, or protected from this access. */
export async function locate(ctx: Context, path: string, access: 'read' | 'write'): Promise<WorkspaceFile> {
  const workspace = await ctx.require(Workspace);
  const real = workspace.resolve(path, access);
  return { real, shown: workspace.display(real) };
}

/** The workspace or added folder that holds a real path, from which ignore files count. */
export const rootOf = (ctx: Context, real: string): string =>
  rootsOf(ctx.place).find((folder) => isInside(folder, real)) ?? real;

export const firstNames = (names: readonly string[], max: number): string =>
  names.slice(0, max).join(', ') + (names.length > max ? ` and ${names.length - max} more` : '');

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
