import xterm from '@xterm/headless';

export const SIZE = { columns: 80, rows: 24 };
/** Output that waits to be drawn. More is dropped, and the screen can no longer be trusted. */
const MAX_PENDING = 8_000_000;
/** The sequences that the emulator repeats as often as they ask, which can be for minutes. */
const REPEATED = ['b', 'I', 'L', 'M', 'S', 'T', 'Z'];

/** What a person would see of a program's output. */
export class Screen {
  /** When output was last drawn. Undefined until there has been any. */
  drawnAt?: number;
  flooded = false;
  readonly #terminal = new xterm.Terminal({
    cols: SIZE.columns,
    rows: SIZE.rows,
    scrollback: 0,
    allowProposedApi: true,
    logLevel: 'off',
  });
  #pending = 0;
  #closed = false;

  /** `reply` takes the terminal's answers to a program's questions, such as where the cursor is. */
  constructor(reply: (data: string) => void) {
    this.#terminal.onData(reply);
    for (const final of REPEATED)
      this.#terminal.parser.registerCsiHandler({ final }, ([count]) => Number(count) > SIZE.columns * SIZE.rows);
  }

  draw(data: Buffer): void {
    this.flooded ||= this.#pending > MAX_PENDING;
    if (this.flooded || this.#closed) return;
    this.#pending += data.length;
    this.#terminal.write(data, () => {
      this.#pending -= data.length;
      this.drawnAt = performance.now();
    });
  }

  get isDrawing(): boolean {
    return this.#pending > 0;
  }

  get applicationCursor(): boolean {
    return this.#terminal.modes.applicationCursorKeysMode;
  }

  /** The rows as they look, and then with their trailing spaces and with wrapped lines made whole. */
  read(): [shown: string, unwrapped: string] {
    const buffer = this.#terminal.buffer.active;
    const rows = Array.from({ length: SIZE.rows }, (_, row) => buffer.getLine(buffer.baseY + row));
    const shown = rows.map((row) => row?.translateToString().trimEnd()).join('\n');
    const unwrapped = rows.map((row, at) => (at === 0 || row?.isWrapped ? '' : '\n') + row?.translateToString());
    return [shown.trimEnd(), unwrapped.join('')];
  }

  close(): void {
    this.#closed = true;
    this.#terminal.dispose();
  }
}
