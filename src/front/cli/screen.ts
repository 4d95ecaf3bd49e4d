import { styleText } from 'node:util';
import { head } from '../../lib/clip.ts';
import { inert } from '../../lib/terminal.ts';
import { type Process, writeStdout } from '../stdio.ts';

type Style = 'dim' | 'green' | 'red' | 'yellow';

/** Everything that the CLI writes. Text reaches the terminal only as text, whoever wrote it. */
export class Screen {
  readonly process: Process;
  readonly #live: boolean;
  #hasStatus = false;
  /** What has gone to stdout of a result that is still coming. */
  #begun = '';
  /** Whether that left the terminal's cursor inside a line. */
  #inLine = false;
  /** The model's latest words on stderr, if stdout is the same screen. */
  #narrated = '';

  /** A `plain` one writes no escape sequence, whatever the terminal. */
  constructor({ plain = false, process = globalThis.process }: { plain?: boolean; process?: Process } = {}) {
    this.process = process;
    this.#live = !plain && process.stderr.isTTY && process.env.TERM !== 'dumb';
  }

  /** Whether `status` shows anything. */
  get isLive(): boolean {
    return this.#live;
  }

  /** To stdout, which holds results and nothing else. What `printPart` has shown of the text is not shown again. */
  print(text: string): void {
    const rest = text.startsWith(this.#begun) ? text.slice(this.#begun.length) : `\n\n${text}`;
    const isShown = text.trim() === this.#narrated && !this.#begun;
    this.#narrated = '';
    if (text && !isShown) this.printPart(`${rest}\n`);
    else this.clearStatus();
    this.#begun = '';
  }

  printPart(text: string): void {
    this.clearStatus();
    writeStdout(this.process, inert(text));
    this.#begun += text;
    this.#inLine = this.process.stdout.isTTY && !text.endsWith('\n');
  }

  /** Ends a result that broke off, so that the next starts on a line of its own. */
  abandonPart(): void {
    if (this.#begun) this.print(this.#begun);
  }

  /** A lasting line on stderr. */
  say(text: string, style?: Style): void {
    this.clearStatus();
    this.process.stderr.write(`${this.#inLine ? '\n' : ''}${this.#styled(inert(text), style)}\n`);
    this.#inLine = false;
  }

  /** What the model says beside a call. If that turns out to be its answer too, a terminal gets it once. */
  narrate(text: string): void {
    this.say(text);
    if (this.process.stdout.isTTY && this.process.stderr.isTTY) this.#narrated = text;
  }

  /** A line on stderr that the next output replaces. */
  status(text: string): void {
    if (!this.#live || this.#inLine) return;
    const line = head(inert(text).replace(/\s+/g, ' '), (this.process.stderr.columns || 80) - 1);
    // Wrapping is off while it is written, because wide characters can make it longer than it looks.
    this.process.stderr.write(`\r\x1b[K\x1b[?7l${this.#styled(line, 'dim')}\x1b[?7h`);
    this.#hasStatus = true;
  }

  clearStatus(): void {
    if (this.#hasStatus) this.process.stderr.write('\r\x1b[K');
    this.#hasStatus = false;
  }

  #styled(text: string, style: Style | undefined): string {
    return style && this.#live ? styleText(style, text, { stream: this.process.stderr }) : text;
  }
}

// A process has one stderr, however many screens write to it.
const announced = new Set<string>();

/** Gives warnings at the start, which a run's notices then need not repeat. */
export function announce(warnings: readonly string[], screen: Screen): void {
  for (const warning of warnings) announced.add(warning);
  screen.say(warnings.join('\n'), 'yellow');
}

export const wasAnnounced = (warning: string): boolean => announced.has(warning);
