import { createInterface } from 'node:readline';
import { HeddleError } from '../../kernel/index.ts';
import { unlessAborted } from '../../lib/async.ts';

const MAX_LINE_BYTES = 20_000_000;
/** Past this many lines that wait their turn, a pipe waits too. */
const MAX_UNREAD = 1000;

/** The lines of stdin, with the terminal's own line editing and no escape sequences. */
export class Lines implements Disposable {
  /** Sees each line that nothing is waiting for, and says whether it took it. */
  divert: (line: string) => boolean = () => false;
  readonly #reader = createInterface({ input: process.stdin, terminal: false, crlfDelay: Infinity });
  readonly #unread: string[] = [];
  #waiting: ((line: string | undefined) => void) | undefined;
  #hasEnded = false;
  #lineBytes = 0;
  readonly #measure = (chunk: Buffer) => {
    const end = Math.max(chunk.lastIndexOf('\n'), chunk.lastIndexOf('\r'));
    this.#lineBytes = end < 0 ? this.#lineBytes + chunk.length : chunk.length - end - 1;
    if (this.#lineBytes > MAX_LINE_BYTES) this[Symbol.dispose]();
  };

  constructor() {
    this.#reader.on('line', (given) => {
      const line = given.replace(/^\uFEFF/, '');
      if (this.#waiting) this.#deliver(line);
      else if (!this.divert(line.trim())) this.#unread.push(line);
      if (this.#unread.length >= MAX_UNREAD && !process.stdin.isTTY) process.stdin.pause();
    });
    process.stdin.on('data', this.#measure);
    this.#reader.on('close', () => {
      this.#hasEnded = true;
      this.#deliver(undefined);
    });
  }

  /** Undefined at the end of the input. */
  async next(prompt: string, signal: AbortSignal): Promise<string | undefined> {
    signal.throwIfAborted();
    if (prompt) process.stderr.write(prompt);
    if (this.#unread.length > 0 || this.#hasEnded) return this.#unread.shift();
    process.stdin.resume();
    const line = Promise.withResolvers<string | undefined>();
    this.#waiting = line.resolve;
    return unlessAborted(line.promise, signal).finally(() => {
      this.#waiting = undefined;
    });
  }

  /** At a terminal, what was typed before a question was seen is no answer to it. */
  async reply(prompt: string, isAttended: boolean, signal: AbortSignal): Promise<string | undefined> {
    const typedAhead = isAttended ? this.#unread.splice(0) : [];
    try {
      return (await this.next(isAttended ? prompt : '', signal))?.trim();
    } finally {
      this.#unread.unshift(...typedAhead);
    }
  }

  /** With no echo. That takes raw mode, in which the terminal no longer edits the line. */
  async secret(prompt: string, signal: AbortSignal): Promise<string | undefined> {
    const interrupt = (data: Buffer | string) => String(data).includes('\x03') && process.emit('SIGINT', 'SIGINT');
    process.stdin.setRawMode(true).on('data', interrupt);
    try {
      const typed: string[] = [];
      for (const key of (await this.reply(prompt, true, signal)) ?? '') {
        if (key === '\x7f' || key === '\b') typed.pop();
        else typed.push(key);
      }
      return typed.join('');
    } finally {
      process.stdin.setRawMode(false).off('data', interrupt);
      process.stderr.write('\n');
    }
  }

  /** A line that ends in a backslash goes on in the next. */
  async message(isAttended: boolean, signal: AbortSignal): Promise<string | undefined> {
    let text = await this.next(isAttended ? '> ' : '', signal);
    while (text?.endsWith('\\')) text = `${text.slice(0, -1)}\n${(await this.next('', signal)) ?? ''}`;
    if (text === undefined && this.#lineBytes > MAX_LINE_BYTES)
      throw new HeddleError(
        'invalid_input',
        'A line is over the limit of 20 MB. Put the text in a file, and name the file.',
      );
    return text?.trim();
  }

  [Symbol.dispose](): void {
    process.stdin.off('data', this.#measure);
    this.#reader.close();
  }

  #deliver(line: string | undefined): void {
    const waiting = this.#waiting;
    this.#waiting = undefined;
    waiting?.(line);
  }
}
