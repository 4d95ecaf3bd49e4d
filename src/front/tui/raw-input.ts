import { StdinBuffer } from '@earendil-works/pi-tui/dist/stdin-buffer.js';

export const PASTE_START = '\x1b[200~';
const PASTE_END = '\x1b[201~';

interface Listeners {
  /** One key, or a whole paste between its markers. */
  onInput(data: string): void;
  onResize(): void;
}

/** Raw input, for as long as it is not disposed. The terminal is put back however the process ends. */
export class RawInput implements Disposable {
  readonly #listeners: Listeners;
  // Over a slow link, the start of an arrow key could pass for Esc.
  readonly #keys = new StdinBuffer({ escapeTimeout: process.env.SSH_TTY ? 100 : 20 });
  readonly #read = (data: string) => this.#keys.process(data);
  readonly #restore = () => {
    process.stdin.off('data', this.#read).pause();
    process.stdout.off('resize', this.#listeners.onResize);
    try {
      process.stdout.write('\x1b[?1004l\x1b[?2004l\x1b[?25h\x1b[?7h');
      process.stdin.setRawMode(false);
    } catch {
      // The terminal has gone.
    }
  };

  constructor(listeners: Listeners) {
    this.#listeners = listeners;
    this.#keys.on('data', listeners.onInput).on('paste', (text) => listeners.onInput(PASTE_START + text + PASTE_END));
    process.on('exit', this.#restore);
    this.#take();
  }

  /** What Ctrl-Z does outside raw mode. It returns once the process is continued, or at once if nothing could stop it. */
  suspend(): void {
    this.#restore();
    process.kill(0, 'SIGTSTP');
    this.#take();
    // A process that was stopped has missed any change of size.
    process.kill(process.pid, 'SIGWINCH');
  }

  /** Leaves the terminal to another program until the task ends. */
  async lend<Value>(task: () => Promise<Value>): Promise<Value> {
    this.#restore();
    try {
      return await task();
    } finally {
      this.#take();
    }
  }

  [Symbol.dispose](): void {
    process.off('exit', this.#restore);
    this.#keys.destroy();
    this.#restore();
  }

  #take(): void {
    process.stdin.setRawMode(true).setEncoding('utf8').on('data', this.#read).resume();
    // The terminal is asked to mark pastes, and to report its focus.
    process.stdout.on('resize', this.#listeners.onResize).write('\x1b[?2004h\x1b[?1004h');
  }
}
