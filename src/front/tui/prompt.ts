import { Input } from '@earendil-works/pi-tui/dist/components/input.js';
import { matchesKey } from '@earendil-works/pi-tui/dist/keys.js';
import { visibleWidth } from '@earendil-works/pi-tui/dist/utils.js';
import { type Choice, type ChoicePrompt, namedBy, type TextPrompt } from '../conversation/view.ts';
import { type Frame, frameOf, stacked, TAB } from './frame.ts';
import { PASTE_START } from './raw-input.ts';
import { accent, bold, dim, oneRow, safe, wrap } from './style.ts';

const MAX_SHOWN = 10;
const PLACEHOLDERS = {
  filter: 'Type to search',
  answer: 'Or type your own answer',
  reason: 'Or type a reason to refuse',
};
/** Stands in for a pasted line end, in a field of one line. */
const NEW_LINE = '␤';

const flat = (text: string) => safe(text).replaceAll('\n', ' ');

/** A choice to make or a line to enter, in place of the editor. */
export class Prompt {
  readonly #asked: Partial<ChoicePrompt> & TextPrompt;
  readonly #field: Input;
  readonly #done: (value: string | undefined, shown: string) => void;
  #selected: number;

  constructor(asked: ChoicePrompt | TextPrompt, done: (value: string | undefined, shown: string) => void) {
    this.#asked = asked;
    this.#done = done;
    const { choices = [], typing } = this.#asked;
    const placeholder = typing && choices.length > 0 ? PLACEHOLDERS[typing] : '';
    this.#field = new Input({ prompt: '', placeholder, placeholderStyle: dim });
    this.#field.focused = true;
    if (!this.#asked.choices) this.#field.setValue(asked.initial ?? '');
    this.#selected = Math.max(
      0,
      this.#matches.findIndex(({ value }) => value === asked.initial),
    );
  }

  get #takesText(): boolean {
    return !this.#asked.choices || this.#asked.typing !== undefined;
  }

  get #matches(): readonly Choice[] {
    const { choices = [], typing } = this.#asked;
    const words = typing === 'filter' ? this.#field.getValue().toLowerCase().split(/\s+/) : [];
    return choices.filter(({ label, hint = '' }) =>
      words.every((word) => `${label} ${hint}`.toLowerCase().includes(word)),
    );
  }

  get isEmpty(): boolean {
    return this.#field.getValue() === '';
  }

  /** After the Enter of a message, one more must not consent. */
  selectRefusal(): void {
    if (this.#asked.typing === 'reason') this.#selected = this.#matches.findIndex(({ value }) => value === 'no');
  }

  press(key: string): void {
    const count = this.#matches.length || 1;
    if (matchesKey(key, 'escape')) this.#done(undefined, `(${this.#asked.escape ?? 'cancel'})`);
    else if (matchesKey(key, 'up')) this.#selected = (this.#selected + count - 1) % count;
    else if (matchesKey(key, 'down') || matchesKey(key, 'tab')) this.#selected = (this.#selected + 1) % count;
    else if (matchesKey(key, 'enter')) this.#confirm();
    else if (this.#takesText) {
      this.#field.handleInput(
        key.startsWith(PASTE_START) ? key.replace(/\r\n?|\n/g, NEW_LINE).replaceAll('\t', TAB) : key,
      );
      if (this.#asked.typing === 'filter') this.#selected = 0;
    }
  }

  #confirm(): void {
    const { choices, typing, masked } = this.#asked;
    const typed = this.#field.getValue().replaceAll(NEW_LINE, '\n').replaceAll(TAB, '\t').trim();
    const isTyped = !choices || (typed !== '' && typing !== 'filter');
    const choice = isTyped ? typing === 'reason' && namedBy(typed, this.#matches) : this.#matches[this.#selected];
    if (choice) this.#done(choice.value, choice.label);
    else if (isTyped) this.#done(typed, masked && typed ? '(hidden)' : typed);
  }

  /** Unless it `hasFocus`, keys still go to a message that was being written. */
  frame(width: number, height: number, hasFocus: boolean): Frame {
    const { choices = [], escape: declining = 'cancel' } = this.#asked;
    const keys = [choices.length > 0 && '↑↓ choose', 'Enter confirm', `Esc ${declining}`];
    const help = hasFocus
      ? keys.filter(Boolean).join(' · ')
      : 'Finish your message below, or press ↓ to answer this first';
    const list = this.#list(width, Math.max(1, Math.min(MAX_SHOWN, height - 8)), hasFocus);
    return stacked(list, this.#takesText && hasFocus ? this.#line(width) : [], [dim(help)]);
  }

  #list(width: number, room: number, hasFocus: boolean): string[] {
    const matches = this.#matches;
    const { typing } = this.#asked;
    if (matches.length === 0) return typing === 'filter' ? [dim('  Nothing matches.')] : [];
    const start = Math.max(0, Math.min(this.#selected - (room >> 1), matches.length - room));
    const shown = matches.slice(start, start + room);
    const column = Math.min(width >> 1, Math.max(...shown.map(({ label }) => visibleWidth(flat(label)))));
    const isChoosing = hasFocus && (typing === 'filter' || this.isEmpty);
    const rows = shown.flatMap(({ label, hint }, at) => {
      const [lead, paint] = isChoosing && start + at === this.#selected ? [accent('❯ '), bold] : ['  ', String];
      if (!hint) return wrap(paint(flat(label)), width, lead);
      const cell = oneRow(flat(label), column);
      return oneRow(`${lead}${paint(cell)}${' '.repeat(column - visibleWidth(cell))}  ${dim(flat(hint))}`, width);
    });
    return matches.length > room ? [...rows, dim(`  ${this.#selected + 1} of ${matches.length}`)] : rows;
  }

  #line(width: number): Frame {
    const dots = '•'.repeat(Math.max(0, Math.min(this.#field.getValue().length, width - 3)));
    if (this.#asked.masked) return { rows: [`${accent('›')} ${dots}`], cursor: { row: 0, column: 2 + dots.length } };
    return frameOf(this.#field.render(Math.max(10, width - 2)).map((row) => `${accent('›')} ${row}`));
  }
}
