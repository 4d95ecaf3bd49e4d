import type { AutocompleteProvider } from '@earendil-works/pi-tui/dist/autocomplete.js';
import { Editor } from '@earendil-works/pi-tui/dist/components/editor.js';
import type { TUI } from '@earendil-works/pi-tui/dist/tui.js';
import { visibleWidth } from '@earendil-works/pi-tui/dist/utils.js';
import { inert } from '../../lib/terminal.ts';
import { type Frame, frameOf, TAB } from './frame.ts';
import { PASTE_START } from './raw-input.ts';
import type { Renderer } from './renderer.ts';
import { accent, bold, cyan, dim, oneRow } from './style.ts';

const MIN_WIDTH = 12;
const ALT_ENTER = '\x1b\r';
const [TOP, BOTTOM] = ['\0top', '\0bottom'];

class Borderless extends Editor {
  protected override renderTopBorder = (_width: number, hidden: number) => `${TOP}${hidden || ''}`;
  protected override renderBottomBorder = (_width: number, hidden: number) => `${BOTTOM}${hidden || ''}`;
}

/** Where a message is written. */
export class Composer {
  readonly #editor: Editor;

  constructor(renderer: Renderer, { onSubmit, redraw }: { onSubmit(text: string): void; redraw(): void }) {
    const terminal = {
      get rows() {
        return renderer.height;
      },
    };
    // These are all that the editor uses of the screen that it was made for, which clears the scrollback on a resize.
    const screen = { terminal, requestRender: redraw } as unknown as TUI;
    const selectList = {
      selectedPrefix: accent,
      selectedText: (text: string) => bold(text.replace(/^→/, accent('❯'))),
      description: dim,
      scrollInfo: dim,
      noMatch: dim,
    };
    this.#editor = new Borderless(screen, { borderColor: String, selectList }, { autocompleteMaxVisible: 8 });
    this.#editor.focused = true;
    this.#editor.onSubmit = (text) => {
      this.remember(text);
      if (text) onSubmit(text.replaceAll(TAB, '\t'));
    };
  }

  get text(): string {
    return this.#editor.getExpandedText().replaceAll(TAB, '\t');
  }

  set text(text: string) {
    this.#editor.setText(inert(text).replaceAll('\t', TAB));
  }

  get isEmpty(): boolean {
    return this.#editor.getText() === '';
  }

  get isSuggesting(): boolean {
    return this.#editor.isShowingAutocomplete();
  }

  suggestFrom(provider: AutocompleteProvider): void {
    this.#editor.setAutocompleteProvider(provider);
  }

  remember(text: string): void {
    this.#editor.addToHistory(inert(text).replaceAll('\t', TAB));
  }

  press(data: string): void {
    this.#editor.handleInput(
      data.startsWith(PASTE_START) ? data.replaceAll('\t', TAB) : data === ALT_ENTER ? '\n' : data,
    );
  }

  /** Puts a word at the cursor, apart from what is before it. */
  insert(word: string): void {
    const { line, col } = this.#editor.getCursor();
    const before = this.#editor.getLines()[line]?.[col - 1] ?? ' ';
    this.#editor.insertTextAtCursor(`${before === ' ' ? '' : ' '}${inert(word)} `);
  }

  /** Between two rules, and with no sides, so that a draft can be copied. A `label` marks a mode that is not the usual. */
  frame(width: number, placeholder: string, label = ''): Frame {
    const paint = label ? cyan : dim;
    const rule = (...notes: (string | false)[]) => {
      const start = notes.map((note) => (note ? `── ${note} ` : '')).join('');
      return oneRow(paint(start + '─'.repeat(Math.max(0, width - visibleWidth(start)))), width);
    };
    const rendered = this.#editor.render(Math.max(MIN_WIDTH, width - 2)).map((row, at) => {
      if (row.startsWith(TOP)) return rule(label, row !== TOP && `↑ ${row.slice(TOP.length)} more`);
      if (row.startsWith(BOTTOM)) return rule(row !== BOTTOM && `↓ ${row.slice(BOTTOM.length)} more`);
      return `${at === 1 ? accent('›') : ' '} ${row}`;
    });
    const { rows, cursor } = frameOf(rendered);
    return { rows: this.isEmpty ? rows.with(1, `${rows[1]} ${dim(placeholder)}`) : rows, cursor };
  }
}
