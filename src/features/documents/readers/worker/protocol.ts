// What passes between Heddle and a reader's process.
import type { Document, DocumentFile } from 'heddle/pack';
import type { FigurePlace } from '../../../../lib/figures.ts';

export const READ_FAULTS = [
  'encrypted',
  'scanned',
  'corrupt',
  'too_large',
  'too_slow',
  'out_of_memory',
  // A known kind of document that no reader takes, such as an old `.doc`.
  'unsupported',
  // Not a document at all, such as a program or a picture.
  'binary',
] as const;

type ReadFault = (typeof READ_FAULTS)[number];

/** Not a `HeddleError`, which would bring the kernel into every worker. */
export const fault = (code: ReadFault, message: string): Error => Object.assign(new Error(message), { code });

export interface Request {
  readonly module: string;
  readonly file: DocumentFile;
  /** Set to ask for a picture, and not the text. */
  readonly place?: FigurePlace;
}

export interface Refusal {
  readonly fault: ReadFault;
  readonly message: string;
}

/** A worker answers its requests in order. `progress` is no answer: it restarts the clock. */
export type Reply = { readonly result: Document | Uint8Array } | Refusal | 'progress';

/** A pipe beside the channel. It closes when the parent dies, and the worker writes to it if it is out of memory. */
export const LIFELINE = 4;
