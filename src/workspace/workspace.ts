import { type Context, defineContract } from '../kernel/index.ts';

/** The folders that a run may touch. */
export interface Workspace {
  /** The real path for a path from a model or a person. Throws if it is outside, or protected from this access. */
  resolve(path: string, access: 'read' | 'write'): string;
  /** Whether a real path is kept from every tool, as credentials are. */
  isHidden(realPath: string): boolean;
  /** The real paths that are hidden, whether they exist or not. */
  readonly hidden: readonly string[];
  /** Finds each of the `PROTECTED_NAMES` in the folders. They make programs run, so no tool may change them. */
  findProtected(): string[];
  /** A real path as tools show it: relative to the workspace, with forward slashes. */
  display(realPath: string): string;
}

export const PROTECTED_NAMES: readonly string[] = ['.git', 'heddle.toml', '.mcp.json'];

/** Compared without case, as some file systems do. */
export const isProtectedName = (name: string): boolean => PROTECTED_NAMES.includes(name.toLowerCase());

export const Workspace = defineContract<Workspace>('Workspace');

/** Real folders that the sandbox may also read, even inside a hidden one. Provided under any name. */
export type LentFolders = (ctx: Context) => Promise<readonly string[]>;

export const LentFolders = defineContract<LentFolders>('LentFolders');

/** How many characters of a tool's output the caller can take. A run binds it to suit its model's window. */
export const OutputLimit = defineContract<number>('OutputLimit');

export const DEFAULT_OUTPUT_LIMIT = 30_000;

export const outputLimitOf = (ctx: Context): number => ctx.bound(OutputLimit) ?? DEFAULT_OUTPUT_LIMIT;

/** Bound in a throwaway copy of a workspace, to the original. The copy's installed packages are links into that. */
export const CopiedFrom = defineContract<Workspace>('CopiedFrom');
