import type { Document, DocumentFile, ReadFault } from 'heddle/pack';

export interface Request {
  readonly module: string;
  readonly file: DocumentFile;
}

export interface Refusal {
  readonly fault: ReadFault;
  readonly message: string;
}

/** A worker answers its requests in order. `progress` is no answer: it restarts the clock. */
export type Reply = { readonly document: Document } | Refusal | 'progress';

/** A pipe beside the channel. It closes when the parent dies, and the worker writes to it if it is out of memory. */
export const LIFELINE = 4;
