/** A place in a document. Ranges count from 1, and include both ends. */
export interface Location {
  readonly page?: number;
  readonly slide?: number;
  readonly sheet?: string;
  /** The headings above it, joined by " > ". */
  readonly section?: string;
  readonly rows?: readonly [first: number, last: number];
  readonly lines?: readonly [first: number, last: number];
}

/** What has become of a file since it was indexed. */
export type Staleness = 'changed' | 'deleted';

/** A citation that code has checked. A supported one's `quote` is the source's own text, and `number` its mark. */
export type Citation =
  | ({
      readonly supported: true;
      readonly number: number;
      readonly source: string;
      readonly quote: string;
      readonly stale?: Staleness;
    } & Location)
  | { readonly supported: false; readonly cited: string; readonly quote: string; readonly problem: string };
