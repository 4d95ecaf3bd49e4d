import { defineContract } from '../kernel/index.ts';

/** The folders that a run may touch. */
export interface Workspace {
  /** The real path for a path from a model or a person. Throws if it is outside, or protected from this access. */
  resolve(path: string, access: 'read' | 'write'): string;
  /** Whether a real path is kept from every tool, as credentials are. */
  isHidden(realPath: string): boolean;
  /** A real path as tools show it: relative to the workspace, with forward slashes. */
  display(realPath: string): string;
}

export const Workspace = defineContract<Workspace>('Workspace');

/** How many characters of a tool's output the caller can take. A run binds it to suit its model's window. */
export const OutputLimit = defineContract<number>('OutputLimit');

export const DEFAULT_OUTPUT_LIMIT = 30_000;
