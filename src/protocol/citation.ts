/** A place in a document. Ranges count from 1, and include both ends. */
export interface Location {
  readonly page?: number;
  readonly slide?: number;
  readonly sheet?: string;
  /** In a notebook. */
  readonly cell?: number;
  /** Of a document's pictures, in the order of its file. */
  readonly picture?: number;
  /** The headings above it, joined by " > ". */
  readonly section?: string;
  readonly rows?: readonly [first: number, last: number];
  readonly lines?: readonly [first: number, last: number];
}

/** What has become of a file, or of the reader of its format, since it was indexed. */
export type Staleness = 'changed' | 'deleted' | 'reader updated';

/** A citation that code has checked. A supported one's `quote` is the source's own text, and `number` its mark. */
export type Citation =
  | ({
      readonly supported: true;
      readonly number: number;
      readonly source: string;
      readonly quote: string;
      readonly stale?: Staleness;
      readonly title?: string;
      /** The whole sentences or rows that hold the quote, if they are more than it. */
      readonly excerpt?: string;
      /** The column names, if the quote is from a table's row. */
      readonly columns?: readonly string[];
      /** What stands above it and gives it a unit or a year, such as a table's caption. */
      readonly context?: string;
      /** Set if the quote is not the document's own word. */
      readonly aside?: 'struck' | 'comment';
      /** The model read it from a picture that it was shown. There is no quote, and code has checked no more than that. */
      readonly figure?: true;
      /** The quote is from a command's output. Code has checked that it was printed, and not how it was worked out. */
      readonly computed?: true;
    } & Location)
  | { readonly supported: false; readonly cited: string; readonly quote: string; readonly problem: string };
