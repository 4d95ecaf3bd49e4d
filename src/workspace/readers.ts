import { defineContract } from '../kernel/index.ts';
import type { FigurePlace } from '../lib/figures.ts';

/** A piece of a document that belongs together: a heading, a paragraph, a list, a table's row, a function. */
export interface Block {
  readonly text: string;
  /** Set on a heading, to its level from 1. */
  readonly heading?: number;
  /** A table's column names, given with each of its rows so that any row can be understood alone. */
  readonly header?: string;
  /** Set on a block that is about something of its own, as a record is, and so shares a passage with no other. */
  readonly alone?: true;
  /** The block's first and last line in the file, from 1. If its text has as many lines, they are those lines. */
  readonly lines?: readonly [first: number, last: number];
  readonly page?: number;
  readonly slide?: number;
  readonly sheet?: string;
  /** In a notebook, from 1. */
  readonly cell?: number;
  /** In a sheet, as a spreadsheet program numbers it. */
  readonly row?: number;
}

/** A file's text, in reading order, with "\n" for every line end. */
export interface Document {
  readonly title?: string;
  readonly blocks: readonly Block[];
  /** What could not be read of a file that was otherwise readable, as a clause: "pages 2 and 3 are scanned". */
  readonly gaps?: string;
}

/** What a reader is given. */
export interface DocumentFile {
  /** The file's name, without its folder. */
  readonly name: string;
  readonly bytes: Uint8Array;
  readonly password?: string;
  /** Set on a file from the web, which is to be read whole. A page's blocks are then Markdown, and text stays as it is. */
  readonly served?: { readonly address: string; readonly charset?: string };
  /** The most bytes that an archive may unpack to. */
  readonly mostUnpackedBytes: number;
}

/** Provided under any name. Of two readers for one extension, the later pack's is used. */
export interface Reader {
  /** In lower case, with the dot. */
  readonly extensions: readonly string[];
  /**
   * The URL of a module whose default export is `(file: DocumentFile) => Document | Promise<Document>`. It is loaded
   * in a worker that has limits on time and memory. What it throws is the reason given for the file. It may
   * also export `picture(file, place)`, which gives a `{ page }` or a `{ picture }` as a PNG, JPEG, GIF or WebP.
   */
  readonly module: string;
  /** Raise it when the same file would now give other text, so that indexes read their files again. */
  readonly version?: number;
  /** Set if the files mean nothing as plain text, so that `read_file` shows what this reader gives. */
  readonly packed?: boolean;
}

export const Reader = defineContract<Reader>('Reader');

/** Reads files of any format, each through its `Reader`, with plain text as the fallback. */
export interface Readers {
  /** The reader that takes this name, with its version. Undefined if the name alone shows that it is no document. */
  versionFor(name: string): string | undefined;
  /** Whether a file of this name means nothing as plain text, as a PDF does. */
  isPacked(name: string): boolean;
  /** Changes when a file that failed deserves another try: with the limits, and with the programs installed. */
  readonly conditions: string;
  /** The languages that Tesseract is to read, in its own form, such as `eng+deu`. */
  readonly ocrLanguages: string;
  /** Throws `too_large` for a file over the limit, so that it need not be loaded. */
  checkSize(bytes: number): void;
  /**
   * Throws a `HeddleError` with a code such as `encrypted`, `corrupt` or `binary`, whose message is a sentence or two
   * that start with "It" and give the way forward. Any number of calls may be under way at once.
   */
  read(file: Omit<DocumentFile, 'mostUnpackedBytes'>, signal: AbortSignal): Promise<Document>;
  /** A page drawn, or a picture taken out, as the bytes of a PNG, JPEG, GIF or WebP file. It throws as `read` does. */
  picture(file: Omit<DocumentFile, 'mostUnpackedBytes'>, place: FigurePlace, signal: AbortSignal): Promise<Uint8Array>;
}

export const Readers = defineContract<Readers>('Readers');
