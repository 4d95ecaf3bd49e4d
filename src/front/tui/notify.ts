import { oneLine } from '../../lib/clip.ts';
import { inert } from '../../lib/terminal.ts';

export const [FOCUS_IN, FOCUS_OUT] = ['\x1b[I', '\x1b[O'];

/** In a terminal that does not report its focus, a person who has just pressed a key is taken to be looking. */
const PRESENT_MS = 3000;

/** A desktop notification where the terminal is known to take one, and else the bell. */
export function notification(message: string, env: NodeJS.ProcessEnv): string {
  const { TERM = '', TERM_PROGRAM = '', TMUX, STY } = env;
  const text = inert(oneLine(message, 120)).replaceAll(';', ',');
  // A multiplexer passes on only the bell, though it keeps the outer terminal's variables.
  if (TMUX || STY || /^(tmux|screen)/.test(TERM)) return '\x07';
  if (TERM === 'xterm-kitty') return `\x1b]99;;Heddle: ${text}\x1b\\`;
  if (/iterm|wezterm|ghostty/i.test(`${TERM_PROGRAM} ${TERM}`)) return `\x1b]9;Heddle: ${text}\x1b\\`;
  return TERM.startsWith('foot') ? `\x1b]777;notify;Heddle;${text}\x1b\\` : '\x07';
}

/** Calls a person who is not looking. */
export class Notifier {
  readonly #isWanted: () => Promise<boolean>;
  #hasFocus: boolean | undefined;
  #pressedAt = 0;

  constructor(isWanted: () => Promise<boolean>) {
    this.#isWanted = isWanted;
  }

  /** Sees all input. True if this was a report of the focus, and no key. */
  see(input: string): boolean {
    const isReport = input === FOCUS_IN || input === FOCUS_OUT;
    if (isReport) this.#hasFocus = input === FOCUS_IN;
    else this.#pressedAt = performance.now();
    return isReport;
  }

  async notify(message: string): Promise<void> {
    const isLooking = this.#hasFocus ?? performance.now() - this.#pressedAt < PRESENT_MS;
    if (!isLooking && (await this.#isWanted())) process.stdout.write(notification(message, process.env));
  }
}
