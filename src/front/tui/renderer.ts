import { visibleWidth } from '@earendil-works/pi-tui/dist/utils.js';
import { inert } from '../../lib/terminal.ts';
import type { Frame } from './frame.ts';
import { oneRow } from './style.ts';

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the only sequences that a row may hold.
const STYLES = /(\x1b\[[\d;]*m)/;

/** Shown at once, without a cursor that jumps about. A row that is wider than was reckoned must not push the rest down. */
const [OPEN, CLOSE] = ['\x1b[?2026h\x1b[?25l\x1b[?7l', '\x1b[?7h\x1b[?2026l'];

const vertically = (rows: number) => (rows === 0 ? '' : `\x1b[${Math.abs(rows)}${rows < 0 ? 'A' : 'B'}`);
const toColumn = (column: number) => `\x1b[${column + 1}G`;

/**
 * The terminal's own screen, with a few live rows at its end. What is finished is written once, above those, and is
 * never touched again: so scrollback is never cleared, and a frame costs the same however long the conversation is.
 * pi-tui's own screen is not used, because it clears the scrollback on a resize.
 */
export class Renderer {
  readonly #output: NodeJS.WriteStream;
  #finished: string[] = [];
  #shown: readonly string[] = [];
  /** Of the cursor, among those shown. */
  #row = 0;
  #column = 0;
  #drawnHeight = 0;

  constructor(output: NodeJS.WriteStream) {
    this.#output = output;
  }

  get width(): number {
    return this.#output.columns || 80;
  }

  get height(): number {
    return this.#output.rows || 24;
  }

  /** They are written with the next frame. */
  finish(rows: readonly string[]): void {
    for (const row of rows) this.#finished.push(row);
  }

  /** Writes a line for the terminal to wrap, so that it is selected and copied in one piece. */
  finishUnbroken(line: string): void {
    this.draw({ rows: [] });
    this.#output.write(`${inert(line)}\r\n`);
  }

  draw({ rows, cursor }: Frame): void {
    // A row that has scrolled off cannot be reached again.
    const cut = Math.min(Math.max(0, rows.length - this.height), cursor?.row ?? Infinity);
    const live = rows.length > 0 ? rows.slice(cut, cut + this.height) : [''];
    const next = [...this.#finished.splice(0), ...live].map((row) => this.#clean(row));
    const shown = this.#shown;

    const differs = next.findIndex((row, at) => row !== shown[at]);
    const first = Math.max(0, Math.min(differs === -1 ? Infinity : differs, shown.length - 1, next.length - 1));
    const writes = next.slice(first).map((row, at) => {
      const before = shown[first + at];
      if (before === row) return '';
      return before && row.startsWith(before)
        ? toColumn(visibleWidth(before)) + row.slice(before.length)
        : `\r\x1b[2K${row}`;
    });
    const leftOver = shown.length > next.length ? '\r\n\x1b[J\x1b[A' : '';
    const row = cursor ? cursor.row - cut : live.length - 1;
    const back = vertically(row - live.length + 1) + toColumn(Math.min(cursor?.column ?? 0, this.width - 1));
    this.#output.write(
      OPEN +
        vertically(first - this.#row) +
        writes.join('\r\n') +
        leftOver +
        back +
        (cursor ? '\x1b[?25h' : '') +
        CLOSE,
    );
    this.#shown = next.slice(-live.length);
    this.#row = row;
    this.#drawnHeight = this.height;
    this.#column = cursor?.column ?? 0;
  }

  /** Takes the live rows away. After a resize, the terminal has wrapped those that no longer fit. */
  erase(): void {
    const added = (rows: readonly string[]) =>
      rows.reduce((sum, row) => sum + Math.max(0, Math.ceil(visibleWidth(row) / this.width) - 1), 0);
    // VS Code's terminal never wraps the cursor's row, but moves the cursor down as those beneath it wrap. A loss of
    // height has taken the last of them first.
    const beneath = this.#shown.slice(
      this.#row + 1,
      Math.max(0, this.#shown.length - (this.#drawnHeight - this.height)),
    );
    const moved = process.env.TERM_PROGRAM === 'vscode' ? added(beneath) : Math.floor(this.#column / this.width);
    this.#output.write(`${vertically(-this.#row - added(this.#shown.slice(0, this.#row)) - moved)}\r\x1b[J`);
    this.#shown = [];
    [this.#row, this.#column] = [0, 0];
  }

  /** Scrolls all that is on the screen into the scrollback, which not every terminal does when it is told to clear. */
  clear(): void {
    this.draw({ rows: [] });
    this.#output.write(`${'\n'.repeat(this.height - 1)}\x1b[H`);
  }

  #clean(row: string): string {
    const pieces = row.split(STYLES).map((piece, at) => (at % 2 ? piece : inert(piece).replace(/[\t\n]/g, ' ')));
    return oneRow(pieces.join(''), this.width);
  }
}
