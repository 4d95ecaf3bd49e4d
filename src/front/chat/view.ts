import type { Event } from '../../kernel/index.ts';
import { indent, numbered } from '../../lib/format.ts';
import { receiptLines } from '../../lib/receipt.ts';
import type { RunEvent, RunResult } from '../../protocol/index.ts';
import { progressFor } from '../cli/progress.ts';
import type { Screen } from '../cli/screen.ts';
import { describeEnding, isWorthShowing } from '../conversation/ending.ts';
import { type Choosing, type Entering, namedBy, type View } from '../conversation/view.ts';
import type { Lines } from './lines.ts';

const MAX_CHOICES = 20;

/** Answers and results go to stdout, and all else to stderr. Nothing is redrawn. */
export class PlainView implements View {
  readonly isAttended = process.stdin.isTTY === true && process.stderr.isTTY === true;
  readonly keys = [
    ['\\ at the end', 'Go on in the next line'],
    ['Ctrl-C', 'Interrupt, and keep the work'],
  ];
  readonly #screen: Screen;
  readonly #lines: Lines;
  readonly #progress: (event: Event) => void;

  constructor(screen: Screen, lines: Lines, quiet: boolean) {
    this.#screen = screen;
    this.#lines = lines;
    this.#progress = progressFor(screen, quiet);
  }

  show(raw: Event): void {
    const event = raw as RunEvent;
    if (event.type === 'steered') this.say(`Taken in: ${event.text}`);
    else if (event.type === 'result') this.#end(event);
    else this.#progress(raw);
  }

  #end(result: RunResult): void {
    if (isWorthShowing(result)) {
      this.print(result.answer);
      for (const line of receiptLines(result.receipt)) this.say(line);
    }
    for (const [text] of describeEnding(result)) this.say(text);
  }

  say(text: string): void {
    this.#screen.say(text);
  }

  print(text: string, form?: string): void {
    if (form === 'user') this.say(indent(text, '> '));
    else this.#screen.print(text);
  }

  async choose(choosing: Choosing, signal: AbortSignal): Promise<string | undefined> {
    const { title, choices, typing, escape: declining = 'cancel' } = choosing;
    let shown = choices.slice(0, MAX_CHOICES);
    const or = {
      filter: ', words to search for',
      answer: ', your own answer',
      reason: ', a reason to refuse',
      none: '',
    }[typing ?? 'none'];
    for (;;) {
      const list = numbered(shown.map(({ label, hint }) => (hint ? `${label} (${hint})` : label)));
      this.say(`${title}\n${indent(list)}`.trim());
      const prompt = `${shown.length > 0 ? `A number${or}` : 'Your answer'}, or Enter to ${declining}: `;
      const typed = await this.#lines.reply(prompt, this.isAttended, signal);
      // The run itself takes a number for its choice.
      if (!typed || typing === 'answer') return typed || undefined;
      const wanted = typed.toLowerCase();
      const chosen = namedBy(typed, choices) ?? shown[Number(typed) - 1];
      if (chosen || typing === 'reason') return chosen?.value ?? typed;
      const found = choices.filter(({ label, hint }) => `${label} ${hint}`.toLowerCase().includes(wanted));
      if (typing && found.length > 0) shown = found.slice(0, MAX_CHOICES);
      else this.say(`"${typed}" is none of these.`);
    }
  }

  async enter({ title, initial, masked }: Entering, signal: AbortSignal): Promise<string | undefined> {
    this.say(initial ? `${title} (Enter for ${initial})` : title);
    const typed =
      masked && this.isAttended
        ? await this.#lines.secret('(hidden) ', signal)
        : await this.#lines.reply('> ', this.isAttended, signal);
    return typed === '' ? (initial ?? '') : typed;
  }
}
