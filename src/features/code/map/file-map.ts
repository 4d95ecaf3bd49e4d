export interface Definition {
  readonly name: string;
  readonly kind: string;
  /** The line of the name, from 1. */
  readonly line: number;
  readonly endLine: number;
  readonly owner?: string;
  readonly depth: number;
}

/** All that one parse learns about a file. */
export interface FileMap {
  readonly definitions: readonly Definition[];
  readonly imports: readonly (readonly [module: string, line: number])[];
  readonly uses: readonly (readonly [name: string, ...lines: number[]])[];
}

export type Part = keyof FileMap;
