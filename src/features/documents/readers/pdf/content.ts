// What a page is read into, before its lines are joined into blocks.
import type { Extent } from './geometry.ts';

export interface Paragraph {
  readonly lines: string[];
  /** Of the type. It is not known for a scanned page. */
  readonly size?: number;
  readonly isRow?: boolean;
  /** Set in place of lines. */
  readonly table?: Table;
}

export interface Cell {
  readonly lines: string[];
  readonly isBold: boolean;
}

/** By column. A merged cell is the same object in each place that it covers. */
export type Cells = (Cell | undefined)[];

export interface Table {
  columns: readonly Extent[];
  rows: Cells[];
  /** How many rows may hold column names, going by the table's rules and merged cells. */
  readonly headerDepth: number;
  /** The rows of column names on an earlier page. */
  carried?: Cells[];
  /** Rows with a value that lies between columns, or shares one with another. */
  readonly unclear?: ReadonlySet<Cells>;
}
