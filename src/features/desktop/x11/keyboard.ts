// What xdotool needs in order to press keys and to type any text.
import { HeddleError } from 'heddle/pack';

const MODIFIERS = ['ctrl', 'alt', 'shift', 'super'];
const NAMED =
  'Return Tab Escape BackSpace Delete Insert space Up Down Left Right Home End Page_Up Page_Down Menu'.split(' ');
const FUNCTION_KEYS = Array.from({ length: 12 }, (_, index) => `F${index + 1}`);
const SIGNS = 'plus minus equal comma period slash backslash semicolon apostrophe grave bracketleft bracketright'.split(
  ' ',
);
const MAX_KEYS = 100;

const plain = (name: string) => name.toLowerCase().replace(/^arrow|_/g, '');

const KEYSYMS = new Map([
  ...[...MODIFIERS, ...NAMED, ...FUNCTION_KEYS, ...SIGNS].map((name) => [plain(name), name] as const),
  ...Object.entries({ enter: 'Return', esc: 'Escape', del: 'Delete', control: 'ctrl', win: 'super', meta: 'super' }),
]);

function keysym(name: string, alone: boolean): string {
  // In Ctrl+S the capital is only a way of writing it.
  if (/^[!-~]$/.test(name)) return `0x${(alone ? name : name.toLowerCase()).charCodeAt(0).toString(16)}`;
  const known = KEYSYMS.get(plain(name));
  if (known) return known;
  throw new HeddleError(
    'invalid_input',
    `${JSON.stringify(name)} is not a key. The keys are one ASCII character, F1 to F12, ${NAMED.join(', ')}. Join ${MODIFIERS.join(', ')} to one with +, and put spaces between presses, as in "ctrl+a Delete". For text, use type.`,
  );
}

/** Presses such as "ctrl+a Delete", in xdotool's words. It would skip a name that it does not know, and succeed. */
export function parseKeys(text: string): string[] {
  const presses = text.trim().split(/\s+/);
  if (presses.length > MAX_KEYS) throw new HeddleError('invalid_input', `One call presses at most ${MAX_KEYS} keys.`);
  return presses.map((press) => {
    const names = press.split(/(?<=[^+])\+/);
    return names.map((name) => keysym(name, names.length === 1)).join('+');
  });
}

export function typable(text: string): string {
  // For a line feed xdotool presses Linefeed, which most programs ignore.
  const typed = text.replace(/\r?\n/g, '\r');
  const [control] = /(?![\r\t])[\p{Cc}\p{Cs}]/u.exec(typed) ?? [];
  if (control)
    throw new HeddleError(
      'invalid_input',
      `${JSON.stringify(control)} cannot be typed. For a key such as Escape or ctrl+c, use key.`,
    );
  return typed;
}

/** Media keys, which nothing here presses. Those from 203 to 207 are modifiers. */
const SPARE_KEYS = Array.from({ length: 120 }, (_, index) => 136 + index).filter((key) => key < 203 || key > 207);
const SLOTS = SPARE_KEYS.length * 2;
const MAX_LETTERS = 200;

const keysymOf = (letter?: string) => {
  const code = letter?.codePointAt(0);
  // Past Latin-1, a keysym is the code point plus this offset.
  return code === undefined ? 'VoidSymbol' : `0x${(code < 0x100 ? code : 0x1000000 + code).toString(16)}`;
};

/**
 * Gives each letter that a US keyboard lacks a key of its own, which it keeps. xdotool would borrow one key for an
 * instant, and a busy program that looks that key up late finds another letter on it, or none.
 */
export class Keymap {
  /** The slot of each letter, with the one that was typed longest ago first. */
  readonly #slots = new Map<string, number>();

  /** The source of a keymap, for xkbcomp, on which all of this text can be typed. Undefined for ASCII. */
  covering(text: string): string | undefined {
    const letters = [...new Set(text)].filter((letter) => letter > '~');
    if (letters.length === 0) return undefined;
    if (letters.length > MAX_LETTERS)
      throw new HeddleError(
        'invalid_input',
        `One call types at most ${MAX_LETTERS} different characters beyond ASCII, and this has ${letters.length}. Type it in parts.`,
      );
    const isKnown = (letter: string) => this.#slots.has(letter);
    for (const letter of [...letters.filter(isKnown), ...letters.filter((letter) => !isKnown(letter))])
      this.#place(letter);
    return this.#source();
  }

  #place(letter: string): void {
    const [oldest = ''] = this.#slots.keys();
    const leaving = this.#slots.has(letter) || this.#slots.size < SLOTS ? letter : oldest;
    const slot = this.#slots.get(leaving) ?? this.#slots.size;
    this.#slots.delete(leaving);
    this.#slots.set(letter, slot);
  }

  #source(): string {
    const letters = new Map([...this.#slots].map(([letter, slot]) => [slot, letter]));
    const keys = SPARE_KEYS.map((key, index) => {
      const levels = [index, index + SPARE_KEYS.length].map((slot) => keysymOf(letters.get(slot)));
      return `replace key <S${key}> { type = "TWO_LEVEL", [ ${levels.join(', ')} ] };`;
    });
    return `xkb_keymap {
      xkb_keycodes { include "evdev" ${SPARE_KEYS.map((key) => `<S${key}> = ${key};`).join(' ')} };
      xkb_types { include "complete" };
      xkb_compat { include "complete" };
      xkb_symbols { include "pc+us" ${keys.join(' ')} };
    };`;
  }
}
