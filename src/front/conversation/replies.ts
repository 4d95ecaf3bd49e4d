import { DISCARDED } from '../describe.ts';

/** Where replies go for good. */
interface Output {
  /** Whole lines of the current reply. */
  add(lines: string): void;
  end(): void;
  note(text: string): void;
}

/** What may be a citation, which is rewritten once it has been checked. */
const CITATION =
  /\[[^\]\n]{1,300}: *(?:["“'「«]|[Ff]igure\])|\[[Cc]alc:|\(worked out:|\[P\d+\b|(?<![\w\]])\[[1-9]\d?\]/;
const CODE = /^[ \t]*(```|~~~)[\s\S]*?(?:^[ \t]*\1|(?![\s\S]))|`[^`\n]+`/gm;

/** How far after `start` the first citation outside code is, or -1. */
function findCitation(text: string, start: number): number {
  if (!CITATION.test(text.slice(start))) return -1;
  return text
    .replace(CODE, (code) => ' '.repeat(code.length))
    .slice(start)
    .search(CITATION);
}

/**
 * Gives each line of an answer once to a screen that can take nothing back. Lines that may still be rewritten are held
 * until the run ends, and a reply is not shown again where it repeats one that broke off or was sent back.
 */
export class Replies {
  readonly #output: Output;
  #text = '';
  /** How much of the text is on the screen for good. */
  #shown = 0;
  #isWhole = false;
  /** What was shown of an earlier try at the answer. */
  #earlier: { readonly text: string; readonly brokeOff: boolean } | undefined;
  /** Set while all that there is of this reply has been an earlier answer again. */
  #isRepeat = false;

  constructor(output: Output) {
    this.#output = output;
  }

  /** The text that is not yet shown for good. */
  get pending(): string {
    return this.#shown === 0 && this.#earlier?.text.startsWith(this.#text) ? '' : this.#text.slice(this.#shown);
  }

  add(text: string): void {
    if (this.#isWhole) this.close();
    this.#text += this.#text ? text : text.replace(/^\s*\n|^\s+$/, '');
    if (text.includes('\n')) this.#release();
  }

  /** The model's reply has ended. One with no calls may be the answer. */
  complete(text: string, hasCalls: boolean): void {
    if (this.#isWhole) this.close();
    this.#setWhole(this.#text || text);
    if (hasCalls) {
      this.#release(true);
      this.#reset();
    } else {
      this.#release();
      if (!this.pending) this.#output.end();
    }
  }

  /** The reply does not count. What was held of it is never shown. */
  withdraw({ brokeOff }: { brokeOff: boolean }): void {
    if (this.#shown > 0) this.#earlier = { text: this.#text.slice(0, this.#shown), brokeOff };
    this.#isRepeat = false;
    this.#reset();
  }

  /** Shows what is left to show of the final answer. */
  answer(text: string): void {
    const whole = `${text.replace(/^\s*\n/, '').trimEnd()}\n`;
    if (!whole.startsWith(this.#text.slice(0, this.#shown))) this.withdraw({ brokeOff: false });
    this.#setWhole(whole);
    this.settle();
  }

  /** Lets the reply stand as it is, though another may follow. */
  close(): void {
    if (!this.#text) return;
    this.#setWhole(this.#text);
    this.#release(true);
    const text = this.#text;
    this.#reset();
    this.#earlier = { text, brokeOff: false };
  }

  /** Nothing that follows is a try at the same answer. */
  settle(): void {
    if (this.#earlier?.brokeOff && !this.#text) this.#output.note(DISCARDED);
    this.close();
    this.#earlier = undefined;
    this.#reset();
  }

  #setWhole(text: string): void {
    const body = text.replace(/^\s*\n/, '').trimEnd();
    this.#text = body && `${body}\n`;
    this.#shown = Math.min(this.#shown, this.#text.length);
    this.#isWhole = true;
  }

  #reset(): void {
    this.#output.end();
    if (this.#isRepeat) this.#output.note('The answer above stands.');
    [this.#text, this.#shown, this.#isWhole, this.#isRepeat] = ['', 0, false, false];
  }

  #release(all = false): void {
    const earlier = this.#earlier;
    if (earlier && this.#shown === 0) {
      if (this.#text.startsWith(earlier.text)) [this.#shown, this.#isRepeat] = [earlier.text.length, !earlier.brokeOff];
      else if (!this.#isWhole && earlier.text.startsWith(this.#text)) return;
      else if (earlier.brokeOff) this.#output.note(DISCARDED);
      if (earlier.brokeOff) this.#earlier = undefined;
    }
    const rest = this.#text.slice(this.#shown);
    const held = all ? -1 : findCitation(this.#text, this.#shown);
    const lines = rest.slice(0, rest.lastIndexOf('\n', held === -1 ? Infinity : held) + 1);
    if (!lines.trim()) return;
    if (this.#isRepeat) this.#output.note('The answer above stands, and goes on:');
    this.#isRepeat = false;
    this.#output.add(lines);
    this.#shown += lines.length;
  }
}
