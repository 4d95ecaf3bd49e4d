import type { Event } from '../../kernel/index.ts';
import type { RunEvent } from '../../protocol/index.ts';
import type { Choosing, Entering, Tone, View } from '../conversation/view.ts';
import { Prompt } from './prompt.ts';
import type { Stage } from './stage.ts';
import { Transcript } from './transcript.ts';

/** The conversation as the terminal interface shows it. Each change asks for a frame. */
export class RichView implements View {
  readonly isAttended = true;
  readonly keys = [
    ['@', 'Complete the name of a file'],
    ['Enter', 'Send. During a run, the message steers its next step'],
    ['Ctrl-J, Alt-Enter', 'Start a new line'],
    ['↑ ↓', 'Earlier messages'],
    ['Esc', 'Interrupt, and keep the work'],
    ['Ctrl-O', 'Show the latest call in full; again for the one before'],
    ['Ctrl-D', 'Leave'],
  ];
  readonly transcript: Transcript;
  prompt: Prompt | undefined;
  readonly #redraw: () => void;
  #asking: Promise<unknown> = Promise.resolve();

  constructor(stage: Stage, redraw: () => void) {
    this.transcript = new Transcript(stage);
    this.#redraw = redraw;
  }

  show(event: Event): void {
    this.transcript.see(event as RunEvent);
    this.#redraw();
  }

  say(text: string, tone?: Tone): void {
    this.transcript.say(text, tone);
    this.#redraw();
  }

  print(...args: Parameters<View['print']>): void {
    this.transcript.print(...args);
    this.#redraw();
  }

  choose(choosing: Choosing, signal: AbortSignal): Promise<string | undefined> {
    return this.#inTurn(choosing, signal);
  }

  enter(entering: Entering, signal: AbortSignal): Promise<string | undefined> {
    return this.#inTurn(entering, signal);
  }

  #inTurn(asked: Choosing | Entering, signal: AbortSignal): Promise<string | undefined> {
    const answer = this.#asking.then(() => this.#ask(asked, signal));
    this.#asking = answer.catch(() => {});
    return answer;
  }

  /** The title goes to the scrollback, where it can be read in full however long it is, and the answer follows it. */
  async #ask(asked: Choosing | Entering, signal: AbortSignal): Promise<string | undefined> {
    signal.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<string | undefined>();
    const abandon = () => reject(signal.reason);
    signal.addEventListener('abort', abandon);
    this.transcript.ask(asked.title);
    this.prompt = new Prompt(asked, (value, shown) => {
      this.prompt = undefined;
      this.transcript.answer(value === undefined ? `(${('escape' in asked && asked.escape) || 'cancel'})` : shown);
      resolve(value);
    });
    this.#redraw();
    try {
      return await promise;
    } finally {
      signal.removeEventListener('abort', abandon);
      this.prompt = undefined;
      this.#redraw();
    }
  }
}
