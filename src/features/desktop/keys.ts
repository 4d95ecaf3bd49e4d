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
